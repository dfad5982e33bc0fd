/* The board: a memfd in which the ranks of one host, and mpiexec if it started them, post the
 * facts of the job and the state of each rank. It is how a rank starts without a handshake.
 *
 * A rank holds a record lock on its slot for as long as it lives. The kernel drops the lock
 * however the process ends, so anyone can tell a dead rank from a slow or stopped one. */
#pragma once

#include "base/clock.h"
#include "boot/boot.h"

#include <stdatomic.h>
#include <sys/types.h>

#define LAST_WORDS_TIME (5 * SECOND)
#define WATCH_INTERVAL (250 * MILLISECOND)

enum { ADDRESSES_LIMIT = 4088 }; /* bytes of all that one rank publishes */

enum rank_state { RANK_NOT_STARTED, RANK_ACTIVE, RANK_FINALIZED, RANK_ABORTED };

/* The atomics here are all sequentially consistent: each publishes the plain fields that its
 * writer filled in before it. */
struct slot {
    int rank, appnum;
    pid_t pid;
    int abort_status;
    int programs; /* that have used this slot: a script may run several in turn */
    _Atomic enum rank_state state;
    _Atomic bool finished;  /* no other rank needs anything more of the latest program */
    _Atomic bool condemned; /* it has died or is being killed, and no program may have the slot */
    _Atomic uint32_t has_last_words; /* and has not yet said them */
    _Atomic uint32_t publications;
    _Atomic uint32_t answers; /* that mpiexec has given to this rank's requests */
};

/* Under fault tolerance, mpiexec keeps one of these on every board for each rank of the job. */
struct fate {
    _Atomic int programs_left; /* this many of its programs are known to have finished */
    _Atomic bool host_is_lost;
    int nth_death; /* not about this rank: the entries also list the dead, in order */
};

struct board {
    uint64_t magic; /* changes with the layout */
    uint64_t id;
    uint8_t secret[JOB_SECRET_BYTES];
    int size;      /* of `slots` */
    int cpu_quota; /* see cpu_quota.h */
    struct cpus cpus;
    struct {
        pid_t pid, group;
        int host_memory, lifeline, requests; /* descriptors, which ranks inherit */
        size_t map_bytes;                    /* the appendix has the host map, then the names */
        size_t fates_offset; /* in the appendix; 0 unless the job goes on after a death */
        int renewed_memory;  /* a descriptor: see REQUEST_NEW_MEMORY */
    } mpiexec;
    _Atomic bool memory_is_shared; /* another job may have mapped the host's memory */
    _Atomic int first_to_fail;     /* 1 + the slot of the rank that ends the job and says why */
    _Atomic uint32_t ending;       /* time for last words */
    _Atomic uint32_t arrived, barriers;
    _Atomic uint32_t deaths; /* how many the fates list; a futex */
    struct slot slots[];
};

/* What a rank writes to mpiexec's pipe for requests. The answer comes in the slot's reply. */
struct board_request {
    enum {
        REQUEST_LOOK,
        REQUEST_FENCE,
        REQUEST_ADDRESSES,  /* subject: whose */
        REQUEST_NEW_MEMORY, /* a fence, before the end of which mpiexec makes `renewed_memory` */
        REQUEST_HERALD,     /* subject: whether it is to listen on the network */
        /* The rest get no answer. */
        REQUEST_WATCH,   /* this program is not mpiexec's own child */
        REQUEST_SUSPECT, /* subject: a rank that is to be killed, unless it has finished */
        REQUEST_ADOPT,   /* subject: the pid of a spawned job's mpiexec, which may outlive us */
    } kind;
    int slot;
    int subject;
};

struct board_page {
    size_t bytes;
    char data[ADDRESSES_LIMIT];
};

/* These end the process if they fail. Descriptors are close-on-exec. */
struct board *board_create(int size, size_t appendix_bytes, int *descriptor);
int board_create_host_memory(void);

/* NULL if the descriptor is not a board of this version of Weir. */
struct board *board_map(int descriptor);

char *board_appendix(struct board *board);
struct fate *board_fates(struct board *board); /* by job rank */
struct board_page *board_reply(struct board *board, int slot);

/* Only the slot's rank publishes. A reader never waits for it, and needs ADDRESSES_LIMIT bytes. */
void board_publish(struct board *board, int slot, const void *addresses, size_t bytes);
size_t board_read_addresses(struct board *board, int slot, void *addresses);

/* Gives the slots to the ranks of this host. */
void board_list_ranks(struct board *board, const struct host_map *hosts, int host);

/* The slot of a job rank, or -1. */
int board_slot_of(const struct board *board, int rank);

/* False if another live process has the slot. */
bool board_claim(int descriptor, int slot);

/* The pid of the other process that has the slot, or 0. */
pid_t board_holder(int descriptor, int slot);

/* Whether no other live process has the slot. */
bool board_is_vacant(int descriptor, int slot);

/* Whether another process left the slot with MPI active, and is gone. */
bool board_deserted(struct board *board, int descriptor, int slot);

/* Whether another process finalized MPI in the slot, and is gone. `programs` is the caller's. */
bool board_left(struct board *board, int descriptor, int slot, int programs);

void board_barrier(struct board *board);

/* Sleeps until the job is ending, for at most `timeout`. */
bool board_await_ending(struct board *board, int64_t timeout);

/* Sets `ending`, and tells whether every live rank has said its last words. */
bool board_ask_for_last_words(struct board *board, int descriptor);

/* Has the kernel kill `victim`, a pid or a negated process group, when nobody can write to this
 * pipe any more. That works even if the writer dies of SIGKILL. */
void lifeline_arm(int pipe, pid_t victim);
