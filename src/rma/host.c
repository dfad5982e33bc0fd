#include "rma/host.h"

#include "base/error.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "comm/info.h"
#include "derive/derive.h"
#include "endpoint/outbox.h"
#include "endpoint/stamp.h"
#include "engine/death.h"
#include "rma/wire.h"
#include "transport/host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* What one rank wants of the block. */
struct window_part {
    int64_t bytes;
    int64_t alignment; /* 1 if a page is enough */
    int64_t apart;     /* whether it may begin on a page of its own */
};

struct block_layout {
    int64_t bytes;
    int64_t first, own; /* where the first rank's part and ours begin, before they are aligned */
    bool apart;
    int too_large; /* the index of a part that the machine cannot hold, or -1 */
};

static int rank_compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

void window_host_find(struct window_host *host, const struct comm *comm, bool alone)
{
    size_t most = alone ? 1 : (size_t)MIN(job.local_size, comm->size);
    *host = (struct window_host){.count = 1, .ranks = memory_allocate(most * sizeof(int))};
    host->ranks[0] = comm->rank;
    for (int local = 0; local < job.local_size && (size_t)host->count < most; local++) {
        int rank = group_rank_of(comm->group, boot_rank_of_local(local));
        if (rank >= 0 && rank != comm->rank)
            host->ranks[host->count++] = rank;
    }
    qsort(host->ranks, (size_t)host->count, sizeof(int), rank_compare);
}

struct window_control *window_host_control(const struct window_host *host, int rank)
{
    const int *found = bsearch(&rank, host->ranks, (size_t)host->count, sizeof rank, rank_compare);
    return found ? &host->controls[found - host->ranks] : NULL;
}

void window_host_wake(const struct window_host *host, const struct comm *comm)
{
    for (int i = 0; i < host->count; i++)
        if (host->ranks[i] != comm->rank)
            engine_wake_peer(group_process(comm->group, host->ranks[i]));
}

void window_host_stamp(const struct window_host *host, const struct comm *comm)
{
    for (int i = 0; i < host->count; i++)
        stamp_send_to_waiter(group_process(comm->group, host->ranks[i]));
}

/* A communicator of the ranks that share the block. The caller releases it. */
static int sharers_of(const struct window_host *host, struct comm *comm, struct comm **sharers)
{
    if (host->count == comm->size) {
        comm_retain(*sharers = comm);
        return MPI_SUCCESS;
    }
    struct rank_map processes = {0};
    for (int i = 0; i < host->count; i++)
        rank_map_append(&processes, group_process(comm->group, host->ranks[i]));
    struct group *group = group_of_members(processes, comm->group->session);
    int error = derive_from_group(comm, group, 0, sharers);
    group_release(group);
    return error;
}

static struct window_part part_of(const struct window_plan *plan)
{
    int64_t alignment = info_get_integer(plan->info, "mpi_minimum_memory_alignment", 1);
    bool needs_aligning = alignment > sysconf(_SC_PAGESIZE) && !(alignment & (alignment - 1));
    return (struct window_part){
        .bytes = flavor_allocates(plan->flavor) ? plan->size : 0,
        .alignment = needs_aligning && flavor_allocates(plan->flavor) ? alignment : 1,
        .apart = plan->flavor != FLAVOR_SHARED ||
                 info_get_boolean(plan->info, "alloc_shared_noncontig", false)};
}

/* The kernel does not weigh a sparse file against memory, as it would a malloc(). */
static int64_t machine_bytes(void)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return (int64_t)((machine.totalram + machine.totalswap) * machine.mem_unit);
}

/* Parts that are apart each have room to be aligned. Contiguous ones are aligned as one. */
static struct block_layout lay_out(const struct window_part *parts, int count, int own)
{
    int64_t page = sysconf(_SC_PAGESIZE), most = machine_bytes();
    struct block_layout layout = {.apart = true, .too_large = -1};
    layout.first = layout.bytes = ROUND_UP(count * (int64_t)sizeof(struct window_control), page);
    for (int i = 0; i < count; i++)
        layout.apart &= parts[i].apart != 0;
    for (int i = 0; i < count; i++) {
        if (parts[i].bytes > most - parts[i].alignment) {
            layout.too_large = i;
            return layout;
        }
        if (i == own)
            layout.own = layout.bytes;
        layout.bytes +=
            layout.apart ? ROUND_UP(parts[i].bytes + parts[i].alignment - 1, page) : parts[i].bytes;
    }
    if (!layout.apart && layout.bytes > layout.first)
        layout.bytes += parts[0].alignment - 1;
    return layout;
}

static int64_t gap_to_align(const struct window_host *host, int64_t offset, int64_t alignment)
{
    return (int64_t)(-((uintptr_t)host->controls + (uintptr_t)offset) & (uintptr_t)(alignment - 1));
}

/* The first rank allocates the block, and the others map it. `*gap` aligns contiguous parts in the
 * first rank's address space. */
