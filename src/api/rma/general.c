#include "api/rma/general.h"

#include "api/arguments.h"
#include "rma/access.h"
#include "rma/checked.h"
#include "rma/epoch.h"

struct argument_names {
    const char *address, *count, *datatype;
};
static const struct argument_names origin_names = {"origin_addr", "origin_count",
                                                   "origin_datatype"};
static const struct argument_names result_names = {"result_addr", "result_count",
                                                   "result_datatype"};

ALWAYS_INLINE int local_argument(struct local_buffer buffer, const struct argument_names *names,
                                 struct datatype **type, struct data *data)
{
    TRY(count_argument(buffer.count, names->count));
    TRY(datatype_argument(buffer.datatype, names->datatype, type));
    if (unlikely(!buffer.address || buffer.address == MPI_IN_PLACE || !(*type)->predefined ||
                 buffer.count > INT32_MAX))
        TRY(buffer_argument(buffer.address, buffer.count, *type, names->address));
    *data = data_of(buffer.address, buffer.count, *type);
    return MPI_SUCCESS;
}

/* Also gives the packed size of the place, in `access->remote.bytes`. */
ALWAYS_INLINE int place_argument(struct window_place place, struct datatype **type,
                                 struct rma_access *access)
{
    TRY(count_argument(place.count, "target_count"));
    TRY(datatype_argument(place.datatype, "target_datatype", type));
    if (unlikely(__builtin_mul_overflow(place.count, (*type)->size, &access->remote.bytes)))
        return fail(MPI_ERR_COUNT, "target_count is %lld, and so many elements overflow",
                    (long long)place.count);
    if (place.rank != MPI_PROC_NULL)
        TRY(rank_argument(place.rank, place.window->comm, "target_rank"));
    if (unlikely(place.displacement < 0))
        return fail(MPI_ERR_DISP, "target_disp is %lld, but must not be negative",
                    (long long)place.displacement);
    return MPI_SUCCESS;
}

ALWAYS_INLINE int require_fit(int64_t bytes, const char *source, int64_t room,
                              const char *destination)
{
    if (unlikely(bytes > room))
        return fail(MPI_ERR_TRUNCATE, "the %s has %lld bytes, but the %s holds %lld", source,
                    (long long)bytes, destination, (long long)room);
    return MPI_SUCCESS;
}

struct coverage {
    const struct window *window;
    bool whole;
};

static void check_run(void *argument, char *address, int64_t bytes)
{
    struct coverage *coverage = argument;
    coverage->whole &= window_covers(coverage->window, (intptr_t)address, bytes);
}

static int require_attached(const struct window *window, const struct data *remote)
{
    struct coverage coverage = {window, true};
    data_each_run(remote, 0, remote->bytes, check_run, &coverage);
    if (!coverage.whole)
        return fail(MPI_ERR_RMA_RANGE, "the target names memory that this rank has not attached");
    return MPI_SUCCESS;
}

/* Turns the displacement into `remote`, keeping its bytes, unless that leaves the window. */
ALWAYS_INLINE int locate(struct window_place place, struct target *target, struct datatype *type,
                         struct data *remote)
{
    int64_t offset, low = 0, high = place.count * type->size, bytes = remote->bytes;
    target_measure(target);
    if (unlikely((!(type->predefined && type->dense) &&
                  !datatype_span(type, place.count, &low, &high)) ||
                 __builtin_mul_overflow(place.displacement, target->displacement_unit, &offset) ||
                 __builtin_add_overflow(low, offset, &low) ||
                 __builtin_add_overflow(high, offset, &high)))
        return fail(MPI_ERR_RMA_RANGE, "target_disp is %lld, and the target's addresses overflow",
                    (long long)place.displacement);
    *remote = data_of(address_add(NULL, offset), place.count, type);
    remote->bytes = bytes;
    if (unlikely(place.window->flavor == FLAVOR_DYNAMIC))
        return target->mapped ? require_attached(place.window, remote) : MPI_SUCCESS;
    if (unlikely(low < 0 || high > target->size))
        return fail(MPI_ERR_RMA_RANGE,
                    "target_disp is %lld, so the target is bytes %lld to %lld, but rank %d's "
                    "window has %lld bytes",
                    (long long)place.displacement, (long long)low, (long long)high - 1, place.rank,
                    (long long)target->size);
    return MPI_SUCCESS;
}

/* `handle` is NULL unless the call returns a request. */
ALWAYS_INLINE int start(struct window_place place, struct datatype *type, struct rma_access *access,
                        MPI_Request *handle)
{
    struct target *target = NULL;
    if (likely(place.rank != MPI_PROC_NULL)) {
        target = window_target(place.window, place.rank);
        if (likely(access->remote.bytes > 0 && !target->gone))
            TRY(locate(place, target, type, &access->remote));
        if (likely(!target->gone))
            TRY(epoch_admit(place.window, target));
        if (unlikely(target->gone)) /* perhaps since one of those two waited for it */
            return access_refuse(target, handle);
    }
    struct request *request =
        handle ? access_request(place.window, target ? target->process : ANY) : NULL;
    if (likely(target && access->remote.bytes > 0))
        (unlikely(settings.check) ? checked_access : access_perform)(target, access, request);
    else if (request)
        request_complete(request);
    if (request)
        *handle = request_publish(request);
    return MPI_SUCCESS;
}

