/* Finalizing completes the writes whose requests were freed, even if the file is still open. */
#include "scratch.h"

#include <sys/syscall.h>

enum { WRITES = 8 };

/* The disk is slow, so that the writes are still pending when the program ends MPI. */
__attribute__((visibility("default"))) ssize_t pwrite(int descriptor, const void *memory,
                                                      size_t bytes, off_t position)
{
    usleep(5000);
    return syscall(SYS_pwrite64, descriptor, memory, bytes, position);
}

static void write_and_free(MPI_File file)
{
    for (int i = 0; i < WRITES; i++) {
        MPI_Request request;
        MPI_File_iwrite_at(file, i, "x", 1, MPI_CHAR, &request);
        MPI_Request_free(&request);
    }
}

/* No request is left to carry the error, so closing reports it. */
static void check_failure(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    write_and_free(file);
    CHECK_CLASS(MPI_File_close(&file), MPI_ERR_NO_SPACE);
}

int main(int argc, char **argv)
{
    static MPI_File file;
    char found[WRITES];
    test_begin(&argc, &argv);
    check_failure();
    scratch_name();
    MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    write_and_free(file);
    MPI_Finalize();
    long got = scratch_read(found, WRITES);
    unlink(path);
    CHECK_EQUAL(got, WRITES);
    return 0;
}
