#include "coll/scratch.h"

#include "coll/tuning.h"

#include <stdlib.h>

/* The allocator recycles blocks smaller than LARGE_BLOCK well enough by itself. */
enum { LEAST_BLOCK = 512, LARGE_BLOCK = 32 * 1024 };

struct scratch_block {
    struct link link;
    int64_t bytes;
};

static struct list kept; /* the least recently used first */
static int64_t kept_bytes;

static struct scratch_block *block_of(struct link *link)
{
    return CONTAINER_OF(link, struct scratch_block, link);
}

static struct scratch_block *block_obtain(int64_t bytes)
{
    if (bytes >= LARGE_BLOCK) {
        bytes = ROUND_UP(bytes, LARGE_BLOCK);
        for (struct link *link = kept.last; link; link = link->previous) {
            struct scratch_block *block = block_of(link);
            if (block->bytes >= bytes && block->bytes <= 4 * bytes) {
                list_remove(&kept, link);
                kept_bytes -= block->bytes;
                return block;
            }
        }
    }
    struct scratch_block *block = memory_allocate(sizeof *block + CACHE_LINE + (size_t)bytes);
    block->bytes = bytes;
    return block;
}

void scratch_extend(struct scratch *scratch, int64_t bytes)
{
    struct scratch_block *block = block_obtain(MAX(bytes, LEAST_BLOCK));
    list_append(&scratch->blocks, &block->link);
    char *start = (char *)(block + 1);
    scratch->next = start + (-(uintptr_t)start & (CACHE_LINE - 1));
    scratch->room = block->bytes;
}

static void keep_at_most(int64_t bytes)
{
    while (kept_bytes > bytes) {
        struct scratch_block *oldest = block_of(list_pop(&kept));
        kept_bytes -= oldest->bytes;
        free(oldest);
    }
}

void scratch_return_blocks(struct scratch *scratch)
{
    LIST_EACH_SAFE (link, &scratch->blocks) {
        struct scratch_block *block = block_of(link);
        if (block->bytes < LARGE_BLOCK || block->bytes > SCRATCH_KEPT_BYTES) {
            free(block);
            continue;
        }
        keep_at_most(SCRATCH_KEPT_BYTES - block->bytes);
        list_append(&kept, link);
        kept_bytes += block->bytes;
    }
    *scratch = (struct scratch){0};
}

void scratch_flush(void)
{
    keep_at_most(0);
}
