/* Checks that the processes of a communicator that spans jobs are peers like any others. */
#pragma once

#include "check.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

/* Both ways between each rank and the one of the same number, if there is one, in every size that
 * takes a path of its own, and often enough for a pair on one host to get lanes. */
static inline void exercise_inter(MPI_Comm inter)
{
    enum { MOST = 1 << 18 };
    int own, size, others;
    MPI_Comm_rank(inter, &own);
    MPI_Comm_size(inter, &size);
    MPI_Comm_remote_size(inter, &others);
    int *out = malloc(MOST * sizeof *out), *in = malloc(MOST * sizeof *in);
    for (int count = 1; own < others && count <= MOST; count += count < 30 ? 1 : 3 * count) {
        for (int i = 0; i < count; i++)
            out[i] = i * 7 + count + own;
        MPI_Sendrecv(out, count, MPI_INT, own, 5, in, count, MPI_INT, MPI_ANY_SOURCE, 5, inter,
                     MPI_STATUS_IGNORE);
        CHECK(memcmp(in, out, (size_t)count * sizeof *in) == 0);
    }
    free(in);
    free(out);
    int sum;
    MPI_Allreduce(&(int){own + 1}, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK_EQUAL(sum, others * (others + 1) / 2);
}

static inline void exercise_window(MPI_Comm comm, int own, int size)
{
    int *cell, before;
    MPI_Win window;
    MPI_Win_allocate(2 * sizeof *cell, sizeof *cell, MPI_INFO_NULL, comm, &cell, &window);
    cell[0] = cell[1] = 0;
    MPI_Win_fence(0, window);
    MPI_Put(&own, 1, MPI_INT, (own + 1) % size, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK_EQUAL(cell[0], (own + size - 1) % size);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, size - 1, 0, window);
    MPI_Fetch_and_op(&(int){1}, &before, MPI_INT, size - 1, 1, MPI_SUM, window);
    MPI_Win_unlock(size - 1, window);
    MPI_Allreduce(MPI_IN_PLACE, &before, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(before, size * (size - 1) / 2);
    MPI_Win_free(&window);
}

static inline void exercise_file(MPI_Comm comm, int own, int size)
{
    char path[64];
    snprintf(path, sizeof path, "peers.%d.data", getpid());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm);
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, seen = -1;
    CHECK_EQUAL(MPI_File_open(comm, path, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_write_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(comm);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, (own + 1) % size * sizeof own, &seen, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(seen, (own + 1) % size);
    MPI_File_close(&file);
}

static inline void exercise_intra(MPI_Comm comm)
{
    int own, size;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    int out[size], in[size], got = -1;
    for (int i = 0; i < size; i++)
        out[i] = own * 100 + i;
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    for (int i = 0; i < size; i++)
        CHECK_EQUAL(in[i], i * 100 + own);

    MPI_Request requests[2];
    MPI_Psend_init(&own, 1, 1, MPI_INT, (own + 1) % size, 0, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(&got, 1, 1, MPI_INT, (own + size - 1) % size, 0, comm, MPI_INFO_NULL,
                   &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(got, (own + size - 1) % size);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Comm reversed, again;
    MPI_Group group;
    MPI_Comm_split(comm, 0, -own, &reversed);
    MPI_Comm_group(reversed, &group);
    MPI_Comm_create_from_group(group, "peers", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &again);
    MPI_Bcast((got = own, &got), 1, MPI_INT, 0, again);
    CHECK_EQUAL(got, size - 1);
    MPI_Group_free(&group);
    MPI_Comm_free(&reversed);
    MPI_Comm_free(&again);
    exercise_window(comm, own, size);
    exercise_file(comm, own, size);
}

static inline void exercise_both(MPI_Comm inter, int high)
{
    MPI_Comm merged;
    exercise_inter(inter);
    MPI_Intercomm_merge(inter, high, &merged);
    exercise_intra(merged);
    MPI_Comm_disconnect(&merged);
}

/* How many entries of a directory in /proc are links that begin with `kind`; all for NULL. */
static inline int count_entries(const char *path, const char *kind)
{
    int count = 0;
    DIR *entries = opendir(path);
    for (const struct dirent *each; (each = readdir(entries));) {
        char target[64] = "";
        count +=
            !kind || (readlinkat(dirfd(entries), each->d_name, target, sizeof target - 1) > 0 &&
                      strncmp(target, kind, strlen(kind)) == 0);
    }
    closedir(entries);
    return count;
}
