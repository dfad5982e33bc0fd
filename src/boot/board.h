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

enum { CARD_LIMIT = 4088 }; /* of what a rank publishes in one exchange */

enum rank_state { RANK_NOT_STARTED, RANK_ACTIVE, RANK_FINALIZED, RANK_ABORTED };

/* The atomics here are all sequentially consistent: each publishes the plain fields that its
 * writer filled in before it. */
struct slot {
    int rank, appnum;
    pid_t pid;
    int abort_status;
    int programs; /* that have used this slot: a script may run several in turn */
    _Atomic enum rank_state state;
    _Atomic uint32_t has_last_words; /* and has not yet said them */
};

struct board {
    uint64_t magic; /* changes with the layout */
    uint64_t id;
    uint8_t secret[JOB_SECRET_BYTES];
    int size; /* of `slots` */
    cpu_set_t cpus;
    struct {
        pid_t pid, group;
        int host_memory, lifeline; /* descriptors, which ranks inherit */
    } mpiexec;
    _Atomic int first_to_fail; /* 1 + the slot of the rank that ends the job and says why */
    _Atomic uint32_t ending;   /* time for last words */
    _Atomic uint32_t arrived, barriers;
    struct slot slots[];
};

struct card {
    size_t bytes;
    char data[CARD_LIMIT];
};

/* These end the process if they fail. Descriptors are close-on-exec. */
struct board *board_create(int size, int *descriptor);
int board_create_host_memory(void);

/* NULL if the descriptor is not a board of this version of Weir. */
struct board *board_map(int descriptor);

/* A slot has two cards, so that one can be read while the next exchange fills the other. */
struct card *board_card(struct board *board, int slot, int round);

/* False if another live process has the slot. */
bool board_claim(int descriptor, int slot);

/* Whether another process left the slot with MPI active, and is gone. */
bool board_deserted(struct board *board, int descriptor, int slot);

/* Whether another process finalized MPI in the slot, and is gone. `programs` is the caller's. */
bool board_left(struct board *board, int descriptor, int slot, int programs);

void board_barrier(struct board *board);

/* Sleeps until the job is ending, for at most `timeout` if that is positive. */
bool board_await_ending(struct board *board, int64_t timeout);

/* Sets `ending`, and waits until the live ranks have said their last words or their time is up. */
void board_hear_last_words(struct board *board, int descriptor);

/* Has the kernel kill `victim`, a pid or a negated process group, when nobody can write to this
 * pipe any more. That works even if the writer dies of SIGKILL. */
void lifeline_arm(int pipe, pid_t victim);
