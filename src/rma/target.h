/* Our dealings with one rank of a window. A target is made on first use, from either side, and
 * lives as long as its window. */
#pragma once

#include "endpoint/transport.h"

struct origin_notes;
struct origin_queue;
struct window;
struct window_control;

enum lock_type { LOCK_NONE, LOCK_SHARED, LOCK_EXCLUSIVE };

struct target {
    char *base;
    int64_t mapped_bytes;            /* that the short paths may touch, from `base` */
    int64_t size, displacement_unit; /* once it is `measured` */
    struct window_control *control;  /* NULL unless it shares our host's block */
    struct window *window;
    int rank, process;
    bool mapped; /* its memory is at `base` */
    bool open;   /* a lock or MPI_Win_start has given us access */
    bool locked; /* between our MPI_Win_lock and MPI_Win_unlock */
    bool granted;
    bool gone; /* with fault tolerance: it has died, or no longer has the window */
    struct window_control *lockable; /* `control`, unless we must ask for its lock in frames */
    enum lock_type lock; /* that we hold or wait for; LOCK_NONE under MPI_MODE_NOCHECK */
    int posts;           /* its calls of MPI_Win_post that no MPI_Win_start of ours has used */
    int completions_due; /* our calls of MPI_Win_post that it has not completed */
    struct link admitted_link;

    bool measured;
    bool description_asked, described;
    bool exposed; /* the transport can reach `memory` directly; known once it is `described` */
    struct remote_memory memory;

    struct origin_queue *queue; /* NULL until the first frame */
    uint64_t issued;            /* the queue's position after our latest operation */
    struct list in_flight;      /* direct accesses, oldest first */
    uint64_t direct_started, direct_finished;
    int small_copies; /* made directly, since we last waited for this rank */
    bool unsettled;   /* it is in the window's list of that name */
    struct link unsettled_link;

    /* That rank's own request for our lock, if it came in a frame. */
    enum lock_type asks_for, was_given;
    uint32_t ticket;
    int64_t asked_at;
    struct link asker_link;
    bool was_told; /* we have described our memory to it */

    /* For leave.c. */
    bool freeing, stopped;     /* it has said that it is in MPI_Win_free; that it keeps off us */
    bool curious, awaits_stop; /* it has asked how far we are; whether we keep off it */

    /* For WEIR_CHECK. */
    struct list watched;        /* the buffers of our incomplete operations on it */
    bool announced;             /* it keeps notes of some of them */
    struct origin_notes *notes; /* of its incomplete operations on us, or NULL */
};

COLD struct target *target_new(struct window *window, int rank);
void target_free(struct target *target);

/* Asks a rank on another host about its memory, and waits for the answer. */
COLD void target_describe(struct target *target);

COLD void target_measure_slowly(struct target *target);

/* Makes `size` and `displacement_unit` valid. It waits only if the ranks' values differ. */
static inline void target_measure(struct target *target)
{
    if (unlikely(!target->measured))
        target_measure_slowly(target);
}

/* Answers target_describe(). False if the sender has asked before. */
bool target_serve_description(struct target *sender);

/* Sets `gone`, and closes the short paths. */
void target_lose(struct target *target);

/* Whether it is gone or its endpoint has ended. */
bool target_is_away(const struct target *target);

/* The same for one that we need. If so, the window's next synchronization fails. */
bool target_is_lost(struct target *target);

/* Notes that an operation is in flight, so that a flush of all targets will visit this one. */
void target_unsettle(struct target *target);
