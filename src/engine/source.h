/* The one list of things that can end a wait without a frame from another rank and without a call
 * by the program: a disk, a device, a port that a stranger may connect to.
 *
 * Invariant: a rank whose threads are all blocked in engine_wait(), and in which no source is busy,
 * stays as it is until another rank acts. Deadlock detection relies on nothing else. Call
 * everything here with the engine's lock held. */
#pragma once

#include "base/list.h"

struct progress_source {
    const char *name; /* completes "waits for ...", as "file access" does */
    /* Optional, for a source that is cheaper to inspect than to count. It is seldom called. */
    bool (*is_busy)(void);
    bool is_peers; /* it stands for processes outside the job, which act only by their frames */
    /* Set by the functions below. */
    int64_t operations;
    bool listed;
    struct link link;
};

/* Lists a source that has is_busy(). It must be static. Doing this again does nothing. */
void source_register(struct progress_source *source);

/* These bracket one operation of a static source, and list the source if need be. */
void source_begin(struct progress_source *source);
void source_end(struct progress_source *source);

/* A wait's done() has written to memory that other ranks wait on, and yet the wait goes on. Tasks,
 * frames and the end of a wait count as progress by themselves. */
void progress_note(void);

/* A source that is busy now, or NULL. */
const struct progress_source *source_busy(bool peers_count);
