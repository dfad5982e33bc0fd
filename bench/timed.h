/* Timing one repeated step in batches, for the programs that measure speed. */
#pragma once

#include "yardstick.h"

enum { WINDOW = 64, BATCHES = 9 };
static double batch_seconds = 0.015;

static unsigned char *out, *in;
static int bytes;
static unsigned char stamp;

static inline int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static inline double batch(void (*step)(void), long steps)
{
    MPI_Barrier(WORLD);
    double start = now();
    for (long i = 0; i < steps; i++)
        step();
    double took = now() - start;
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return took;
}

/* The median batch's time for one step, over fresh buffers of `size` bytes a rank. */
static inline double timed(void (*step)(void), int size)
{
    bytes = size;
    stamp = 0;
    out = filled((size_t)size * ranks + WINDOW * 8, 0);
    in = filled((size_t)size * ranks + WINDOW * 8, 0);
    long steps = 1;
    batch(step, 2);
    while (batch(step, steps) < batch_seconds)
        steps *= 2;
    double each[BATCHES];
    for (int b = 0; b < BATCHES; b++)
        each[b] = batch(step, steps) / (double)steps;
    qsort(each, BATCHES, sizeof *each, ascending);
    free(out);
    free(in);
    return 1e6 * each[BATCHES / 2];
}
