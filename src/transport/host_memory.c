/* Behind the ranks' areas, the memfd is divided into slabs. A rank claims whole slabs, and cuts
 * them into places whose sizes are powers of two. The file is sparse, so rounding up costs nothing,
 * and a freed place fits any later block of its size class. */
#include "transport/host_memory.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/table.h"
#include "boot/boot.h"
#include "transport/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLAB_BYTES ((uint64_t)2 * MIB)
enum { SIZE_CLASSES = 56 };

struct host_block {
    uint64_t place;
    size_t bytes;
    struct host_block *next_freed;
};

static struct size_class {
    struct host_block *freed;
    uint64_t next, end; /* the places in our latest slab that were never used */
} size_classes[SIZE_CLASSES];

/* The one mapping of a slab, which all blocks within it share. */
struct slab_mapping {
    char *address;
    uint64_t place;
    size_t users;
};

static struct table blocks;   /* ours that are in use, by address */
static struct table disowned; /* by place */
static struct table slabs_by_place;
static void *slabs_by_address; /* a tree */

bool host_memory_wanted(void)
{
    return settings.transport == TRANSPORT_AUTO || settings.transport == TRANSPORT_SHM;
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static uint64_t first_slab(void)
{
    return ROUND_UP(segment_bytes(), SLAB_BYTES);
}

static char *file_map(uint64_t place, size_t bytes)
{
    char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, boot_host_memory(), (off_t)place);
    return memory == MAP_FAILED ? NULL : memory;
}

/* An address within a slab compares equal to it. */
static int slab_compare(const void *key, const void *member)
{
    uintptr_t address = (uintptr_t)((const struct slab_mapping *)key)->address;
    uintptr_t start = (uintptr_t)((const struct slab_mapping *)member)->address;
    return address < start ? -1 : address - start >= SLAB_BYTES;
}

static char *slab_map(uint64_t place)
{
    struct slab_mapping *slab = table_get(&slabs_by_place, place);
    if (!slab) {
        struct slab_mapping made = {file_map(place, SLAB_BYTES), place, 0};
        if (!made.address)
            return NULL;
        slab = memory_copy_of(&made, sizeof made);
        table_put(&slabs_by_place, place, slab);
        tsearch(slab, &slabs_by_address, slab_compare);
    }
    slab->users++;
    return slab->address;
}

static void slab_unmap(struct slab_mapping *slab)
{
    if (--slab->users > 0)
        return;
    tdelete(slab, &slabs_by_address, slab_compare);
    table_remove(&slabs_by_place, slab->place);
    munmap(slab->address, SLAB_BYTES);
    free(slab);
}

void *host_memory_map(uint64_t place, size_t bytes)
{
    bytes = MAX(bytes, 1);
    bool in_slab = place >= first_slab() && bytes <= SLAB_BYTES - place % SLAB_BYTES;
    size_t within = place % (in_slab ? SLAB_BYTES : page_bytes());
    char *memory = in_slab ? slab_map(place - within) : file_map(place - within, within + bytes);
    return memory ? memory + within : NULL;
}

void host_memory_unmap(void *address, size_t bytes)
{
    struct slab_mapping **slab =
        tfind(&(struct slab_mapping){.address = address}, &slabs_by_address, slab_compare);
    size_t within = (uintptr_t)address % page_bytes();
    if (slab)
        slab_unmap(*slab);
    else
        munmap((char *)address - within, within + MAX(bytes, 1));
}

static int size_class_of(size_t bytes)
{
    return 64 - __builtin_clzll(bytes - 1);
}

/* A claim that `ulimit -f` forbids takes nothing, so smaller ones can still succeed. */
static bool slabs_claim(uint64_t bytes, uint64_t *place)
{
    /* Relaxed: the counter only divides the file. */
    _Atomic uint64_t *counter = &segment_area(0)->places_given;
    uint64_t given = atomic_load_explicit(counter, memory_order_relaxed);
    do {
        *place = first_slab() + given;
        if (!boot_may_grow_memory(*place + bytes))
            return false;
    } while (!atomic_compare_exchange_weak_explicit(counter, &given, given + bytes,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

static struct host_block *block_take(size_t bytes)
{
    struct size_class *class = &size_classes[size_class_of(bytes)];
    uint64_t room = (uint64_t)1 << size_class_of(bytes), place;
    struct host_block *block = class->freed;
    if (block) {
        class->freed = block->next_freed;
        block->bytes = bytes;
        return block;
    }
    if (class->next == class->end) {
        if (!slabs_claim(MAX(room, SLAB_BYTES), &place))
            return NULL;
        *class = (struct size_class){.next = place, .end = place + MAX(room, SLAB_BYTES)};
    }
    block = memory_allocate(sizeof *block);
    *block = (struct host_block){.place = class->next, .bytes = bytes};
    class->next += room;
    return block;
}

void host_memory_discard(uint64_t place, size_t bytes)
{
    fallocate(boot_host_memory(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)place,
              (off_t)ROUND_UP(bytes, page_bytes()));
}

static void block_shelve(struct host_block *block)
{
    struct size_class *class = &size_classes[size_class_of(block->bytes)];
    block->next_freed = class->freed;
    class->freed = block;
}

static void block_give_back(struct host_block *block)
{
    host_memory_discard(block->place, block->bytes);
    block_shelve(block);
}

void *host_memory_allocate(size_t bytes, uint64_t *place)
{
    if (bytes >> (SIZE_CLASSES - 2)) {
        errno = ENOMEM;
        return NULL;
    }
    struct host_block *block = block_take(ROUND_UP(MAX(bytes, 1), page_bytes()));
    if (!block)
        return NULL;
    void *base = segment_grow(block->place + block->bytes)
                     ? host_memory_map(block->place, block->bytes)
                     : NULL;
    if (!base) {
        block_give_back(block);
        return NULL;
    }
    table_put(&blocks, (uintptr_t)base, block);
    *place = block->place;
    return base;
}

bool host_memory_free(void *base)
{
    struct host_block *block = table_remove(&blocks, (uintptr_t)base);
    if (!block)
        return false;
    host_memory_unmap(base, block->bytes);
    block_give_back(block);
    return true;
}

void host_memory_disown(void *base)
{
    struct host_block *block = table_remove(&blocks, (uintptr_t)base);
    if (block)
        table_put(&disowned, block->place, block);
}

bool host_memory_reclaim(uint64_t place)
{
    struct host_block *block = table_remove(&disowned, place);
    if (block)
        block_shelve(block);
    return block;
}

/* A record lock, which a child does not inherit, and which ends with its process's last thread. */
static struct flock sign_of_life(int rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = rank, .l_len = 1};
}

void host_memory_enrol(void)
{
    struct flock sign = sign_of_life(job.rank);
    if (fcntl(boot_host_memory(), F_SETLK, &sign) != 0)
        fatal("cannot lock a byte of the host's shared memory: %s", strerror(errno));
}

bool host_memory_user_lives(int rank)
{
    struct flock sign = sign_of_life(rank);
    return rank == job.rank || fcntl(boot_host_memory(), F_GETLK, &sign) != 0 ||
           sign.l_type != F_UNLCK;
}
