/* Spawning again and again keeps no more descriptors, mappings, threads, children or memory. The
 * number of rounds may be given as an argument. */
#include "peers.h"

#include <malloc.h>

enum { DESCRIPTORS, MAPPINGS, THREADS, CHILDREN, HEAP, MEASURES };

static long count_letters(const char *path, int letter)
{
    long count = 0;
    FILE *file = fopen(path, "r");
    for (int next; file && (next = getc(file)) != EOF;)
        count += next == letter;
    if (file)
        fclose(file);
    return count;
}

/* A child that is slow to exit is given back a round later, so the least of several counts. */
static void measure(long least[MEASURES], int is_first)
{
    long now[] = {count_entries("/proc/self/fd", NULL), count_letters("/proc/self/maps", '\n'),
                  count_entries("/proc/self/task", NULL),
                  count_letters("/proc/thread-self/children", ' '), (long)mallinfo2().uordblks};
    for (int i = 0; i < MEASURES; i++)
        least[i] = is_first || now[i] < least[i] ? now[i] : least[i];
}

static void converse(MPI_Comm inter, int round)
{
    for (int i = 0, answer; rank == 0 && i < 20; i++) { /* enough to take a lane each way */
        MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, &answer, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        CHECK_EQUAL(answer, i);
    }
    (round % 2 ? MPI_Comm_free : MPI_Comm_disconnect)(&inter);
}

/* Weir remembers the last few thousand communicators that were freed, however they were made. That
 * table is filled first, so that it is not taken for growth. */
static void free_many_communicators(void)
{
    for (int i = 0; i < 5000; i++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Comm_free(&copy);
    }
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm inter;
    MPI_Comm_get_parent(&inter);
    if (inter != MPI_COMM_NULL) {
        converse(inter, argv[1][0] == '1');
        return test_end();
    }
    int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 100;
    free_many_communicators();
    long early[MEASURES], late[MEASURES];
    for (int round = 0; round < rounds; round++) {
        MPI_Comm_spawn(argv[0], (char *[]){round % 2 ? "1" : "0", NULL}, 1, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
        converse(inter, round);
        if (round >= 20 && round < 40)
            measure(early, round == 20);
        if (round >= rounds - 20)
            measure(late, round == rounds - 20);
    }
    /* TCP keeps a few large buffers for later, and a thread listens to each job's herald. */
    const long slack[] = {4, 12, getenv("WEIR_FAULT_TOLERANCE") ? 2 : 0, 2,
                          getenv("WEIR_TRANSPORT") ? 1 << 20 : 4096};
    for (int i = 0; i < MEASURES; i++)
        if (late[i] > early[i] + slack[i])
            test_equal(late[i], early[i], "a measure after many rounds", __FILE__, i);
    return test_end();
}
