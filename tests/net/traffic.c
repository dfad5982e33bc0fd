/* Every rank sends to every other at once, in sizes around each limit of the network transports.
 * With an argument, a rank must end with no more connections than that. */
#include "check.h"
#include "sockets.h"

#include <signal.h>
#include <string.h>

enum { LARGEST = 1 << 20, ROUNDS = 36, BURST = 300 };

static unsigned char pattern(int from, int to, int round, int i)
{
    return (unsigned char)(from * 31 + to * 7 + round * 3 + i + i / 251);
}

static void exchange(int round, int bytes, int stride, unsigned char *out, unsigned char *in)
{
    MPI_Datatype type;
    MPI_Type_vector(bytes, 1, stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Request *requests = malloc(2 * sizeof(MPI_Request) * (size_t)ranks);
    for (int peer = 0; peer < ranks; peer++) {
        size_t place = (size_t)peer * LARGEST;
        for (int i = 0; i < bytes; i++)
            out[place + (size_t)i * (size_t)stride] = pattern(rank, peer, round, i);
        MPI_Isend(out + place, 1, type, peer, round, MPI_COMM_WORLD, &requests[peer]);
        MPI_Irecv(in + place, bytes, MPI_BYTE, peer, round, MPI_COMM_WORLD,
                  &requests[ranks + peer]);
    }
    MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
    for (int peer = 0; peer < ranks; peer++)
        for (int i = 0; i < bytes; i++)
            CHECK_EQUAL(in[(size_t)peer * LARGEST + (size_t)i], pattern(peer, rank, round, i));
    free(requests);
    MPI_Type_free(&type);
}

static void burst_in_a_ring(void)
{
    int numbers[BURST], got;
    MPI_Request requests[BURST];
    for (int i = 0; i < BURST; i++) {
        numbers[i] = i;
        MPI_Isend(&numbers[i], 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < BURST; i++) {
        MPI_Recv(&got, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        CHECK_EQUAL(got, i);
    }
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    struct sigaction before[32], after;
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    int inherited = sockets_count(CONNECTION);
    test_begin(&argc, &argv);

    static const int edges[] = {40, 8192, 16344, 20480, 64512, 65536};
    unsigned char *out = calloc((size_t)ranks, LARGEST), *in = calloc((size_t)ranks, LARGEST);
    for (int round = 0; round < ROUNDS; round++)
        exchange(round, edges[round % 6] + 8 - (int)(test_random() % 48), 1 + round / 6 % 2, out,
                 in);
    exchange(ROUNDS, LARGEST - 1, 1, out, in);
    exchange(ROUNDS + 1, LARGEST / 4 + 1, 2, out, in);
    burst_in_a_ring();
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, ranks * (ranks - 1) / 2);
    free(out);
    free(in);

    if (argc > 1) { /* a call that lost the race may not have been turned away yet */
        int most = inherited + (int)strtol(argv[1], NULL, 10), flag;
        for (double end = MPI_Wtime() + 20; sockets_count(CONNECTION) > most;) {
            CHECK(MPI_Wtime() < end);
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        }
    }
    for (int number = 1; number < 32; number++) {
        sigaction(number, NULL, &after);
        int for_backtrace = before[number].sa_handler == SIG_DFL &&
                            (number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                             number == SIGILL || number == SIGABRT);
        CHECK(for_backtrace || after.sa_handler == before[number].sa_handler);
    }
    return test_end();
}
