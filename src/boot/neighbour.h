/* Another job's ranks on this host: reaching their board and their shared memory, and telling
 * whether they live. Both files are opened through /proc, from a process that has them. */
#pragma once

#include "base/base.h"

/* What a process tells others, so that they can open its job's files. */
struct seat_contact {
    /* Two processes can share memory if this is the same in both, and not 0. */
    uint64_t locality;
    uint64_t board_inode, memory_inode;
    int32_t seat, pid, board, memory;
};

struct neighbour_job {
    uint64_t id;
    struct board *board;
    size_t board_bytes;
    int seats, board_descriptor, memory;
};

const struct seat_contact *neighbour_own_contact(void);

/* NULL, with errno set, on failure. The contact's process must be alive. */
struct neighbour_job *neighbour_open(const struct seat_contact *contact, uint64_t id);
void neighbour_close(struct neighbour_job *neighbour);

bool neighbour_is_condemned(const struct neighbour_job *neighbour, int seat);

/* Any thread may ask these, and each costs a system call. A rank has exited however it ended, but
 * has left only if it finalized MPI first. */
bool neighbour_has_exited(const struct neighbour_job *neighbour, int seat);
bool neighbour_has_left(const struct neighbour_job *neighbour, int seat);
bool neighbour_has_died(const struct neighbour_job *neighbour);
