/* A target refuses each malformed chunk, and lets none that is out of range touch memory. */
#include "rma/wire.h"
#include "datatype/op.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome { APPLIED, REFUSED, IGNORED };
enum { BYTES = 64 };

struct trial {
    const char *name;
    enum outcome expected;
    enum action action;
    struct chunk_run run;
    size_t payload;
    int run_count, op, wrong_window;
};

static const struct trial trials[] = {
    {"a put", APPLIED, ACTION_PUT, {56, 0, 8, 1}, 8, 1, 0, 0},
    {"a sum", APPLIED, ACTION_ACCUMULATE, {8, -8, 4, 2}, 8, 1, OP_SUM, 0},
    {"past the end", IGNORED, ACTION_PUT, {57, 0, 8, 1}, 8, 1, 0, 0},
    {"before the start", IGNORED, ACTION_PUT, {0, -4, 4, 2}, 8, 1, 0, 0},
    {"an offset that wraps", IGNORED, ACTION_PUT, {INT64_MAX, 0, 8, 1}, 8, 1, 0, 0},
    {"a stride that wraps", IGNORED, ACTION_PUT, {0, INT64_MIN, 1, 3}, 3, 1, 0, 0},
    {"a short payload", REFUSED, ACTION_PUT, {0, 0, 16, 1}, 8, 1, 0, 0},
    {"missing runs", REFUSED, ACTION_GET, {0, 0, 8, 1}, 0, 9, 0, 0},
    {"a get of too much", REFUSED, ACTION_GET, {0, 0, 8, UINT32_MAX}, 0, 1, 0, 0},
    {"half an element", REFUSED, ACTION_ACCUMULATE, {0, 0, 6, 1}, 6, 1, OP_SUM, 0},
    {"an unknown op", REFUSED, ACTION_ACCUMULATE, {0, 0, 4, 1}, 4, 1, OP_USER, 0},
    {"an op for other types", REFUSED, ACTION_ACCUMULATE, {0, 0, 4, 1}, 4, 1, OP_MAXLOC, 0},
    {"a swap in pieces", REFUSED, ACTION_COMPARE_AND_SWAP, {0, 8, 4, 2}, 16, 1, 0, 0},
    {"an unlock with no lock", REFUSED, ACTION_UNLOCK, {0}, 0, 0, 0, 0},
    {"an unknown action", REFUSED, ACTION_COMPLETE + 1, {0}, 0, 0, 0, 0},
    {"an unknown window", REFUSED, ACTION_PUT, {0, 0, 8, 1}, 8, 1, 0, 1},
};

/* A refusal ends the process with status 1, which is REFUSED. */
static enum outcome deliver(const struct trial *trial)
{
    static char memory[3 * BYTES], zeroes[3 * BYTES];
    MPI_Win win;
    MPI_Init(NULL, NULL);
    MPI_Win_create(memory + BYTES, BYTES, 1, MPI_INFO_NULL, MPI_COMM_SELF, &win);
    size_t bytes = sizeof(struct chunk) + sizeof(struct chunk_run) + trial->payload;
    struct chunk *chunk = memset(memory_allocate(bytes), 1, bytes);
    *chunk = (struct chunk){.kind = FRAME_CHUNK,
                            .action = (uint8_t)trial->action,
                            .op = (uint8_t)trial->op,
                            .element = (uint8_t)datatype_code(datatype_predefined(MPI_INT)),
                            .window = window_id(handle_find(HANDLE_WIN, HANDLE_VALUE(win))) +
                                      (uint64_t)trial->wrong_window,
                            .run_count = (uint8_t)trial->run_count};
    chunk->runs[0] = trial->run;
    engine_lock();
    frame_deliver(endpoint_of(0), chunk, bytes);
    return memcmp(memory, zeroes, sizeof memory) != 0 ? APPLIED : IGNORED;
}

int main(void)
{
    int failures = 0, status;
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        pid_t child = fork();
        if (child == 0)
            _exit(deliver(trial));
        if (waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
            WEXITSTATUS(status) != (int)trial->expected) {
            fprintf(stderr, "%s: wait status %#x, but the outcome should be %d\n", trial->name,
                    status, trial->expected);
            failures++;
        }
    }
    return failures > 0;
}
