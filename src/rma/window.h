/* Windows: memory that a group of ranks has opened to one another.
 *
 * An origin reaches a target's memory by loads and stores if it is mapped (host.h), else by the
 * transport's direct access (direct.h), else by frames (origin_queue.h).
 *
 * Invariant: a rank keeps something for another only if they share a host, or if one has addressed
 * the other. Nothing here grows with the size of the communicator. */
#pragma once

#include "comm/fault/follower.h"
#include "rma/host.h"
#include "rma/regions.h"
#include "rma/target.h"
#include "rma/wait.h"

struct info;

enum flavor { FLAVOR_CREATED, FLAVOR_ALLOCATED, FLAVOR_SHARED, FLAVOR_DYNAMIC };

static inline bool flavor_allocates(enum flavor flavor)
{
    return flavor == FLAVOR_ALLOCATED || flavor == FLAVOR_SHARED;
}

/* After a fence, no epoch has begun until an operation says so. */
enum epoch { EPOCH_NONE, EPOCH_AFTER_FENCE, EPOCH_FENCE, EPOCH_START, EPOCH_LOCK, EPOCH_LOCK_ALL };

/* A withdrawn window is about to be destroyed, and serves no more operations. */
enum window_phase { WINDOW_OPEN, WINDOW_FREEING, WINDOW_WITHDRAWN };

struct window {
    struct error_target target;
    struct comm *comm;     /* a private duplicate, whose id names the window in frames */
    struct table targets;  /* by rank */
    struct target *latest; /* what the table gave for `latest_rank`; may be NULL */
    int latest_rank;
    enum flavor flavor;
    bool one_host;   /* every rank shares our block */
    bool all_mapped; /* and their memory is in it, so no operation needs a frame */

    enum epoch epoch;      /* of access */
    int locks;             /* held in EPOCH_LOCK */
    bool lock_all_checks;  /* EPOCH_LOCK_ALL takes locks */
    struct list admitted;  /* the targets that EPOCH_LOCK_ALL has opened */
    struct group *started; /* the targets of EPOCH_START */
    bool exposed;          /* between MPI_Win_post and MPI_Win_wait */
    int completions_due;
    uint64_t fences;
    int syncs_until_poll;
    int refused_by;        /* a rank that found an operation out of range, or -1 */
    int lost;              /* a rank that left while we needed it, or -1 */
    int lost_origin;       /* one that left before it completed its access to us, or -1 */
    struct list unsettled; /* targets that may have operations of ours in flight */
    int settling;          /* threads that are walking that list */

    char *base;
    int64_t size, displacement_unit;
    bool uniform;               /* every rank gave the same size and displacement unit */
    int first_rank_with_memory; /* or 0 */
    struct window_host host;
    struct window_control *control; /* ours */
    struct regions attached;        /* of a dynamic window */

    /* Our memory, once a network has been asked to open it to direct access. */
    struct {
        const struct transport *transport;
        bool open;
        struct remote_memory memory;
        void *token;
    } exposure;

    /* Ranks that have asked for our lock in a frame and still wait, oldest first. */
    struct list writers, readers;
    struct task retry_askers;
    bool retry_due;
    int asking_holders; /* those of them that have it now */
    uint64_t lock_mark; /* see lock.c; 0 if we must ask for every lock in a frame */

    struct comm_follower follower; /* revokes `comm` with the program's communicator */
    enum window_phase phase;
    bool has_lost; /* some target is gone, which may be known before the reason is */

    /* For WEIR_CHECK. */
    struct list notes; /* of the origins that have incomplete operations on us */
    bool on_stack;     /* the memory is a local variable */

    struct list attributes;
    struct info *hints;
    char name[MPI_MAX_OBJECT_NAME];
};

struct window_plan {
    enum flavor flavor;
    void *base; /* of FLAVOR_CREATED */
    int64_t size, displacement_unit;
    const struct info *info;
};

/* Every window of this process, by its id. */
extern struct table windows;

static inline uint64_t window_id(const struct window *window)
{
    return window->comm->id;
}

/* Collective, and fails on every rank or on none, unless a rank dies or `comm` is revoked. */
int window_create(const struct window_plan *plan, struct comm *comm, struct window **made);

/* Collective. No epoch is open, and the attributes are gone. It is freed even if this fails. */
int window_free(struct window *window);

COLD int window_explain_trouble(const struct window *window);

/* An error with its words if a member has died or withdrawn, or the window is revoked. */
static inline int window_trouble(const struct window *window)
{
    const struct comm *comm = window->comm;
    return unlikely(comm->revoked || comm->dead.count || window->has_lost)
               ? window_explain_trouble(window)
               : MPI_SUCCESS;
}

static inline bool window_is_revoked(const struct window *window)
{
    return window->comm->revoked;
}

/* A barrier, which fails at once if there is trouble already. */
int window_barrier(struct window *window);

/* The error class of an operation whose target is away. */
static inline int loss_class(void)
{
    return settings.fault_tolerance ? MPIX_ERR_PROC_FAILED : MPI_ERR_PROC_ABORTED;
}

/* The same with its words. */
COLD int window_loss_error(const struct window *window, int rank);

/* NULL if we have had no dealings with that rank, or if there is no such rank. */
static inline struct target *window_known_target(struct window *window, int rank)
{
    if (unlikely(rank != window->latest_rank)) {
        window->latest = table_get(&window->targets, (uint64_t)rank);
        window->latest_rank = rank;
    }
    return window->latest;
}

static inline struct target *window_target(struct window *window, int rank)
{
    struct target *target = window_known_target(window, rank);
    return likely(target) ? target : target_new(window, rank);
}

/* Whether an origin may touch these bytes, counted from our base. */
bool window_covers(const struct window *window, int64_t offset, int64_t bytes);
