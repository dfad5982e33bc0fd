/* Making, freeing and asking about windows. */
#include "rma/window.h"
#include "api/call.h"
#include "api_calls.h"
#include "comm/attribute.h"
#include "comm/info.h"
#include "comm/name.h"
#include "rma/epoch.h"

static int size_argument(int64_t size)
{
    if (size < 0)
        return fail(MPI_ERR_SIZE, "size is %lld, but must not be negative", (long long)size);
    return MPI_SUCCESS;
}

static int memory_argument(const void *base, int64_t size)
{
    TRY(size_argument(size));
    if (!base && size > 0)
        return fail(MPI_ERR_BASE, "base is a null pointer, but size is %lld", (long long)size);
    return MPI_SUCCESS;
}

/* `baseptr` is NULL unless the window allocates. */
static int make_window(struct window_plan plan, MPI_Info info_handle, struct comm *comm,
                       void *baseptr, MPI_Win *win)
{
    struct info *info;
    struct window *window;
    *win = MPI_WIN_NULL;
    if (comm->inter)
        return fail(MPI_ERR_COMM, "comm is an intercommunicator, but a window needs one group");
    TRY(size_argument(plan.size));
    if (plan.displacement_unit <= 0)
        return fail(MPI_ERR_DISP, "disp_unit is %lld, but must be positive",
                    (long long)plan.displacement_unit);
    TRY(info_argument(info_handle, &info));
    plan.info = info;
    TRY(window_create(&plan, comm, &window));
    if (baseptr)
        memcpy(baseptr, &window->base, sizeof window->base);
    *win = HANDLE_AS(MPI_Win, window->target.handle);
    return MPI_SUCCESS;
}

int api_win_create(void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, struct comm *comm,
                   MPI_Win *win)
{
    /* Programs open all of their memory with MPI_BOTTOM, which is a null pointer too. */
    return make_window((struct window_plan){FLAVOR_CREATED, base, size, disp_unit, NULL}, info,
                       comm, NULL, win);
}

int api_win_allocate(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, struct comm *comm,
                     void *baseptr, MPI_Win *win)
{
    TRY(pointer_argument(baseptr, "baseptr"));
    return make_window((struct window_plan){FLAVOR_ALLOCATED, NULL, size, disp_unit, NULL}, info,
                       comm, baseptr, win);
}

int api_win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, struct comm *comm,
                            void *baseptr, MPI_Win *win)
{
    TRY(pointer_argument(baseptr, "baseptr"));
    return make_window((struct window_plan){FLAVOR_SHARED, NULL, size, disp_unit, NULL}, info, comm,
                       baseptr, win);
}

int api_win_create_dynamic(MPI_Info info, struct comm *comm, MPI_Win *win)
{
    return make_window((struct window_plan){FLAVOR_DYNAMIC, NULL, 0, 1, NULL}, info, comm, NULL,
                       win);
}

int api_win_free(MPI_Win *win)
{
    struct window *window;
    TRY(HANDLE_ARGUMENT(HANDLE_WIN, *win, "win", &window));
    struct attribute_owner owner = {HANDLE_WIN, window->target.handle, &window->attributes};
    if (window_trouble(window) != MPI_SUCCESS)
        epoch_abandon(window);
    TRY(call_blame(&window->target, epoch_require_closed(window)));
    TRY(call_blame(&window->target, attributes_delete_all(owner)));
    struct error_target target = window->target;
    errhandler_retain(target.errhandler);
    int error = window_free(window);
    *win = MPI_WIN_NULL;
    error = call_blame(&target, error);
    errhandler_release(target.errhandler);
    return error;
}

static int require_dynamic(const struct window *window)
{
    if (window->flavor != FLAVOR_DYNAMIC)
        return fail(MPI_ERR_RMA_FLAVOR, "the window was not made by MPI_Win_create_dynamic");
    return MPI_SUCCESS;
}

int api_win_attach(struct window *window, void *base, MPI_Aint size)
{
    TRY(require_dynamic(window));
    TRY(memory_argument(base, size));
    struct region region = {(uintptr_t)base, (uintptr_t)base + (uintptr_t)size};
    if (!regions_add(&window->attached, region))
        return fail(MPI_ERR_RMA_ATTACH, "the %lld bytes at %p overlap memory that is attached",
                    (long long)size, base);
    return MPI_SUCCESS;
}

int api_win_detach(struct window *window, const void *base)
{
    TRY(require_dynamic(window));
    if (!regions_remove(&window->attached, (uintptr_t)base))
        return fail(MPI_ERR_BASE, "base is %p, but no attached memory begins there", base);
    return MPI_SUCCESS;
}

int api_win_shared_query(struct window *window, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                         void *baseptr)
{
    if (window->flavor == FLAVOR_DYNAMIC)
        return fail(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    if (rank == MPI_PROC_NULL)
        rank = window->first_rank_with_memory;
    TRY(rank_argument(rank, window->comm, "rank"));
    TRY(pointer_argument(baseptr, "baseptr"));
    struct target *target = window_target(window, rank);
    target_measure(target);
    *size = target->mapped ? target->size : 0;
    *disp_unit = target->displacement_unit;
    memcpy(baseptr, &target->base, sizeof target->base);
    return MPI_SUCCESS;
}

int api_win_get_group(struct window *window, MPI_Group *group)
{
    *group = group_publish(window->comm->group);
    return MPI_SUCCESS;
}

int api_win_set_info(struct window *window, MPI_Info info)
{
    struct info *given;
    TRY(info_argument(info, &given));
    info_update_known(window->hints, given);
    return MPI_SUCCESS;
}

int api_win_get_info(struct window *window, MPI_Info *info_used)
{
    *info_used = info_publish(info_copy(window->hints));
    return MPI_SUCCESS;
}

int api_win_set_name(struct window *window, const char *win_name)
{
    return name_set(window->name, win_name);
}

int api_win_get_name(MPI_Win win, char *win_name, int *resultlen)
{
    struct window *window = NULL;
    if (win != MPI_WIN_NULL)
        TRY(HANDLE_ARGUMENT(HANDLE_WIN, win, "win", &window));
    return text_return(window ? window->name : "MPI_WIN_NULL", win_name, MPI_MAX_OBJECT_NAME,
                       resultlen);
}
