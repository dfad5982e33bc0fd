#include "rma/access.h"

#include "base/error.h"
#include "rma/checked.h"
#include "rma/direct.h"
#include "rma/origin_queue.h"
#include "transport/host_memory.h"

#include <sched.h>
#include <stdlib.h>

/* An accumulate lets others in after this many bytes, which also stay in the nearest cache between
 * being fetched and being combined. */
enum { ACCUMULATE_STEP = 16 * 1024 };

static void request_blocker(struct request *request, struct blocker *blocker)
{
    int peer = access_request_of(request)->process;
    *blocker = (struct blocker){.cause = CAUSE_IN_FLIGHT, .peer = peer, .tag = ANY};
}

static void request_destroy(struct request *request)
{
    struct access_request *access = access_request_of(request);
    if (unlikely(access->watched))
        checked_release(access->watched);
    errhandler_release(access->window.errhandler);
    free(access);
}

static int request_explain(struct request *request)
{
    return fail(request->error, "the target of this one-sided operation has died or left");
}

struct request *access_request(const struct window *window, int process)
{
    static const struct request_kind kind = {
        .blocker = request_blocker, .destroy = request_destroy, .explain = request_explain};
    struct access_request *made = memory_allocate(sizeof *made);
    request_init(&made->request, &kind);
    request_activate(&made->request);
    made->window = window->target;
    errhandler_retain(made->window.errhandler);
    made->request.target = &made->window;
    made->process = process;
    made->watched = NULL;
    return &made->request;
}

int access_refuse(struct target *target, MPI_Request *handle)
{
    target->window->lost = target->rank;
    if (!handle)
        return window_loss_error(target->window, target->rank);
    struct request *request = access_request(target->window, target->process);
    request->error = loss_class();
    request_complete(request);
    *handle = request_publish(request);
    return MPI_SUCCESS;
}

/* No news of a death gets in while we hold the engine's lock, so the kernel is asked instead.
 * Relaxed: accumulate_try() orders what follows. */
void accumulate_wait(struct window_control *control)
{
    enum { SPINS = 2000, YIELDS_A_CHECK = 16 };
    for (int64_t looks = 0;; looks++) {
        int holder = atomic_load_explicit(&control->accumulator, memory_order_relaxed);
        if (!holder && accumulate_try(control))
            return;
        if (!holder || looks < SPINS)
            continue;
        sched_yield();
        if (settings.fault_tolerance && looks % YIELDS_A_CHECK == 0 &&
            !host_memory_user_lives(holder - 1))
            atomic_compare_exchange_strong(&control->accumulator, &holder, 0);
    }
}

void compare_and_swap(void *value, const void *wanted, const void *expected, void *old,
                      int64_t bytes)
{
    char found[ELEMENT_BYTES];
    memcpy(found, value, (size_t)bytes);
    if (memcmp(found, expected, (size_t)bytes) == 0)
        bytes_copy(value, wanted, bytes);
    bytes_copy(old, found, bytes);
}

static void accumulate_step(const struct rma_access *access, const struct data *remote,
                            int64_t done, int64_t bytes)
{
    static char packed[ACCUMULATE_STEP]; /* guarded by the engine's lock */
    if (access->action == ACTION_GET_ACCUMULATE) {
        if (likely(!access->result.type)) {
            data_pack(remote, done, address_add(access->result.base, done), bytes);
        } else {
            data_pack(remote, done, packed, bytes);
            data_unpack(&access->result, done, packed, bytes);
        }
    }
    if (access->op->code == OP_NO_OP)
        return;
    const char *operand = address_add(access->origin.base, done);
    if (unlikely(access->origin.type)) {
        data_pack(&access->origin, done, packed, bytes);
        operand = packed;
    }
    if (access->op->code == OP_REPLACE)
        data_unpack(remote, done, operand, bytes);
    else
        op_unpack(access->op, access->element, remote, done, operand, bytes);
}

static void accumulate_mapped(struct window_control *control, const struct rma_access *access,
                              const struct data *remote)
{
    int64_t step = remote->bytes;
    if (step > ACCUMULATE_STEP)
        step = ACCUMULATE_STEP - ACCUMULATE_STEP % access->element->size;
    for (int64_t done = 0; done < remote->bytes; done += step) {
        accumulate_begin(control);
        accumulate_step(access, remote, done, MIN(step, remote->bytes - done));
        accumulate_end(control);
    }
}

ALWAYS_INLINE void copy(const struct data *to, const struct data *from, int64_t bytes)
{
    if (likely(!to->type && !from->type))
        bytes_copy(to->base, from->base, bytes);
    else
        data_copy(to, from);
}

ALWAYS_INLINE void access_mapped(struct target *target, const struct rma_access *access)
{
    struct data remote = access->remote;
    remote.base = address_add(target->base, (intptr_t)remote.base);
    if (access->action == ACTION_PUT) {
        copy(&remote, &access->origin, remote.bytes);
    } else if (access->action == ACTION_GET) {
        copy(&access->result, &remote, remote.bytes);
    } else if (access->action == ACTION_COMPARE_AND_SWAP) {
        accumulate_begin(target->control);
        compare_and_swap(remote.base, access->origin.base, access->compare, access->result.base,
                         remote.bytes);
        accumulate_end(target->control);
    } else {
        accumulate_mapped(target->control, access, &remote);
    }
}

void access_perform(struct target *target, const struct rma_access *access, struct request *request)
{
    if (likely(target->mapped)) {
        access_mapped(target, access);
        if (request)
            request_complete(request);
    } else if (!direct_access_start(target, access, request)) {
        origin_queue_access(target, access, request);
    }
}
