/* Call paths: an MPI function, the calls that led to it, and the region that it was called in.
 *
 * Unwinding costs microseconds, so it is done once for each path. Afterwards the path is recognised
 * by its site and stack pointer, and by its return addresses still lying where they did.
 * Invariant: past PATHS_MOST, a new path keeps only its site, so memory does not follow the length
 * of a recursive program's run. */
#pragma once

#include "observe/event.h"
#include "observe/python.h"

#include <stdio.h>

enum { PATH_DEPTH = 24, SCRIPT_DEPTH = 8, PATHS_MOST = 1 << 13 };

struct script_stack {
    int depth;
    struct script_frame frames[SCRIPT_DEPTH];
};

struct call_path {
    struct call call;
    int index;   /* paths are numbered from 0 as they are found */
    uint32_t id; /* the same on every rank */
    int region;
    /* The account's. */
    int64_t calls, matching_ticks;
    /* The stretches' (stretch.c). */
    struct stretch *latest_stretch; /* that began here */
    bool long_stretch_follows;
    struct poll_habit {
        int64_t short_gaps; /* in a row, between fruitless polls */
        unsigned failures;
        bool computes_between;
    } polling;
    /* Innermost first. The script's frames are outside the others. */
    int depth;
    const void *frames[PATH_DEPTH];
    struct script_stack script;
};

/* The path of the call that this thread is in. `script` may be NULL. It lasts. */
struct call_path *path_find(const struct call *call, const struct script_stack *script, int region);

int path_count(void);
struct call_path *path_at(int index);

/* Writes a line for sites_resolve() for each address in any path. */
void paths_write_sites(FILE *out);

/* Write JSON: the report's "modules", and the keys of a site that tell its path. */
void paths_write_modules(FILE *out);
void path_write(FILE *out, const struct call_path *path);
