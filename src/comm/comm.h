/* Communicators. */
#pragma once

#include "comm/attribute.h"
#include "comm/errhandler.h"
#include "observe/label.h"
#include "p2p/p2p.h"
#include "process/group.h"

struct bsend_buffer;
struct collective_state;
struct info;
struct topology;

/* The neighbours of a communicator with a topology, in the standard's order. A Cartesian one has
 * two for each dimension, and -1 where there is none. */
struct neighbours {
    int source_count, destination_count;
    int *sources, *destinations;
    bool cartesian;
};

/* Processes of either group, in the order in which this one learned of their deaths. */
struct dead_members {
    int *processes;
    int count;
    int acknowledged; /* the first so many */
};

struct comm {
    struct error_target target;
    int rank, size;
    struct group *group;
    struct group *remote; /* whom ranks name: `group` itself in an intracommunicator */
    struct context *contexts[CONTEXT_USES];
    int64_t references;
    bool inter;
    bool revoked;
    uint64_t id;                         /* a multiple of CONTEXT_USES; context ids are id + use */
    struct comm *local;                  /* of an intercommunicator: a private one over `group` */
    uint64_t collective_counts[3];       /* started so far, by form; coll/ makes tags from them */
    struct neighbours *neighbours;       /* NULL without a topology */
    struct bsend_buffer *bsend;          /* of MPI_Comm_attach_buffer, or NULL */
    struct bsend_buffer **session_bsend; /* its session's, or NULL in the world model */
    struct collective_state *collective; /* coll/'s cache, or NULL */
    void (*collective_free)(struct collective_state *state);
    struct topology *topology; /* NULL without one */
    struct dead_members dead;
    struct list attributes;
    struct info *hints; /* NULL while all are at their defaults */
    struct link link;   /* in `communicators` */
    struct comm_label label;
    char name[MPI_MAX_OBJECT_NAME];
};

/* Every communicator that is alive, private ones too, oldest first. */
extern struct list communicators;

/* These exist once MPI has first started, with sessions too; only the world model binds their
 * handles. */
extern struct comm *comm_world, *comm_self;

/* The whole job, for the library's own traffic, which must never match the program's. */
extern struct comm *comm_job;

void comm_start(void);

/* An id that no process of this job, or of any other, has made before. */
uint64_t comm_id_new(void);

/* A private communicator, with one reference. It retains the groups; `remote` is NULL for an
 * intracommunicator. */
struct comm *comm_new(struct group *group, struct group *remote);

/* Replaces the groups of a communicator that is not yet open. */
void comm_regroup(struct comm *comm, struct group *group, struct group *remote);

/* Both groups as one, in the same order in every member. Returns one reference. */
struct group *comm_members(const struct comm *comm);

/* Opens the contexts, once the id is known. */
void comm_open(struct comm *comm, uint64_t id);

/* Gives the caller's reference to the program, under a new handle. */
MPI_Comm comm_publish(struct comm *comm, struct errhandler *errhandler);

void comm_destroy(struct comm *comm);

static inline void comm_retain(struct comm *comm)
{
    comm->references++;
}

/* The last release may come from any thread, inside progress: it runs no user code. */
static inline void comm_release(struct comm *comm)
{
    if (unlikely(--comm->references == 0))
        comm_destroy(comm);
}

static inline struct route comm_route_to(const struct comm *comm, enum context_use use, int rank,
                                         int tag)
{
    return (struct route){comm->contexts[use], group_process(comm->remote, rank), comm->rank, tag};
}

/* `rank` and `tag` may be ANY. */
static inline struct route comm_route_from(const struct comm *comm, enum context_use use, int rank,
                                           int tag)
{
    return (struct route){comm->contexts[use],
                          rank == ANY ? ANY : group_process(comm->remote, rank), rank, tag};
}

/* Takes note of the hints that are defined for communicators, and returns all that are in force. */
const struct info *comm_update_hints(struct comm *comm, const struct info *given);

static inline struct attribute_owner comm_attributes(struct comm *comm)
{
    return (struct attribute_owner){HANDLE_COMM, comm->target.handle, &comm->attributes};
}