OUT_OF_LINE int general_put(struct local_buffer origin, struct window_place place,
                            MPI_Request *request)
{
    struct rma_access access = {.action = ACTION_PUT};
    struct datatype *origin_type, *target_type;
    TRY(local_argument(origin, &origin_names, &origin_type, &access.origin));
    TRY(place_argument(place, &target_type, &access));
    if (place.rank != MPI_PROC_NULL)
        TRY(require_fit(access.origin.bytes, "origin", access.remote.bytes, "target"));
    access.remote.bytes = access.origin.bytes;
    return start(place, target_type, &access, request);
}

OUT_OF_LINE int general_get(struct local_buffer origin, struct window_place place,
                            MPI_Request *request)
{
    struct rma_access access = {.action = ACTION_GET};
    struct datatype *origin_type, *target_type;
    TRY(local_argument(origin, &origin_names, &origin_type, &access.result));
    TRY(place_argument(place, &target_type, &access));
    if (place.rank != MPI_PROC_NULL)
        TRY(require_fit(access.remote.bytes, "target", access.result.bytes, "origin"));
    return start(place, target_type, &access, request);
}

ALWAYS_INLINE int require_element(struct datatype *type, const char *name,
                                  const struct rma_access *access)
{
    if (likely(datatype_element(type) == access->element) || type->size == 0 ||
        access->remote.bytes == 0)
        return MPI_SUCCESS;
    return fail(MPI_ERR_TYPE, "%s must be made of %s only, as target_datatype is", name,
                datatype_describe(access->element));
}

ALWAYS_INLINE int op_argument(MPI_Op handle, struct datatype *target_type,
                              struct rma_access *access)
{
    struct op *op;
    TRY(HANDLE_ARGUMENT(HANDLE_OP, handle, "op", &op));
    access->op = op;
    access->element = datatype_element(target_type);
    if (unlikely(target_type->size == 0))
        return MPI_SUCCESS;
    if (unlikely(!access->element))
        return fail(MPI_ERR_TYPE, "target_datatype must be made of one predefined type only");
    return op_check(op, access->element, true);
}

/* The end of a target that is longer than the origin is fetched and left as it is. */
static COLD int fetch_whole_target(struct window_place place, struct datatype *type,
                                   struct rma_access access)
{
    access.op = op_of_code(OP_NO_OP);
    return start(place, type, &access, NULL);
}

OUT_OF_LINE int general_accumulate(struct local_buffer origin, const struct local_buffer *result,
                                   struct window_place place, MPI_Op op, MPI_Request *request)
{
    struct rma_access access = {.action = result ? ACTION_GET_ACCUMULATE : ACTION_ACCUMULATE};
    struct datatype *type, *target_type;
    TRY(place_argument(place, &target_type, &access));
    TRY(op_argument(op, target_type, &access));
    if (result) {
        TRY(local_argument(*result, &result_names, &type, &access.result));
        TRY(require_element(type, result_names.datatype, &access));
        if (place.rank != MPI_PROC_NULL)
            TRY(require_fit(access.remote.bytes, "target", access.result.bytes, "result"));
    }
    if (access.op->code != OP_NO_OP) {
        TRY(local_argument(origin, &origin_names, &type, &access.origin));
        TRY(require_element(type, origin_names.datatype, &access));
        if (place.rank != MPI_PROC_NULL)
            TRY(require_fit(access.origin.bytes, "origin", access.remote.bytes, "target"));
        if (result && unlikely(access.origin.bytes < access.remote.bytes)) {
            TRY(fetch_whole_target(place, target_type, access));
            if (access.origin.bytes == 0)
                access.op = op_of_code(OP_NO_OP);
        }
        if (access.op->code != OP_NO_OP)
            access.remote.bytes = access.origin.bytes;
    }
    return start(place, target_type, &access, request);
}

static int require_predefined(MPI_Datatype handle, struct datatype **type)
{
    TRY(datatype_argument(handle, "datatype", type));
    if (unlikely(!(*type)->predefined))
        return fail(MPI_ERR_TYPE, "datatype is derived, but must be predefined");
    return MPI_SUCCESS;
}

OUT_OF_LINE int general_fetch_and_op(const void *origin, void *result, struct window_place place,
                                     MPI_Op op)
{
    struct datatype *type;
    TRY(require_predefined(place.datatype, &type));
    return general_accumulate((struct local_buffer){origin, 1, place.datatype},
                              &(struct local_buffer){result, 1, place.datatype}, place, op, NULL);
}

int general_compare_and_swap(const void *origin, const void *compare, void *result,
                             struct window_place place)
{
    struct datatype *type;
    TRY(require_predefined(place.datatype, &type));
    /* Between them, these two operations are defined for just the types that may be compared. */
    if (op_check(op_of_code(OP_BXOR), type, true) != MPI_SUCCESS &&
        op_check(op_of_code(OP_LXOR), type, true) != MPI_SUCCESS)
        return fail(MPI_ERR_TYPE, "datatype is %s, but must be an integer, logical or byte type",
                    datatype_describe(type));
    if (place.rank != MPI_PROC_NULL) {
        TRY(buffer_argument(origin, 1, type, "origin_addr"));
        TRY(buffer_argument(compare, 1, type, "compare_addr"));
        TRY(buffer_argument(result, 1, type, "result_addr"));
    }
    struct rma_access access = {.action = ACTION_COMPARE_AND_SWAP,
                                .origin = data_of_bytes(origin, type->size),
                                .result = data_of_bytes(result, type->size),
                                .compare = compare};
    TRY(place_argument(place, &type, &access));
    return start(place, type, &access, NULL);
}
