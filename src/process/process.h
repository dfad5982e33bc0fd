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
