/* A program made of scenarios, of which the first argument picks one. The scripts find the line of
 * a call by the comment after it. */
#pragma once

#include "check.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define SCENARIO(function) #function, function

enum { LARGE = 1 << 20 };

static char out[LARGE], in[LARGE];

struct scenario {
    const char *name;
    void (*run)(void);
    int threads; /* whether it needs MPI_THREAD_MULTIPLE */
};

static inline void pause_for(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

/* In the first job, starts another of this program. Returns the communicator between the two. */
static inline MPI_Comm scenario_spawn(char *scenario, int size)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(program_invocation_name, (char *[]){scenario, NULL}, size, MPI_INFO_NULL, 0,
                       WORLD, &other, MPI_ERRCODES_IGNORE);
    return other;
}

/* `scenarios` ends with an empty one. */
static inline int scenario_main(int argc, char **argv, const struct scenario *scenarios)
{
    while (argc > 1 && scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
        scenarios++;
    CHECK(argc > 1 && scenarios->name);
    int provided;
    MPI_Init_thread(&argc, &argv, scenarios->threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    test_find_rank();
    memset(out, 1, sizeof out);
    memset(in, 0, sizeof in);
    scenarios->run();
    return test_end();
}
