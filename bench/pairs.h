/* The two patterns that speed.c and sweep.c share. */
#pragma once

#include "timed.h"

static void bounce(int count, MPI_Datatype type, int last)
{
    out[0] = out[last] = ++stamp;
    if (rank == 0)
        MPI_Send(out, count, type, 1, 0, WORLD);
    MPI_Recv(in, count, type, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(out, count, type, 0, 0, WORLD);
    require(in[0] == stamp && in[last] == stamp, "ping-pong payload");
}
static void bounce_bytes(void)
{
    bounce(bytes, MPI_BYTE, bytes - 1);
}

/* As a solver does it: write the data, exchange it both ways, read what came. */
static void exchange_fresh(void)
{
    MPI_Request pair[2];
    memset(out, ++stamp, (size_t)bytes);
    MPI_Irecv(in, bytes, MPI_BYTE, (rank + ranks - 1) % ranks, 0, WORLD, &pair[0]);
    MPI_Isend(out, bytes, MPI_BYTE, (rank + 1) % ranks, 0, WORLD, &pair[1]);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    unsigned differs = 0;
    for (int i = 0; i < bytes; i += 64)
        differs |= in[i] ^ stamp;
    require(!differs, "exchange payload");
}

static double pingpong(int size)
{
    return timed(bounce_bytes, size) / 2;
}
static double exchange(int size)
{
    return timed(exchange_fresh, size);
}
