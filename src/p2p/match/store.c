#include "p2p/match/store.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define SLAB_BYTES (4 * MIB)

/* Stands in a slab's first cell. */
struct slab {
    struct link link;
    char *end;
};

struct store store = {.attached_bytes = -1};

static void slab_add(struct cell_pool *pool, char *memory, int64_t bytes)
{
    struct slab *slab = (struct slab *)memory;
    slab->end = memory + bytes;
    list_append(&pool->slabs, &slab->link);
}

static bool slab_advance(struct cell_pool *pool)
{
    struct link *next = pool->slab ? pool->slab->next : pool->slabs.first;
    if (!next)
        return false;
    pool->slab = next;
    pool->fresh = (char *)next + CELL_BYTES;
    pool->fresh_end = ((struct slab *)next)->end;
    return true;
}

/* A run of at most `wanted` bytes, its header included; NULL if the pool has none. */
static struct run *pool_take_run(struct cell_pool *pool, int64_t wanted)
{
    struct run *run = pool->free;
    int64_t bytes;
    if (run) {
        int64_t whole = run->room + (int64_t)sizeof *run;
        bytes = MIN(whole, wanted);
        pool->free = run->next;
        if (bytes < whole) {
            pool->free = (struct run *)((char *)run + bytes);
            *pool->free = (struct run){run->next, run->room - bytes};
        }
    } else {
        if (pool->fresh == pool->fresh_end && !slab_advance(pool))
            return NULL;
        run = (struct run *)pool->fresh;
        bytes = MIN(pool->fresh_end - pool->fresh, wanted);
        pool->fresh += bytes;
    }
    *run = (struct run){NULL, bytes - (int64_t)sizeof *run};
    pool->runs_in_use++;
    return run;
}

static struct run *run_take(int64_t wanted)
{
    struct run *run = store.attached_bytes > 0 ? pool_take_run(&store.attached, wanted) : NULL;
    while (!run && !(run = pool_take_run(&store.own, wanted))) {
        void *memory =
            mmap(NULL, SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            fatal("cannot allocate memory for early arrivals: %s; lower WEIR_EARLY_BUDGET",
                  strerror(errno));
        slab_add(&store.own, memory, SLAB_BYTES);
    }
    return run;
}

bool store_is_attached_memory(const void *address)
{
    const struct slab *slab = (const struct slab *)store.attached.slabs.first;
    return slab && (uintptr_t)address > (uintptr_t)slab &&
           (uintptr_t)address < (uintptr_t)slab->end;
}

static void run_give(struct run *run)
{
    struct cell_pool *pool = store_is_attached_memory(run) ? &store.attached : &store.own;
    run->next = pool->free;
    pool->free = run;
    if (--pool->runs_in_use == 0) /* all in one piece again */
        *pool = (struct cell_pool){.slabs = pool->slabs};
}

void *store_take_cell(void)
{
    return run_take(CELL_BYTES);
}

void store_give_cell(void *cell)
{
    struct run *run = cell;
    run->room = CELL_BYTES - sizeof *run;
    run_give(run);
}

struct run *store_take_runs(int64_t bytes)
{
    struct run *first = NULL;
    for (struct run **end = &first; bytes > 0; end = &(*end)->next) {
        *end = run_take(ROUND_UP(bytes + (int64_t)sizeof(struct run), CELL_BYTES));
        bytes -= (*end)->room;
    }
    return first;
}

void store_give_runs(struct run *runs)
{
    for (struct run *next; runs; runs = next) {
        next = runs->next;
        run_give(runs);
    }
}

char *cursor_span(struct run_cursor *cursor, int64_t *bytes)
{
    if (cursor->offset == cursor->run->room)
        *cursor = (struct run_cursor){cursor->run->next, 0};
    *bytes = MIN(*bytes, cursor->run->room - cursor->offset);
    return cursor->run->bytes + cursor->offset;
}

void cursor_write(struct run_cursor *cursor, const char *from, int64_t bytes)
{
    while (bytes) {
        int64_t piece = bytes;
        char *to = cursor_span(cursor, &piece);
        memcpy(to, from, (size_t)piece);
        cursor->offset += piece;
        from += piece;
        bytes -= piece;
    }
}

void store_attach(void *buffer, int64_t bytes)
{
    store.attached_base = buffer;
    store.attached_bytes = bytes;
    int64_t skipped = (int64_t)(-(uintptr_t)buffer % _Alignof(max_align_t));
    int64_t usable = (bytes - skipped) / CELL_BYTES * CELL_BYTES;
    if (usable > CELL_BYTES)
        slab_add(&store.attached, (char *)buffer + skipped, usable);
}

void store_detach(void)
{
    store.attached_bytes = -1;
}

void store_forget(void)
{
    store.attached = (struct cell_pool){0};
}
