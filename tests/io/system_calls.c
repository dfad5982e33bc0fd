/* Stands in for pwrite() and pread(): to count them, to cut them short, and to fill the disk. */
#include "scratch.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum { COUNT = 20000 };

static _Atomic long calls, longest = INT32_MAX, disk_size = INT32_MAX;

static ssize_t transfer(long call, int descriptor, uintptr_t memory, long bytes, off_t position)
{
    if (++calls % 3 == 0 && longest < INT32_MAX) {
        errno = EINTR;
        return -1;
    }
    if (position >= disk_size) {
        errno = ENOSPC;
        return -1;
    }
    bytes = bytes < longest ? bytes : longest;
    bytes = bytes < disk_size - position ? bytes : disk_size - position;
    return syscall(call, descriptor, memory, bytes, position);
}

__attribute__((visibility("default"))) ssize_t pwrite(int descriptor, const void *memory,
                                                      size_t bytes, off_t position)
{
    return transfer(SYS_pwrite64, descriptor, (uintptr_t)memory, (long)bytes, position);
}

__attribute__((visibility("default"))) ssize_t pread(int descriptor, void *memory, size_t bytes,
                                                     off_t position)
{
    return transfer(SYS_pread64, descriptor, (uintptr_t)memory, (long)bytes, position);
}

static int out[COUNT], in[COUNT];

static void round_trip(MPI_File file, int stamp)
{
    MPI_Request request;
    for (int i = 0; i < COUNT; i++)
        out[i] = stamp + i * ranks + rank;
    MPI_File_iwrite_at_all(file, 0, out, COUNT, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(in, out, sizeof in) == 0);
}

/* Ranks that overlap move as many bytes as they span, yet leave a hole. */
static void check_hidden_hole(void)
{
    MPI_File file = scratch_open(MPI_INFO_NULL);
    MPI_Datatype ends;
    char all[4];
    MPI_File_write_at_all(file, 0, "....", 4, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Type_vector(2, 1, 3, MPI_CHAR, &ends);
    MPI_Type_commit(&ends);
    MPI_File_set_view(file, 0, MPI_CHAR, ends, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, "ab", rank < 2 ? 2 : 0, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQUAL(scratch_read(all, 4), 4);
    CHECK(memcmp(all, "a..b", 4) == 0);
    MPI_Type_free(&ends);
    MPI_File_close(&file);
}

static bool scratch_is_mappable(void)
{
    struct statfs system;
    CHECK(statfs(path, &system) == 0);
    return (system.f_type == EXT4_SUPER_MAGIC || system.f_type == TMPFS_MAGIC) &&
           madvise(NULL, 0, MADV_POPULATE_WRITE) == 0;
}

/* Short runs are written many at a time, and the bytes between them stay as they are, though other
 * ranks are writing them too. */
static void check_close_runs(void)
{
    static int all[4 * COUNT];
    MPI_File file = scratch_open(MPI_INFO_NULL);
    view_cyclic(file, MPI_INT, "native");
    for (int i = 0; i < COUNT; i++)
        out[i] = i * ranks + rank;
    calls = 0;
    MPI_File_write_at(file, 0, out, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    if (scratch_is_mappable())
        CHECK_EQUAL(calls, 1);
    MPI_File_sync(file);
    CHECK_EQUAL(scratch_read(all, sizeof all), sizeof out * ranks);
    for (int i = 0; i < COUNT * ranks; i++)
        CHECK_EQUAL(all[i], i);

    /* Long runs with short gaps, of which the end of the file cuts one short. */
    MPI_Datatype tile;
    MPI_Status status;
    MPI_Type_vector(COUNT / 1100, 1100, 1200, MPI_INT, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL);
    for (int held = 11950; held >= 11000; held -= 950) {
        MPI_File_set_size(file, held * (long)sizeof(int));
        calls = 0;
        MPI_File_read_at(file, 0, in, 11000, MPI_INT, &status);
        CHECK_EQUAL(count_of(&status, MPI_INT), held == 11000 ? 10100 : 11000);
        CHECK(held == 11000 || calls <= 1);
        for (int i = 0; i < count_of(&status, MPI_INT); i++)
            CHECK_EQUAL(in[i], i / 1100 * 1200 + i % 1100);
    }
    MPI_Type_free(&tile);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_File file = scratch_open(MPI_INFO_NULL);
    view_cyclic(file, MPI_INT, "native");
    calls = 0;
    round_trip(file, 1);
    CHECK_EQUAL(calls, rank == 0 ? 2 : 0); /* it all fits in one window */
    calls = 0;
    MPI_File_read_at(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(calls, 1);
    MPI_Barrier(MPI_COMM_WORLD);

    longest = 1001;
    round_trip(file, 2);
    MPI_File_sync(file);

    /* Every rank hears of it, though only one was writing; what was there is still there. */
    disk_size = (long)sizeof out * ranks + 10;
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_File_write_at_all(file, COUNT, out, COUNT, MPI_INT, MPI_STATUS_IGNORE),
                MPI_ERR_NO_SPACE);
    MPI_Request request;
    MPI_File_iwrite_at(file, COUNT, out, COUNT, MPI_INT, &request);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    memset(in, 0, sizeof in);
    MPI_File_read_at(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(in, out, sizeof in) == 0);
    MPI_File_close(&file);

    disk_size = longest = INT32_MAX;
    check_hidden_hole();
    check_close_runs();
    return test_end();
}
