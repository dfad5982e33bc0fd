/* A rank dies at any instant of a file's calls. Those that need it fail, the file holds only what
 * ranks meant to write, and the survivors can go on by themselves. */
#include "rounds.h"
#include "scratch.h"

#include <dirent.h>

enum { EACH = 3000, PASSES = 1 << 10 };

static int values[EACH];

static int descriptors_on_file(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char target[sizeof path] = "";
        if (readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) > 0)
            count += strstr(target, strrchr(path, '/')) != NULL;
    }
    closedir(directory);
    return count;
}

static int file_open(const struct round *round, int mode, MPI_File *file)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "8192");
    int error =
        MPI_File_open(round->comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR | mode, info, file);
    MPI_Info_free(&info);
    return error;
}

static void file_close(MPI_File *file)
{
    CHECK(!SURVIVES(MPI_File_close(file)));
    CHECK(*file == MPI_FILE_NULL);
}

static int view_interleave(const struct round *round, MPI_File file)
{
    MPI_Datatype tile;
    MPI_Type_create_subarray(1, &round->size, (int[]){1}, &round->rank, MPI_ORDER_C, MPI_INT,
                             &tile);
    MPI_Type_commit(&tile);
    int error = MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&tile);
    return error;
}

/* A value tells where in the file it belongs, and in which pass it was written. */
static int value_of(const struct round *round, int index, int pass)
{
    return (index * round->size + round->rank + 1) * PASSES + pass % PASSES;
}

static int write_pass(const struct round *round, MPI_File file, int pass)
{
    MPI_Request request;
    for (int i = 0; i < EACH; i++)
        values[i] = value_of(round, i, pass);
    if (pass % 3 == 0)
        return MPI_File_write_at_all(file, 0, values, EACH, MPI_INT, MPI_STATUS_IGNORE);
    if (pass % 3 == 1) {
        CHECK_CLASS(MPI_File_iwrite_at_all(file, 0, values, EACH, MPI_INT, &request), MPI_SUCCESS);
        return MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK_CLASS(MPI_File_write_at_all_begin(file, 0, values, EACH, MPI_INT), MPI_SUCCESS);
    return MPI_File_write_at_all_end(file, values, MPI_STATUS_IGNORE);
}

static void check_no_garbage(const struct round *round)
{
    size_t bytes = (size_t)round->size * sizeof values;
    int *all = malloc(bytes);
    long count = scratch_read(all, (long)bytes) / (long)sizeof(int);
    for (int i = 0; i < count; i++)
        CHECK(all[i] == 0 || all[i] / PASSES == i + 1);
    free(all);
}

static void collective_access(struct round *round)
{
    MPI_File file;
    CHECK_CLASS(file_open(round, 0, &file), MPI_SUCCESS);
    CHECK_CLASS(view_interleave(round, file), MPI_SUCCESS);
    CHECK_CLASS(write_pass(round, file, 0), MPI_SUCCESS);
    round_arm_together(round);
    for (int pass = 1; SURVIVES(write_pass(round, file, pass)); pass++) {
        memset(values, 0, sizeof values);
        if (!SURVIVES(MPI_File_read_at_all(file, 0, values, EACH, MPI_INT, MPI_STATUS_IGNORE)))
            break;
        for (int i = 0; i < EACH; i++)
            CHECK_EQUAL(values[i], value_of(round, i, pass));
    }
    if (round->choice % 2)
        MPIX_Comm_revoke(round->comm);
    MPIX_Comm_agree(round->comm, &(int){1});
    check_no_garbage(round);
    for (int pass = 0; pass < 3; pass++)
        CHECK(!SURVIVES(write_pass(round, file, pass)));
    CHECK_CLASS(MPI_File_write_at(file, 0, values, EACH, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_CLASS(MPI_File_read_at(file, 0, values, EACH, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQUAL(values[EACH - 1], value_of(round, EACH - 1, 2));
    file_close(&file);
}

/* The pointer is rank 0's, and it lasts as long as that rank has the file. */
static void shared_pointer(struct round *round)
{
    MPI_File file;
    CHECK_CLASS(file_open(round, MPI_MODE_DELETE_ON_CLOSE, &file), MPI_SUCCESS);
    MPI_File_set_atomicity(file, 1);
    round_arm_together(round);
    while (SURVIVES(MPI_File_write_shared(file, values, 9, MPI_INT, MPI_STATUS_IGNORE)) &&
           SURVIVES(MPI_File_write_ordered(file, values, 9, MPI_INT, MPI_STATUS_IGNORE)) &&
           SURVIVES(MPI_File_seek_shared(file, 0, MPI_SEEK_SET)))
        continue;
    CHECK_CLASS(MPI_File_write_shared(file, values, 9, MPI_INT, MPI_STATUS_IGNORE),
                round->victim == 0 ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
    MPIX_Comm_agree(round->comm, &(int){1});
    file_close(&file);
    MPIX_Comm_agree(round->comm, &(int){1});
    CHECK(access(path, F_OK) != 0);
}

static void managing(struct round *round)
{
    MPI_File file;
    round_arm_together(round);
    while (SURVIVES(file_open(round, 0, &file))) {
        bool well = SURVIVES(view_interleave(round, file)) &&
                    SURVIVES(MPI_File_set_size(file, 0)) &&
                    SURVIVES(MPI_File_set_atomicity(file, 1)) && SURVIVES(MPI_File_sync(file));
        if (!well)
            MPIX_Comm_revoke(round->comm);
        if (!SURVIVES(MPI_File_close(&file)))
            break;
    }
    CHECK(file == MPI_FILE_NULL);
}

static void play(struct round *round)
{
    static void (*const plays[])(struct round *) = {collective_access, shared_pointer, managing};
    if (round->size == ranks)
        scratch_name();
    plays[round->choice % 3](round);
    CHECK_EQUAL(descriptors_on_file(), 0);
    MPIX_Comm_agree(round->comm, &(int){1});
    unlink(path);
}

int main(int argc, char **argv)
{
    return rounds_main(argc, argv, play);
}
