/* The transports of this process taken together: starting them, and polling them all. */
#pragma once

#include "endpoint/presence.h"
#include "endpoint/transport.h"

extern struct transports {
    const struct transport *network; /* the one to poll and sleep on; NULL if none has started */
} transports;

void transports_start(void);

/* Starts a network if there is none yet, to reach another job. The caller passes the address on. */
void transports_start_network(void);

/* Returns whether anything moved. */
bool transports_poll(const struct intake *intake);

/* Wakes the helper of each peer that has left our frames unread while it is outside MPI, and
 * notices peers that have exited. Returns whether any frames are still unread, so that the caller
 * looks again before long. */
bool transports_nudge(int64_t now);

/* False if there is more to poll. Otherwise sets the descriptor to sleep on, or -1. */
bool transports_before_sleep(int *descriptor, int64_t *timeout);

/* Whether the outboxes are empty, but for what nobody is going to read. */
bool transports_flushed(void);

/* The same, and nothing is left in the network's own buffers either. */
bool transports_drained(void);

/* MPI is being finalized, or with false is active again. */
void transports_set_closing(bool closing);

/* This process reads no more frames until MPI is active again. */
void transports_stop_reading(void);

/* Of a process on this host, whichever transport carries its frames. */
struct presence *transports_presence_of(int process);

/* Undoes what a dead process has left half done in memory that it shared with this one. */
void transports_note_death(int process);
