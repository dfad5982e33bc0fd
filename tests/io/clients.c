/* Ranks that reach one folder by different ways write bytes of the same pages, in every form.
 *
 *   clients [FOLDER_OF_RANK_0 FOLDER_OF_RANK_1 ... FOLDER_ON_THE_SERVER]
 *
 * tests/guest/nfs gives it mounts with separate caches. Without arguments all use one folder. */
#include "scratch.h"

#include <sys/stat.h>

enum { COUNT = 1000, MOST_RANKS = 4, CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR };
enum form { AT, AT_ALL, IWRITE, IWRITE_ALL, SPLIT, ATOMIC, FORMS };

static char own_path[300];
static int out[COUNT], in[(MOST_RANKS + 1) * COUNT];

static MPI_File open_as(MPI_Comm comm, int mode)
{
    MPI_File file;
    CHECK_CLASS(MPI_File_open(comm, own_path, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static void close_and_delete(MPI_File *file)
{
    MPI_File_close(file);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == ranks - 1)
        CHECK_CLASS(MPI_File_delete(own_path, MPI_INFO_NULL), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void sync_barrier_sync(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
}

static void check_size(MPI_File file, MPI_Offset expected)
{
    MPI_Offset size;
    MPI_File_get_size(file, &size);
    CHECK_EQUAL(size, expected);
    MPI_Barrier(MPI_COMM_WORLD);
}

#define ACCESS(verb)                                                                               \
    static void verb##_in_form(MPI_File file, enum form form, int *values)                         \
    {                                                                                              \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        if (form == AT || form == ATOMIC) {                                                        \
            MPI_File_##verb##_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);              \
        } else if (form == AT_ALL) {                                                               \
            MPI_File_##verb##_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);          \
        } else if (form == IWRITE) {                                                               \
            MPI_File_i##verb##_at(file, 0, values, COUNT, MPI_INT, &request);                      \
        } else if (form == IWRITE_ALL) {                                                           \
            MPI_File_i##verb##_at_all(file, 0, values, COUNT, MPI_INT, &request);                  \
        } else {                                                                                   \
            MPI_File_##verb##_at_all_begin(file, 0, values, COUNT, MPI_INT);                       \
            MPI_File_##verb##_at_all_end(file, values, MPI_STATUS_IGNORE);                         \
        }                                                                                          \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     \
    }
ACCESS(write)
ACCESS(read)

/* Runs of `run` values are dealt out to `ranks + 1` owners, of which the last never writes. */
static void view_of_owner(MPI_File file, int owner, int run)
{
    MPI_Datatype tile;
    MPI_Type_create_subarray(1, (int[]){(ranks + 1) * run}, &run, (int[]){owner * run}, MPI_ORDER_C,
                             MPI_INT, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&tile);
}

static int value_of(int round, int owner, int index)
{
    return owner == ranks ? 0 : (round * MOST_RANKS + owner) * COUNT + index;
}

/* Each round finds the pages of the round before in the caches. */
static void check_interleaved(MPI_Comm comm, enum form form, int run)
{
    MPI_File file = open_as(comm, CREATE);
    int next = (rank + 1) % ranks;
    MPI_File_set_atomicity(file, form == ATOMIC);
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < COUNT; i++)
            out[i] = value_of(round, rank, i);
        view_of_owner(file, rank, run);
        write_in_form(file, form, out);
        if (form == ATOMIC)
            MPI_Barrier(MPI_COMM_WORLD);
        else
            sync_barrier_sync(file);
        int values = (ranks + 1) * COUNT - run;
        check_size(file, values * (long)sizeof(int));
        CHECK_EQUAL(scratch_read(in, sizeof in), values * sizeof(int));
        for (int i = 0; i < values; i++)
            CHECK_EQUAL(in[i], value_of(round, i / run % (ranks + 1),
                                        i / run / (ranks + 1) * run + i % run));
        view_of_owner(file, next, run);
        read_in_form(file, form, in);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQUAL(in[i], value_of(round, next, i));
        sync_barrier_sync(file);
    }
    close_and_delete(&file);
}

static void check_shared_pointer(void)
{
    MPI_File file = open_as(MPI_COMM_WORLD, CREATE);
    MPI_Request request;
    int own = rank + 1, seen[MOST_RANKS + 1] = {0}, got;
    MPI_File_write_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_shared(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_shared(file, &own, 1, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    file = open_as(MPI_COMM_WORLD, MPI_MODE_RDWR | MPI_MODE_APPEND);
    MPI_File_write_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    sync_barrier_sync(file);
    CHECK_EQUAL(scratch_read(in, sizeof in), sizeof(int) * 4 * ranks);
    for (int i = 0; i < 4 * ranks; i++) {
        CHECK(in[i] >= 1 && in[i] <= ranks);
        seen[in[i]]++;
    }
    CHECK_EQUAL(seen[own], 4);
    CHECK_EQUAL(in[3 * ranks + rank], own);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    MPI_File_read_ordered(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(got, own);
    close_and_delete(&file);
}

/* The others keep the file open for reading, while rank 0 changes and lengthens it. */
static void check_readers(void)
{
    MPI_File file = open_as(MPI_COMM_WORLD, CREATE);
    MPI_File_close(&file);
    file = open_as(MPI_COMM_SELF, rank == 0 ? MPI_MODE_WRONLY : MPI_MODE_RDONLY);
    for (int round = 1; round <= 3; round++) {
        MPI_Status status;
        for (int i = 0; i < round; i++)
            out[i] = round;
        if (rank == 0)
            MPI_File_write_at(file, 0, out, round, MPI_INT, MPI_STATUS_IGNORE);
        sync_barrier_sync(file);
        if (rank > 0) {
            MPI_File_read_at(file, 0, in, COUNT, MPI_INT, &status);
            CHECK_EQUAL(count_of(&status, MPI_INT), round);
            CHECK(memcmp(in, out, round * sizeof(int)) == 0);
        }
        sync_barrier_sync(file);
    }
    close_and_delete(&file);
}

static void check_sizes(void)
{
    MPI_File file = open_as(MPI_COMM_WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY);
    struct stat facts;
    MPI_File_write_at(file, rank * (long)sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    sync_barrier_sync(file);
    MPI_File_set_size(file, 100000);
    check_size(file, 100000);
    MPI_File_preallocate(file, 1500000);
    check_size(file, 1500000);
    CHECK(stat(path, &facts) == 0 && facts.st_blocks * 512 >= 1500000);
    MPI_File_preallocate(file, 10);
    check_size(file, 1500000);
    MPI_File_set_size(file, 100);
    check_size(file, 100);
    CHECK_EQUAL(scratch_read(in, sizeof in), 100);
    for (int i = 0; i < 25; i++)
        CHECK_EQUAL(in[i], i < ranks ? i : 0);
    close_and_delete(&file);
}

static void check_atomic_overlap(void)
{
    MPI_File file = open_as(MPI_COMM_WORLD, CREATE);
    view_of_owner(file, 0, 1);
    MPI_File_set_atomicity(file, 1);
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < COUNT; i++)
            out[i] = value_of(round, rank, 0);
        write_in_form(file, ATOMIC, out);
        read_in_form(file, ATOMIC, in);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQUAL(in[i], in[0]);
    }
    close_and_delete(&file);
}

/* Every host has just been told that the name is missing when one of them creates it. */
static void check_new_name(void)
{
    size_t length = strlen(own_path);
    snprintf(own_path + length, sizeof own_path - length, "-new");
    CHECK(access(own_path, F_OK) != 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File file = open_as(MPI_COMM_WORLD, CREATE | MPI_MODE_EXCL);
    close_and_delete(&file);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    CHECK(ranks <= MOST_RANKS && (argc == 1 || argc > ranks));
    scratch_name();
    snprintf(own_path, sizeof own_path, "%s", path);
    if (argc > 1) {
        snprintf(own_path, sizeof own_path, "%s/file", argv[1 + rank]);
        snprintf(path, sizeof path, "%s/file", argv[argc - 1]);
    }
    for (enum form form = AT; form < FORMS; form++) {
        check_interleaved(MPI_COMM_WORLD, form, COUNT);
        check_interleaved(MPI_COMM_WORLD, form, 10);
    }
    check_interleaved(MPI_COMM_SELF, AT, COUNT);
    if (argc != ranks + 1) /* a rank on the server can know of the clients only through the open */
        check_interleaved(MPI_COMM_SELF, AT, 10);
    check_shared_pointer();
    check_readers();
    check_sizes();
    check_atomic_overlap();
    check_new_name();
    return test_end();
}
