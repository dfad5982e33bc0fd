/* Puts, gets and accumulates: by loads and stores, by direct access, or in frames. */
#pragma once

#include "boot/boot.h"
#include "datatype/op.h"
#include "rma/wire.h"

/* Only the fields that the action needs are set. */
struct rma_access {
    enum action action;
    struct data remote; /* its base is an offset in the window, and its bytes are those to move */
    struct data origin, result;
    const void *compare;
    const struct op *op;
    struct datatype *element;
};

static inline bool access_sends_data(enum action action, const struct op *op)
{
    return action == ACTION_PUT || action == ACTION_COMPARE_AND_SWAP || action == ACTION_NOTE ||
           (action != ACTION_GET && action < ACTION_FLUSH && op->code != OP_NO_OP);
}

/* The epoch is open and the bytes lie within the target's window, as far as we can tell. `request`
 * may be NULL; it is active, and completes when our buffers are done with. */
void access_perform(struct target *target, const struct rma_access *access,
                    struct request *request);

/* Instead of it, for a target that is gone. The error goes to `*handle`, if that is given. */
COLD int access_refuse(struct target *target, MPI_Request *handle);

struct watched_buffers;

struct access_request {
    struct request request;
    struct error_target window; /* a copy, since the request may outlive it */
    int process;
    struct watched_buffers *watched; /* by WEIR_CHECK, or NULL */
};

static inline struct access_request *access_request_of(struct request *request)
{
    return CONTAINER_OF(request, struct access_request, request);
}

/* A new active request for access_perform(). */
struct request *access_request(const struct window *window, int process);

static inline bool accumulate_try(struct window_control *control)
{
    int nobody = 0;
    /* Acquire: pairs with the release in accumulate_end(). */
    return atomic_compare_exchange_strong_explicit(&control->accumulator, &nobody, job.rank + 1,
                                                   memory_order_acquire, memory_order_relaxed);
}

void accumulate_wait(struct window_control *control);

/* Every accumulate runs between these two, at the origin or at the target. The holder never waits
 * for anything, so spinning is safe even with the engine's lock held. */
static inline void accumulate_begin(struct window_control *control)
{
    if (unlikely(!accumulate_try(control)))
        accumulate_wait(control);
}

static inline void accumulate_end(struct window_control *control)
{
    atomic_store_explicit(&control->accumulator, 0, memory_order_release);
}

/* Between accumulate_begin() and accumulate_end(). `old` may be either operand. */
void compare_and_swap(void *value, const void *wanted, const void *expected, void *old,
                      int64_t bytes);

enum { ELEMENT_BYTES = 64 }; /* room for any predefined type */
