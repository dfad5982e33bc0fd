/* What the ranks of a window share on one host: one block of memory, which each of them maps once.
 * It holds a control block for each of these ranks, and then the memory that the window allocated.
 *
 * Only ranks of one job can share a block. A rank that has nobody to share with uses private
 * memory instead. */
#pragma once

#include "comm/comm.h"

#include <stdalign.h>
#include <stdatomic.h>

struct window_plan;

/* One rank's state that the others on its host read and change. All zeroes is a valid start. */
struct window_control {
    /* The lock of passive-target epochs: see lock.c. */
    alignas(CACHE_LINE) _Atomic uint64_t holders;
    _Atomic uint32_t next_ticket, first_ticket; /* of those who wait for an exclusive lock */
    _Atomic uint32_t mappers_waiting, askers_waiting;
    _Atomic int64_t writers_since; /* when the first began to wait, or the latest got the lock */
    _Atomic bool line_broken;      /* a ticket may never be used, so tickets no longer count */
    /* While anyone accumulates into this rank's memory, by whichever path: its job rank plus 1. */
    alignas(CACHE_LINE) _Atomic int accumulator;
    /* The first rank's counts the arrivals at fences, if the whole window is on one host. */
    alignas(CACHE_LINE) _Atomic uint64_t arrivals;
    alignas(CACHE_LINE) _Atomic uint64_t fences; /* that this rank has arrived at, for diagnosis */
    /* The owner sets these while the window is being made. */
    alignas(CACHE_LINE) int64_t size, displacement_unit;
    uint64_t address; /* of its memory, in its own address space */
    int64_t offset;   /* of its memory in the block, or 0 if it is not there */
    /* With fault tolerance: this rank is done with the block. The first rank's counts who is. */
    _Atomic bool released;
    _Atomic int releases;
};

struct window_host {
    int count;
    int *ranks;                      /* in the window, ascending */
    struct window_control *controls; /* in the same order; the block begins with them */
    size_t bytes;                    /* of the block */
    uint64_t place;                  /* of a block that is shared */
};

/* Finds the ranks of `comm` that we share a block with: if `alone`, just ourselves. */
void window_host_find(struct window_host *host, const struct comm *comm, bool alone);

/* Collective. Maps the block, and fills in our control block. `*failed` is the rank for which there
 * was no memory, or -1; the other ranks need not have failed too. */
int window_host_map(struct window_host *host, struct comm *comm, const struct window_plan *plan,
                    int *failed);

/* No rank may use the block any more, except with fault tolerance: it then lasts until the last
 * living rank has released it. */
void window_host_release(struct window_host *host, const struct comm *comm);

/* NULL for a rank that does not share the block. */
struct window_control *window_host_control(const struct window_host *host, int rank);

/* Where the memory that the window allocated for a rank is mapped here; NULL if there is none. */
static inline char *window_host_memory(const struct window_host *host,
                                       const struct window_control *control)
{
    return control->offset ? (char *)host->controls + control->offset : NULL;
}

/* Wakes the ranks that sleep, after a change to a control block. */
void window_host_wake(const struct window_host *host, const struct comm *comm);

/* For the report: tells the others why this rank is only now ending their wait. */
COLD void window_host_stamp(const struct window_host *host, const struct comm *comm);
