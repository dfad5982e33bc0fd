/* The transports of this job taken together: which one reaches whom, and polling them all. */
#pragma once

#include "endpoint/transport.h"

extern struct transports {
    const struct transport *network; /* NULL if no peer is reached through one */
    /* Replaces the choice of a transport; the protocol's simulation sets it. */
    const struct transport *only;
} transports;

extern const struct transport self_transport;

void transports_start(void);

/* Returns whether anything moved. */
bool transports_poll(void);

/* False if there is more to poll. Otherwise sets the descriptor to sleep on, or -1. */
bool transports_before_sleep(int *descriptor, int64_t *timeout);

bool transports_drained(void);
void transports_set_closing(bool closing);
