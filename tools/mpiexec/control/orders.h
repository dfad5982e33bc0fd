/* All that an agent is told about its job. No shell ever sees any of it. */
#pragma once

#include "boot/boot.h"
#include "control/message.h"
#include "plan.h"

struct ordered_program {
    struct strings arguments;
    struct strings variables; /* NAME=value; a later entry overrides an earlier one */
    const char *directory;    /* NULL for the agent's own */
    const char *path;         /* directories to search before PATH, or NULL */
    int ranks;
    bool inherits; /* it gets `inherited`, below its own variables */
};

struct orders {
    struct {
        uint64_t id;
        uint8_t secret[JOB_SECRET_BYTES];
    } job;
    struct host_map hosts;
    struct strings host_names;
    int host;
    struct ordered_program *programs;
    int program_count;
    struct strings inherited; /* the front's environment, where the agent's is not a copy of it */
    const char *origin;       /* the directory that mpiexec was started in, or NULL */
    const char *binding;
    int input_rank;       /* as in the plan */
    bool input_is_direct; /* that rank reads the agent's own standard input */
    bool merges_output, reports_bindings, keeps_mpi, tolerates_deaths;
    int64_t heartbeat; /* nanoseconds between them */
    void *storage;     /* what the texts of decoded orders point into */
};

void orders_encode(const struct orders *orders, struct byte_buffer *buffer);

/* Accepts any bytes at all, and returns false unless they are whole and consistent orders. Either
 * way, orders_free() releases what it made. */
bool orders_decode(struct orders *orders, const char *data, size_t bytes);
void orders_free(struct orders *orders);
