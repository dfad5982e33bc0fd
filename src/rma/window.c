#include "rma/window.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/attribute.h"
#include "comm/info.h"
#include "derive/derive.h"
#include "rma/checked.h"
#include "rma/conflict.h"
#include "rma/epoch.h"
#include "transport/host_memory.h"

#include <stdlib.h>

struct table windows;

bool window_covers(const struct window *window, int64_t offset, int64_t bytes)
{
    int64_t end;
    if (offset < 0 || __builtin_add_overflow(offset, bytes, &end))
        return false;
    if (window->flavor == FLAVOR_DYNAMIC)
        return regions_cover(&window->attached, (struct region){(uintptr_t)offset, (uintptr_t)end});
    return end <= window->size;
}

static void destroy(struct window *window)
{
    table_remove(&windows, window_id(window));
    conflicts_forget_all(window);
    TABLE_EACH (entry, &window->targets)
        target_free(entry->value);
    table_clear(&window->targets);
    if (window->exposure.open)
        window->exposure.transport->withdraw(window->exposure.token);
    window_host_release(&window->host);
    handle_free(window->target.handle);
    errhandler_release(window->target.errhandler);
    comm_release(window->comm);
    info_free(window->hints);
    regions_clear(&window->attached);
    free(window);
}

void window_free(struct window *window)
{
    if (settings.check)
        checked_window_freed(window);
    /* Other ranks may use our memory in passive epochs until they reach the barrier. */
    epoch_settle(window);
    coll_barrier(window->comm);
    destroy(window);
}

static struct info *hints_of(const struct window_plan *plan)
{
    static const char *const defaults[][2] = {
        {"no_locks", "false"},
        {"accumulate_ordering", "rar,raw,war,waw"},
        {"accumulate_ops", "same_op_no_op"},
        {"mpi_accumulate_granularity", "0"},
        {"same_size", "false"},
        {"same_disp_unit", "false"},
        {"alloc_shared_noncontig", "false"},
    };
    struct info *hints = info_new();
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        info_set(hints, defaults[i][0], defaults[i][1]);
    info_update_known(hints, plan->info);
    info_set_memory_kinds(hints, plan->info);
    return hints;
}

static struct window *window_new(const struct window_plan *plan, struct comm *comm,
                                 const struct window_host *host)
{
    struct window *window = memory_allocate(sizeof *window);
    bool one_host = host->count == comm->size;
    struct comm *own;
    derive_private(comm, &own);
    *window =
        (struct window){.comm = own,
                        .flavor = plan->flavor,
                        .one_host = one_host,
                        .all_mapped = one_host && flavor_allocates(plan->flavor) && !settings.check,
                        .size = plan->size,
                        .displacement_unit = plan->displacement_unit,
                        .host = *host,
                        .refused_by = -1,
                        .lost = -1,
                        .hints = hints_of(plan)};
    window->target = (struct error_target){HANDLE_WIN, handle_new(HANDLE_WIN, window),
                                           errhandler_predefined(MPI_ERRORS_ARE_FATAL)};
    errhandler_retain(window->target.errhandler);
    table_put(&windows, window_id(window), window);
    return window;
}

/* One reduction tells every rank all that it must know of the others. Nobody gets past it before
 * everybody is ready for frames. Returns the lowest rank that `failed` names anywhere, or -1. */
static int compare_with_others(struct window *window, int failed)
{
    enum { FAILED, WITH_MEMORY, SIZE, MINUS_SIZE, UNIT, MINUS_UNIT, VALUES };
    int nobody = window->comm->size;
    int64_t least[VALUES] = {[FAILED] = failed >= 0 ? failed : nobody,
                             [WITH_MEMORY] = window->size > 0 ? window->comm->rank : nobody,
                             [SIZE] = window->size,
                             [MINUS_SIZE] = -window->size,
                             [UNIT] = window->displacement_unit,
                             [MINUS_UNIT] = -window->displacement_unit};
    coll_allreduce_int64(least, VALUES, MPI_MIN, window->comm);
    window->uniform = least[SIZE] == -least[MINUS_SIZE] && least[UNIT] == -least[MINUS_UNIT];
    window->first_rank_with_memory = least[WITH_MEMORY] == nobody ? 0 : (int)least[WITH_MEMORY];
    return least[FAILED] == nobody ? -1 : (int)least[FAILED];
}

int window_create(const struct window_plan *plan, struct comm *comm, struct window **made)
{
    struct window_host host;
    window_host_find(&host, comm, plan->flavor != FLAVOR_SHARED && !host_memory_wanted());
    if (plan->flavor == FLAVOR_SHARED && host.count < comm->size) {
        window_host_release(&host);
        return fail(MPI_ERR_RMA_SHARED,
                    "the communicator spans several hosts or jobs, which cannot share memory: "
                    "split it with MPI_Comm_split_type and MPI_COMM_TYPE_SHARED");
    }
    struct window *window = window_new(plan, comm, &host);
    int failed = window_host_map(&window->host, window->comm, plan);
    if (failed < 0) {
        window->control = window_host_control(&window->host, comm->rank);
        window->base = (char *)(uintptr_t)window->control->address;
    }
    failed = compare_with_others(window, failed);
    if (failed >= 0) {
        destroy(window);
        return fail(MPI_ERR_NO_MEM,
                    "rank %d has no memory for its part of the window (see also ulimit -v, "
                    "ulimit -f and vm.max_map_count)",
                    failed);
    }
    const int flavors[] = {[FLAVOR_CREATED] = MPI_WIN_FLAVOR_CREATE,
                           [FLAVOR_ALLOCATED] = MPI_WIN_FLAVOR_ALLOCATE,
                           [FLAVOR_SHARED] = MPI_WIN_FLAVOR_SHARED,
                           [FLAVOR_DYNAMIC] = MPI_WIN_FLAVOR_DYNAMIC};
    attributes_describe_window(&window->attributes, window->base, plan->size,
                               plan->displacement_unit, flavors[plan->flavor], MPI_WIN_UNIFIED);
    if (settings.check && plan->flavor == FLAVOR_CREATED)
        checked_window_made(window);
    *made = window;
    return MPI_SUCCESS;
}