static int block_map(struct window_host *host, struct comm *sharers, int64_t first,
                     int64_t alignment, int64_t *gap)
{
    struct {
        uint64_t place;
        int64_t gap;
    } block = {0};
    if (!sharers) {
        void *memory =
            mmap(NULL, host->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        host->controls = memory == MAP_FAILED ? NULL : memory;
        *gap = gap_to_align(host, first, alignment);
        return MPI_SUCCESS;
    }
    if (settings.fault_tolerance)
        host_memory_enrol();
    if (sharers->rank == 0) {
        host->controls = host_memory_allocate(host->bytes, &host->place);
        block.place = host->place;
        block.gap = host->controls ? gap_to_align(host, first, alignment) : -1;
    }
    TRY(coll_bcast_bytes(&block, sizeof block, 0, sharers));
    host->place = block.place;
    if (sharers->rank != 0 && block.gap >= 0)
        host->controls = host_memory_map(block.place, host->bytes);
    *gap = block.gap;
    return MPI_SUCCESS;
}

static int block_make(struct window_host *host, struct comm *sharers,
                      const struct window_plan *plan, int *failed)
{
    int own = sharers ? sharers->rank : 0, error = MPI_SUCCESS;
    struct window_part part = part_of(plan);
    struct window_part *parts = memory_allocate((size_t)host->count * sizeof part);
    for (int i = 0; i < host->count; i++)
        parts[i] = part;
    if (sharers && flavor_allocates(plan->flavor))
        error = coll_allgather_bytes(&part, parts, sizeof part, sharers);
    if (error != MPI_SUCCESS) {
        free(parts);
        return error;
    }
    struct block_layout layout = lay_out(parts, host->count, own);
    free(parts);
    *failed = host->ranks[layout.too_large >= 0 ? layout.too_large : own];
    if (layout.too_large >= 0)
        return MPI_SUCCESS;

    host->bytes = (size_t)layout.bytes;
    int64_t gap;
    TRY(block_map(host, sharers, layout.first, part.alignment, &gap));
    if (!host->controls)
        return MPI_SUCCESS;
    struct window_control *control = &host->controls[own];
    if (layout.apart && part.bytes > 0)
        control->offset = layout.own + gap_to_align(host, layout.own, part.alignment);
    else if (!layout.apart && layout.bytes > layout.first)
        control->offset = layout.own + gap;
    control->size = plan->size;
    control->displacement_unit = plan->displacement_unit;
    control->address =
        (uintptr_t)(flavor_allocates(plan->flavor) ? window_host_memory(host, control)
                                                   : plan->base);
    *failed = -1;
    return MPI_SUCCESS;
}

int window_host_map(struct window_host *host, struct comm *comm, const struct window_plan *plan,
                    int *failed)
{
    if (host->count == 1)
        return block_make(host, NULL, plan, failed);
    struct comm *sharers;
    struct comm_follower follower;
    TRY(sharers_of(host, comm, &sharers));
    follower_begin(&follower, sharers, comm, FOLLOW_REVOCATION);
    int error = block_make(host, sharers, plan, failed);
    follower_end(&follower);
    comm_release(sharers);
    return error;
}

/* Whether some ranks have not released the block, and all of those are dead. */
static bool only_the_dead_hold(const struct window_host *host, const struct comm *comm)
{
    bool held = false;
    for (int i = 0; i < host->count; i++) {
        if (atomic_load(&host->controls[i].released))
            continue;
        if (!process_has_died(group_process(comm->group, host->ranks[i])))
            return false;
        held = true;
    }
    return held;
}

/* Sequentially consistent: of two ranks that release at once, one sees both flags. Both may then
 * discard the block, so its place is used again only if the count has come to its end. */
static void block_release_in_any_order(const struct window_host *host, const struct comm *comm)
{
    atomic_store(&window_host_control(host, comm->rank)->released, true);
    bool orphaned = endpoints.failed && only_the_dead_hold(host, comm);
    bool last = atomic_fetch_add(&host->controls[0].releases, 1) + 1 == host->count;
    host_memory_disown(host->controls);
    host_memory_unmap(host->controls, host->bytes);
    if (last || orphaned)
        host_memory_discard(host->place, host->bytes);
    struct block_freed freed = {.kind = FRAME_BLOCK_FREED, .place = host->place};
    if (last && !host_memory_reclaim(host->place))
        frame_send(endpoint_of(group_process(comm->group, host->ranks[0])), &freed, sizeof freed,
                   NULL, 0);
}

void window_host_take_freed(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    if (!host_memory_reclaim(((const struct block_freed *)frame)->place))
        frame_refuse(from, "the place of a window that was not being freed");
}

static void block_release(const struct window_host *host, const struct comm *comm)
{
    if (host->count == 1)
        munmap(host->controls, host->bytes);
    else if (settings.fault_tolerance)
        block_release_in_any_order(host, comm);
    else if (!host_memory_free(host->controls))
        host_memory_unmap(host->controls, host->bytes);
}

void window_host_release(struct window_host *host, const struct comm *comm)
{
    if (host->controls)
        block_release(host, comm);
    free(host->ranks);
}
