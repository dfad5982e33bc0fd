/* Puts, gets, accumulates and atomics, and their request forms. */
#include "rma/access.h"
#include "api/call.h"
#include "api/rma/general.h"
#include "api_calls.h"

/* Mapped bytes of a target that hold a predefined type. */
struct spot {
    char *address;
    int64_t bytes;
    struct datatype *type;
    struct window_control *control;
};

ALWAYS_INLINE bool is_address(const void *buffer)
{
    return buffer && buffer != MPI_IN_PLACE;
}

/* The short path: both sides have the same elements in one run, the target is mapped, and all is in
 * order. If anything is not, the full path finds out what. */
ALWAYS_INLINE bool spot_find(struct local_buffer local, struct window_place place,
                             struct spot *spot)
{
    struct window *window = place.window;
    struct datatype *type = handle_find(HANDLE_DATATYPE, HANDLE_VALUE(place.datatype));
    if (unlikely(local.datatype != place.datatype || local.count != place.count ||
                 (uint64_t)place.count > INT32_MAX || !is_address(local.address) || !type ||
                 !type->predefined || !type->dense))
        return false;
    const struct target *target = window_known_target(window, place.rank);
    int64_t offset, bytes = place.count * type->size;
    if (unlikely(!target || !(target->open || window->epoch == EPOCH_FENCE) ||
                 __builtin_mul_overflow(place.displacement, target->displacement_unit, &offset) ||
                 offset < 0 || offset > target->mapped_bytes - bytes))
        return false;
    *spot = (struct spot){address_add(target->base, offset), bytes, type, target->control};
    return true;
}

#define ORIGIN ((struct local_buffer){origin_addr, origin_count, origin_datatype})
#define RESULT (&(struct local_buffer){result_addr, result_count, result_datatype})
#define PLACE                                                                                      \
    ((struct window_place){window, target_rank, target_disp, target_count, target_datatype})

int api_put(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            MPI_Datatype target_datatype, struct window *window)
{
    struct spot spot;
    if (unlikely(!spot_find(ORIGIN, PLACE, &spot)))
        return general_put(ORIGIN, PLACE, NULL);
    bytes_copy(spot.address, origin_addr, spot.bytes);
    return MPI_SUCCESS;
}

int api_rput(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, struct window *window, MPI_Request *request)
{
    return general_put(ORIGIN, PLACE, request);
}

int api_get(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            MPI_Datatype target_datatype, struct window *window)
{
    struct spot spot;
    if (unlikely(!spot_find(ORIGIN, PLACE, &spot)))
        return general_get(ORIGIN, PLACE, NULL);
    bytes_copy(origin_addr, spot.address, spot.bytes);
    return MPI_SUCCESS;
}

int api_rget(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, struct window *window, MPI_Request *request)
{
    return general_get(ORIGIN, PLACE, request);
}

int api_accumulate(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Op op, struct window *window)
{
    return general_accumulate(ORIGIN, NULL, PLACE, op, NULL);
}

int api_raccumulate(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, MPI_Op op, struct window *window,
                    MPI_Request *request)
{
    return general_accumulate(ORIGIN, NULL, PLACE, op, request);
}

int api_get_accumulate(const void *origin_addr, MPI_Count origin_count,
                       MPI_Datatype origin_datatype, void *result_addr, MPI_Count result_count,
                       MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                       MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                       struct window *window)
{
    return general_accumulate(ORIGIN, RESULT, PLACE, op, NULL);
}

int api_rget_accumulate(const void *origin_addr, MPI_Count origin_count,
                        MPI_Datatype origin_datatype, void *result_addr, MPI_Count result_count,
                        MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                        MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                        struct window *window, MPI_Request *request)
{
    return general_accumulate(ORIGIN, RESULT, PLACE, op, request);
}

int api_fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Op op, struct window *window)
{
    struct window_place place = {window, target_rank, target_disp, 1, datatype};
    const struct op *found = handle_find(HANDLE_OP, HANDLE_VALUE(op));
    struct spot spot;
    if (unlikely(!spot_find((struct local_buffer){origin_addr, 1, datatype}, place, &spot) ||
                 !found || !is_address(result_addr) || spot.bytes == 0))
        return general_fetch_and_op(origin_addr, result_addr, place, op);
    TRY(op_check(found, spot.type, true));
    accumulate_begin(spot.control);
    bytes_copy(result_addr, spot.address, spot.bytes);
    op_combine(found, origin_addr, spot.address, spot.address, 1, spot.type);
    accumulate_end(spot.control);
    return MPI_SUCCESS;
}

int api_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         MPI_Datatype datatype, int target_rank, MPI_Aint target_disp,
                         struct window *window)
{
    return general_compare_and_swap(
        origin_addr, compare_addr, result_addr,
        (struct window_place){window, target_rank, target_disp, 1, datatype});
}
