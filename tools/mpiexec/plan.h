/* The planned job: what the command line, its files and the scheduler's allocation ask for.
 *
 * plan_make() fills it in and checks it, and nothing changes it afterwards. It holds only numbers
 * and text, so any part of it can be sent to an agent. */
#pragma once

#include "base/cpus.h"

enum { RANK_LIMIT = 1 << 24 };

/* A growing array of strings that always ends with NULL, once it has any. */
struct strings {
    char **items;
    int count;
};

void strings_add(struct strings *strings, const char *item);

/* One part of `A : B`. Its ranks are consecutive, and follow those of the program before it. */
struct program {
    char **arguments;
    int ranks;
    const char *directory;    /* NULL for the one that mpiexec was started in */
    const char *path;         /* directories to search before PATH, or NULL */
    struct strings variables; /* NAME=value; a later entry overrides an earlier one */
    /* Other hosts get only `variables` and plan.variables, not the rest of our environment. */
    bool withholds_environment;
};

/* A host that runs at least one rank. No machine is listed twice under one user. */
struct planned_host {
    const char *name;      /* as it was typed, and safe as an argument of ssh */
    const char *user;      /* to log in as, or NULL */
    const char *interface; /* WEIR_INTERFACE for this host's ranks, or NULL */
    const char *binding;   /* for binding_apply() on that host */
    bool is_local;         /* it is this machine, and needs no login */
    int ranks;             /* not always consecutive ones */
};

struct planned_rank {
    int host, program; /* indices into the plan's arrays */
};

enum launch_method {
    LAUNCH_SSH,      /* an agent on each host that is not local, through plan.remote_shell */
    LAUNCH_SRUN,     /* inside a Slurm allocation: an agent on each such host, through srun */
    LAUNCH_DELEGATE, /* the whole job is handed over to plan.launcher */
};

enum { INPUT_TO_NONE = -1, INPUT_TO_ALL = -2 };

/* Patterns are for plan_expand(). */
struct output_plan {
    const char *prefix; /* a pattern that begins each line, or NULL */
    bool timestamps;    /* the time of day comes before that */
    bool merged;        /* standard error goes wherever standard output goes */
    /* Patterns for the files that take standard output and error, or NULL. They are written where
     * mpiexec runs, missing directories are made, and several streams may name one file. */
    const char *files[2];
    bool also_shown; /* what goes to a file is shown as well */
    bool exit_codes; /* list every rank's status at the end */
};

extern struct plan {
    struct program *programs;
    struct planned_host *hosts;
    struct planned_rank *placement; /* by rank */
    int program_count, host_count, ranks;
    /* NAME=value for every rank on every host, the settings included. These are in our own
     * environment too. */
    struct strings variables;

    enum launch_method method;
    struct strings remote_shell; /* the command and its options: ssh, unless another was named */
    const char *launcher;        /* for LAUNCH_DELEGATE: hydra, prterun or srun */
    const char *bind_to;         /* for LAUNCH_DELEGATE: a level such as core, none, or NULL */
    int ranks_per_host;          /* for LAUNCH_DELEGATE: from -ppn, or 0 */
    bool hosts_named;            /* false if the one host is this one only by default */
    bool is_spawned;             /* by MPI_Comm_spawn */
    bool in_slurm;               /* mpiexec runs inside a Slurm allocation */

    struct output_plan output;
    int input_rank;     /* gets our standard input: a rank, INPUT_TO_NONE or INPUT_TO_ALL */
    int64_t time_limit; /* nanoseconds; 0 for none */
    const char *time_limit_source; /* "--timeout" or "MPIEXEC_TIMEOUT", for the message */
    bool report_bindings;
    bool verbose; /* say each command that starts an agent */
} plan;

/* Fills in `plan` and the settings from the arguments after mpiexec's own name, or ends the
 * process with a message. */
void plan_make(char **arguments);

/* Replaces %r with the rank, %R with the rank padded with zeros to the width of the last one, %h
 * with its host's name, %p with its host's number, %g with 0 and %% with %. The caller frees it. */
char *plan_expand(const char *pattern, int rank);

/* Runs on the host in question, and reads nothing from `plan`. Returns the CPUs of each of its
 * `ranks` in rank order, all among `allowed`, or NULL to leave them unbound. The caller frees it.
 * Other jobs keep off those CPUs, if they can, for as long as this process lives. Ends the process
 * with a message if the host cannot do what `binding` asks. */
struct cpus *binding_apply(const char *binding, int ranks, const struct cpus *allowed);
