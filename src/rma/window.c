#include "rma/window.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/attribute.h"
#include "comm/fault/revocation.h"
#include "comm/info.h"
#include "derive/derive.h"
#include "engine/death.h"
#include "rma/checked.h"
#include "rma/conflict.h"
#include "rma/epoch.h"
#include "rma/leave.h"
#include "rma/lock.h"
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

int window_loss_error(const struct window *window, int rank)
{
    bool died = process_has_died(group_process(window->comm->group, rank));
    return fail(loss_class(), "rank %d of the window has %s, but is still needed", rank,
                died ? "died" : "left");
}

int window_explain_trouble(const struct window *window)
{
    TRY(follower_trouble(&window->follower));
    return fail(MPIX_ERR_PROC_FAILED, "a rank of the window has died or left");
}

int window_barrier(struct window *window)
{
    TRY(window_trouble(window));
    int error = coll_barrier(window->comm);
    if (error != MPI_SUCCESS)
        TRY(window_trouble(window));
    return error;
}

static void destroy(struct window *window)
{
    follower_end(&window->follower);
    window_lock_stop_serving(window);
    table_remove(&windows, window_id(window));
    conflicts_forget_all(window);
    TABLE_EACH (entry, &window->targets)
        target_free(entry->value);
    table_clear(&window->targets);
    if (window->exposure.open)
        window->exposure.transport->withdraw(window->exposure.token);
    window_host_release(&window->host, window->comm);
    handle_free(window->target.handle);
    errhandler_release(window->target.errhandler);
    comm_release(window->comm);
    info_free(window->hints);
    regions_clear(&window->attached);
    free(window);
}

int window_free(struct window *window)
{
    if (settings.check)
        checked_window_freed(window);
    /* Other ranks may use our memory in passive epochs until they reach the barrier. */
    epoch_settle(window);
    leave_begin(window);
    int error = window_barrier(window);
    if (error != MPI_SUCCESS) {
        leave_meet_survivors(window);
        leave_withdraw(window);
    } else {
        leave_quietly(window);
    }
    destroy(window);
    return error;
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

static struct window *window_new(const struct window_plan *plan, struct comm *private,
                                 const struct window_host *host)
{
    struct window *window = memory_allocate(sizeof *window);
    bool one_host = host->count == private->size;
    *window =
        (struct window){.comm = private,
                        .flavor = plan->flavor,
                        .one_host = one_host,
                        .all_mapped = one_host && flavor_allocates(plan->flavor) && !settings.check,
                        .size = plan->size,
                        .displacement_unit = plan->displacement_unit,
                        .host = *host,
                        .refused_by = -1,
                        .lost = -1,
                        .lost_origin = -1,
                        .hints = hints_of(plan)};
    window->target = (struct error_target){HANDLE_WIN, handle_new(HANDLE_WIN, window),
                                           errhandler_predefined(MPI_ERRORS_ARE_FATAL)};
    errhandler_retain(window->target.errhandler);
    table_put(&windows, window_id(window), window);
    return window;
}

/* One reduction tells every rank all that it must know of the others. Nobody gets past it before
 * everybody is ready for frames. `*failed` becomes the lowest rank that it names anywhere, or -1.
 */
static int compare_with_others(struct window *window, int *failed)
{
    enum { FAILED, WITH_MEMORY, SIZE, MINUS_SIZE, UNIT, MINUS_UNIT, VALUES };
    int nobody = window->comm->size;
    int64_t least[VALUES] = {[FAILED] = *failed >= 0 ? *failed : nobody,
                             [WITH_MEMORY] = window->size > 0 ? window->comm->rank : nobody,
                             [SIZE] = window->size,
                             [MINUS_SIZE] = -window->size,
                             [UNIT] = window->displacement_unit,
                             [MINUS_UNIT] = -window->displacement_unit};
    TRY(coll_allreduce_int64(least, VALUES, MPI_MIN, window->comm));
    window->uniform = least[SIZE] == -least[MINUS_SIZE] && least[UNIT] == -least[MINUS_UNIT];
    window->first_rank_with_memory = least[WITH_MEMORY] == nobody ? 0 : (int)least[WITH_MEMORY];
    *failed = least[FAILED] == nobody ? -1 : (int)least[FAILED];
    return MPI_SUCCESS;
}

/* A rank that gives up never comes to the calls of its host's ranks, so until those are over, any
 * trouble in the program's communicator ends them. */
static int window_prepare(struct window *window, const struct window_plan *plan, struct comm *comm)
{
    int failed;
    follower_begin(&window->follower, window->comm, comm, FOLLOW_ANY_TROUBLE);
    TRY(window_host_map(&window->host, window->comm, plan, &failed));
    window->follower.manner = FOLLOW_REVOCATION;
    if (failed < 0) {
        window->control = window_host_control(&window->host, comm->rank);
        window->base = (char *)(uintptr_t)window->control->address;
        window->lock_mark = window_lock_mark((int)(window->control - window->host.controls));
    }
    TRY(compare_with_others(window, &failed));
    if (failed >= 0)
        return fail(MPI_ERR_NO_MEM,
                    "rank %d has no memory for its part of the window (see also ulimit -v, "
                    "ulimit -f and vm.max_map_count)",
                    failed);
    return MPI_SUCCESS;
}

/* Other ranks may have got the window, and must neither wait for us nor touch our memory. */
static int window_give_up(struct window *window, int error)
{
    if (error != MPI_ERR_NO_MEM) {
        if (error == MPIX_ERR_PROC_FAILED)
            comm_revoke(window->comm);
        if (window->control)
            leave_withdraw(window);
        int trouble = window_trouble(window);
        error = trouble != MPI_SUCCESS ? trouble : error;
    }
    destroy(window);
    return error;
}

int window_create(const struct window_plan *plan, struct comm *comm, struct window **made)
{
    struct window_host host;
    window_host_find(&host, comm, plan->flavor != FLAVOR_SHARED && !host_memory_wanted());
    if (plan->flavor == FLAVOR_SHARED && host.count < comm->size) {
        window_host_release(&host, comm);
        return fail(MPI_ERR_RMA_SHARED,
                    "the communicator spans several hosts or jobs, which cannot share memory: "
                    "split it with MPI_Comm_split_type and MPI_COMM_TYPE_SHARED");
    }
    struct comm *private;
    int error = derive_private(comm, &private);
    if (error != MPI_SUCCESS) {
        window_host_release(&host, comm);
        return error;
    }
    struct window *window = window_new(plan, private, &host);
    error = window_prepare(window, plan, comm);
    if (error != MPI_SUCCESS)
        return window_give_up(window, error);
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
