/* The TCP transport: one connection a pair, made when the first frame is sent. */
#pragma once

#include "endpoint/transport.h"
#include "transport/network/loss.h"

const struct transport *tcp_start(void);

/* Listens on the interfaces for such a job that it does not listen on yet: see `own_listeners`. */
void tcp_listen(bool spans_hosts);

/* Connects to a process without sending to it, so that poll() notices if it leaves or its host is
 * lost. `if_refused` is what it means if it is gone already. Returns whether it began a call. */
bool tcp_watch(int process, enum loss_kind if_refused);
bool tcp_is_connected(int process);
void tcp_unwatch(int process);

/* Whether any endpoint uses this transport, as opposed to lifelines alone. */
bool tcp_carries_frames(void);
