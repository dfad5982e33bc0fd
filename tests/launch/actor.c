/* Plays the part that its argument names. In those that fail, the last rank is the one at fault
 * and the others wait for it in MPI. */
#include "check.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void exchange_with_all(int count)
{
    int *out = malloc(2 * (size_t)ranks * (size_t)count * sizeof *out);
    if (!out) {
        fputs("the actor is out of memory\n", stderr);
        exit(1);
    }
    int *in = out + (size_t)ranks * (size_t)count;
    for (int i = 0; i < ranks * count; i++)
        out[i] = rank * 31 + i;
    MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < ranks * count; i++)
        CHECK_EQUAL(in[i], i / count * 31 + rank * count + i % count);
    free(out);
}

/* Proportional set size: shared pages are divided among the ranks that map them. */
static void print_memory(void)
{
    char line[128];
    long kib = 0, total;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    CHECK(file);
    MPI_Barrier(MPI_COMM_WORLD);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Pss:", 4) == 0)
            kib = strtol(line + 4, NULL, 10);
    fclose(file);
    MPI_Allreduce(&kib, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks: %ld KiB a rank\n", ranks, total / ranks);
}

static void run_child(char *program)
{
    pid_t child = fork();
    if (child == 0 && program)
        execl(program, program, "work", NULL);
    if (child == 0)
        exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void misbehave(const char *part, int number)
{
    printf("last line of rank %d\n", rank);
    if (strcmp(part, "signal") == 0)
        raise(number);
    if (strcmp(part, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, number);
    if (strcmp(part, "exit") == 0)
        exit(number);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    const char *part = argv[1];
    int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    exchange_with_all(1);
    if (strcmp(part, "work") == 0) {
        exchange_with_all(100000);
        printf("done %d/%d\n", rank, ranks);
    } else if (strcmp(part, "memory") == 0) {
        for (int round = 0; round < 300; round++)
            exchange_with_all(256);
        print_memory();
    } else if (strcmp(part, "parent") == 0) {
        run_child(NULL);
        run_child(argv[0]);
        exchange_with_all(1);
    } else if (strcmp(part, "forever") == 0) {
        for (;;)
            exchange_with_all(1 << test_random() % 17);
    } else if (strcmp(part, "late") == 0) {
        MPI_Finalize();
        return rank == ranks - 1 ? number : usleep(50000) + (puts("finished") < 0);
    } else if (rank == ranks - 1) {
        misbehave(part, number);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, ranks - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return test_end();
}
