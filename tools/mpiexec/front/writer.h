/* Writes output on a thread of its own, so that a slow reader never blocks the loop. Prefixes are
 * added only here, so they take no memory while lines wait. */
#pragma once

#include "base/list.h"

#include <stdatomic.h>
#include <time.h>

enum { NO_RANK = -1 };

struct output_target {
    int descriptor;      /* or -1 for a file that is opened for each write */
    const char *path;    /* NULL for a standard stream */
    _Atomic bool broken; /* sequentially consistent */
};

struct output_piece {
    struct link link;
    struct output_target *target;
    int rank;
    bool begins_line;
    struct timespec arrived; /* if there are timestamps */
    size_t bytes;
    char data[];
};

/* The memory that a piece takes, with the allocator's share. */
static inline size_t piece_cost(const struct output_piece *piece)
{
    return sizeof *piece + piece->bytes + 24;
}

/* Takes all of the pieces, and frees them in time. */
void writer_add(struct list *pieces, size_t cost);

/* If not, the loop is woken when it has. It is also woken when a target breaks. */
bool writer_has_room(void);

/* Waits until all is written. False if anything was lost. */
bool writer_finish(void);
