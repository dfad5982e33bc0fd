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

/* -1 if that process is unknown here. */
int process_of_id(struct process_id id);

/* Where a process of this host is in the memory that its job shares here. */
struct host_seat {
    int memory; /* a descriptor of that memfd */
    int index;  /* among the job's ranks on this host */
};

/* False if the process cannot share memory with this one. */
bool process_seat(int process, struct host_seat *seat);

/* For a process that has a seat: whether it has exited, after finalizing MPI or while it was not
 * connected. It costs a system call. */
bool process_has_left(int process);

/* Under fault tolerance: asks its launcher to kill a connected process that is out of reach. One
 * that has finished with MPI is spared, and process_has_finished() soon says so. */
void process_suspect(int process);
bool process_has_finished(int process);

/* For a process that has a seat: whether it is dead or being killed, so that its pid may soon be
 * another's. This is known before death_note() is called, and costs no system call. */
bool process_is_condemned(int process);

/* For messages, such as "rank 3 on node7". It lasts until this thread's next call. */
const char *process_name(int process);

/* The secret of that process's job, under which what is sent to it is proven. */
const uint8_t *process_secret(int process);

/* False for a process of another job whose death would not concern this one. */
bool process_is_connected(int process);

/* Under this key a process publishes its address on the networks. */
#define NETWORK_KEY "network"

/* Fetches that address, and returns its length, or 0 if the process has none. */
size_t process_address(int process, void *address, size_t room);
