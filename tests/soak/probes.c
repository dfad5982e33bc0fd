/* Probes at a full budget. Every rank floods one receiver, whose probes look for the message that
 * each sent last. That one is held at its sender, behind all the others. */
#include "soak.h"

#include <string.h>

enum { FLOOD = 1, LAST = 2, MESSAGES = 48, BYTES = 24 << 10 };

static void find_last(MPI_Comm comm, int source, uint64_t *state)
{
    MPI_Status status;
    MPI_Message message;
    int word = -1, found = false, way = draw(state, 4);
    if (way == 0)
        MPI_Probe(source, LAST, comm, &status);
    while (way == 1 && !found)
        MPI_Iprobe(source, LAST, comm, &found, &status);
    if (way == 2)
        MPI_Mprobe(source, LAST, comm, &message, &status);
    while (way == 3 && !found)
        MPI_Improbe(source, LAST, comm, &found, &message, &status);
    if (way < 2)
        MPI_Recv(&word, 1, MPI_INT, status.MPI_SOURCE, LAST, comm, MPI_STATUS_IGNORE);
    else
        MPI_Mrecv(&word, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    REQUIRE(word == status.MPI_SOURCE && (source == MPI_ANY_SOURCE || source == word));
}

static void receive_all(MPI_Comm comm, int size, uint64_t seed)
{
    bool wild = draw(&seed, 2);
    for (int source = 0; source < size; source++)
        find_last(comm, wild ? MPI_ANY_SOURCE : source, &seed);
    char *in = malloc(BYTES);
    for (int i = 0; i < size * MESSAGES; i++) {
        MPI_Status status;
        int bytes;
        MPI_Probe(i % size, MPI_ANY_TAG, comm, &status);
        MPI_Get_count(&status, MPI_CHAR, &bytes);
        REQUIRE(status.MPI_TAG == FLOOD && bytes == BYTES - i / size);
        MPI_Recv(in, bytes, MPI_CHAR, i % size, FLOOD, comm, MPI_STATUS_IGNORE);
        REQUIRE(in[0] == i % size && in[bytes - 1] == i % size);
    }
    free(in);
}

/* One sender's flood fills a budget of 1 MiB. */
void episode_probes(MPI_Comm comm, uint64_t seed)
{
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int receiver = draw(&seed, size);
    char *out = memset(malloc(BYTES), rank, BYTES);
    MPI_Request sends[MESSAGES + 1];
    for (int i = 0; i < MESSAGES; i++)
        MPI_Isend(out, BYTES - i, MPI_CHAR, receiver, FLOOD, comm, &sends[i]);
    MPI_Isend(&rank, 1, MPI_INT, receiver, LAST, comm, &sends[MESSAGES]);
    if (rank == receiver)
        receive_all(comm, size, seed);
    MPI_Waitall(MESSAGES + 1, sends, MPI_STATUSES_IGNORE);
    MPI_Barrier(comm);
    free(out);
}
