/* An aggregator's memory depends on the window, and not on how many ranks write or how. */
#include "scratch.h"

#include <malloc.h>
#include <sys/syscall.h>

enum { SLAB = 1 << 20, PITCH = 4096, ROW = 4000, BYTES = 2 * SLAB / PITCH * ROW };

static _Atomic long peak, writes;

static long heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* An aggregator has all of a window's data when it writes. */
__attribute__((visibility("default"))) ssize_t pwrite(int descriptor, const void *memory,
                                                      size_t bytes, off_t position)
{
    long now = heap_bytes();
    peak = now > peak ? now : peak;
    writes++;
    return syscall(SYS_pwrite64, descriptor, memory, bytes, position);
}

int main(int argc, char **argv)
{
    static char data[BYTES];
    test_begin(&argc, &argv);
    MPI_Datatype slab, tile;
    MPI_Info info;
    MPI_File file;
    MPI_Type_vector(SLAB / PITCH, ROW, PITCH, MPI_CHAR, &slab);
    MPI_Type_create_resized(slab, 0, (MPI_Aint)SLAB * ranks, &tile);
    MPI_Type_commit(&tile);
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "1M");
    MPI_Info_set(info, "cb_nodes", "1");
    MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, info, &file);
    MPI_File_set_view(file, (MPI_Offset)SLAB * rank, MPI_CHAR, tile, "native", MPI_INFO_NULL);
    memset(data, 1, sizeof data);
    long before = heap_bytes();
    CHECK_CLASS(MPI_File_write_all(file, data, BYTES, MPI_CHAR, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQUAL(writes > 0, rank == 0);
    CHECK(peak - before < 8L * SLAB);
    MPI_File_close(&file);
    MPI_Info_free(&info);
    MPI_Type_free(&tile);
    MPI_Type_free(&slab);
    return test_end();
}
