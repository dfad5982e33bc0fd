/* How the ranks of a host are bound. It is decided by mpiexec, and applied on that host. */
#pragma once

#include "topology.h"

enum binding_kind {
    BIND_AUTO,
    BIND_NONE,
    BIND_PARTS, /* to `width` parts of `level` */
    BIND_CPUS,  /* to the kernel's CPU numbers in `list` */
    BIND_SLOTS, /* to the cores, or SOCKET:CORES, in `list` */
};

struct binding_policy {
    enum binding_kind kind;
    enum machine_level level;
    int width;
    /* Ranks are first dealt to groups of `spread_width` parts of this level, if there is one:
     * `ranks_per_part` at a time, or one at a time if that is 0. */
    enum machine_level spread;
    int spread_width, ranks_per_part;
    bool fills;          /* the ranks that one of those groups gets are consecutive */
    bool counts_threads; /* numbers of cores are numbers of hardware threads */
    const char *cores;   /* the only ones to use, such as 0,2-5; or NULL */
    const char *list;    /* an item for each rank in turn, separated by '/'; or NULL */
};

/* The text that binding_apply() takes. */
char *binding_encode(const struct binding_policy *policy);

/* Whether this is a rank file's list of cores, such as 2, 0-3, 1:0-2, 1:* or 0:1;1:1. */
bool binding_is_slot_list(const char *text);

/* The parts of that level which a job with this policy may use on this host. */
int binding_count_parts(const struct binding_policy *policy, enum machine_level level);
