/* MPI_Alloc_mem behaves like malloc(): it is private after a fork, and takes no mapping a block. */
#include "mappings.h"

#include <sys/wait.h>
#include <unistd.h>

static void stays_private(volatile char *memory)
{
    int go[2], status = 0;
    memory[0] = memory[1] = 1;
    CHECK(pipe(go) == 0);
    if (fork() == 0) {
        char byte;
        memory[1] = 3;
        _exit(read(go[0], &byte, 1) == 1 ? memory[0] : 99);
    }
    memory[0] = 2;
    CHECK(write(go[1], "", 1) == 1 && wait(&status) > 0);
    CHECK_EQUAL(WEXITSTATUS(status), 1);
    CHECK_EQUAL(memory[1], 1);
    close(go[0]);
    close(go[1]);
}

static void fork_with_blocks(void)
{
    char *memory;
    MPI_Win win;
    for (MPI_Aint bytes = 2; bytes < 1 << 25; bytes *= 8) {
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory);
        stays_private(memory);
        MPI_Free_mem(memory);
    }
    MPI_Win_allocate(8192, 1, MPI_INFO_NULL, MPI_COMM_SELF, &memory, &win);
    stays_private(memory);
    MPI_Win_free(&win);
}

static void take_many(void)
{
    enum { BLOCKS = 700000 }; /* ten times the usual vm.max_map_count */
    static char *blocks[BLOCKS];
    int before = count_mappings();
    for (int i = 0; i < BLOCKS; i++)
        MPI_Alloc_mem(i % 64 ? 0 : 4096, MPI_INFO_NULL, &blocks[i]);
    CHECK(count_mappings() - before < 1000);
    for (int i = 0; i < BLOCKS; i++)
        MPI_Free_mem(blocks[i]);
}

static void align_and_refuse(void)
{
    MPI_Info info;
    char *memory;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Alloc_mem(10, info, &memory);
    MPI_Info_free(&info);
    CHECK_EQUAL((uintptr_t)memory % 1048576, 0);
    memory[9] = 1;
    CHECK_CLASS(MPI_Free_mem(memory + 1), MPI_ERR_BASE);
    CHECK_CLASS(MPI_Free_mem(memory), MPI_SUCCESS);
    CHECK_CLASS(MPI_Free_mem(memory), MPI_ERR_BASE);
    CHECK_CLASS(MPI_Alloc_mem(INTPTR_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    fork_with_blocks();
    take_many();
    align_and_refuse();
    return test_end();
}
