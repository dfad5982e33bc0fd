/* Who a process is.
 *
 * Inside one process, another is named by its process number. The ranks of our own job have their
 * ranks in MPI_COMM_WORLD as numbers, and every other job that we are connected to has a range of
 * numbers after those. A number means nothing to anyone else: what travels is the id. */
#pragma once

#include "boot/boot.h"

struct process_id {
    uint64_t job;
    int64_t rank;
};

static inline bool process_in_own_job(int process)
{
    return process < job.size;
}

struct process_id process_id_of(int process);

/* -1 if that job is unknown here. */
int process_of_id(struct process_id id);

/* Where a process of this host is in the memory that its job shares here. */
struct host_seat {
    int memory; /* a descriptor of that memfd */
    int index;  /* among the job's ranks on this host */
};

/* False if the process cannot share memory with this one. */
bool process_seat(int process, struct host_seat *seat);

/* For a process that has a seat: whether it has finalized MPI and exited. It costs a system call.
 */
bool process_has_left(int process);

/* For messages, such as "rank 3 on node7". It lasts until this thread's next call. */
const char *process_name(int process);

/* The secret of that process's job, under which what is sent to it is proven. */
const uint8_t *process_secret(int process);

/* Fetches a value that the process has published, and returns its length, or 0 if it has none. */
size_t process_lookup(int process, const char *key, void *value, size_t room);
