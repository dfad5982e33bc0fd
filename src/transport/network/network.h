/* The networks of this process: TCP, which every process has, and a fabric beside it.
 *
 * Each process chooses for itself and publishes what it has. Both ends of a pair then derive the
 * same transport from their two addresses, so the job as a whole need agree on nothing. */
#pragma once

#include "endpoint/transport.h"

/* Opens the networks and publishes the address. Returns the transport whose poll(), before_sleep(),
 * drained() and set_closing() serve all of them. Unless `spans_hosts`, TCP listens on loopback
 * only; a later call may widen that, and changes nothing else. */
const struct transport *network_start(bool spans_hosts);

/* The fabric if both ends have the same provider, else TCP. */
const struct transport *network_for(int process);
