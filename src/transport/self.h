/* Frames from a process to itself wait in a private ring until the next poll, so that the protocol
 * treats it like any other peer. */
#pragma once

#include "endpoint/transport.h"

/* Records are a length word and a frame. Both ends return to the start whenever they meet. */
extern struct self_ring {
    struct endpoint *endpoint;
    char *memory;
    size_t read, written;
} self_ring;

const struct transport *self_reaching(int process);
bool self_poll(const struct intake *intake);
