/* Memory for early arrivals, in cells. A payload is a chain of runs of cells, so any free cell is
 * of use and the memory touched never exceeds the most that was stored at once: fragmentation
 * cannot break the bound, as it could with malloc(). */
#pragma once

#include "base/list.h"

enum { CELL_BYTES = 256 };

struct run {
    struct run *next;
    int64_t room; /* in `bytes` */
    char bytes[];
};

/* The most that a payload's runs can take up: every cell may have to be a run of its own. */
static inline int64_t store_cost(int64_t bytes)
{
    const uint64_t room = CELL_BYTES - sizeof(struct run);
    return (int64_t)(((uint64_t)bytes + room - 1) / room * CELL_BYTES);
}

struct cell_pool {
    struct run *free;
    struct list slabs;
    struct link *slab; /* the one that `fresh` is in, or NULL before the first */
    char *fresh, *fresh_end;
    int64_t runs_in_use;
};

extern struct store {
    struct cell_pool own, attached;
    char *attached_base;
    int64_t attached_bytes; /* negative if no buffer is attached */
} store;

void *store_take_cell(void);
void store_give_cell(void *cell);
struct run *store_take_runs(int64_t bytes);
void store_give_runs(struct run *runs);

/* A place in a chain of runs. */
struct run_cursor {
    struct run *run;
    int64_t offset;
};

/* The contiguous bytes at the cursor, at most `*bytes`; and moving past some of them. */
char *cursor_span(struct run_cursor *cursor, int64_t *bytes);
void cursor_write(struct run_cursor *cursor, const char *from, int64_t bytes);

/* From now on cells come from this memory while it has any. */
void store_attach(void *buffer, int64_t bytes);

/* No more cells come from it; those in use may still be given back, until store_forget(). */
void store_detach(void);
bool store_is_attached_memory(const void *address);
void store_forget(void);
