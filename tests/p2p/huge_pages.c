/* Moving buffers that are often sent into huge pages changes neither their contents nor the memory
 * that the program uses, even if most of a buffer was never written. */
#include "check.h"

#include <string.h>
#include <sys/mman.h>

enum { BYTES = 32 << 20, STRIDE = 1 << 20 };

static long anonymous_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", 8) == 0)
            kib = strtol(line + 8, NULL, 10);
    fclose(status);
    return kib;
}

static void pass(char *buffer)
{
    if (rank == 0) {
        MPI_Send(buffer, BYTES, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Recv(buffer, BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int at = 0; at < BYTES; at += 4096)
        CHECK_EQUAL(buffer[at], at % STRIDE ? 0 : 7);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    char *buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at < BYTES && rank == 0; at += STRIDE)
        buffer[at] = 7;
    pass(buffer);
    long before = anonymous_kib();
    for (int i = 0; i < 6; i++)
        pass(buffer);
    CHECK(before > 0 && anonymous_kib() - before < BYTES / 1024 / 8);
    return test_end();
}
