#include "rma/direct.h"

#include "base/settings.h"
#include "engine/source.h"
#include "rma/leave.h"

#include <stdlib.h>

enum {
    DIRECT_LEAST = 4096,  /* from this size on, one direct access beats two copies in frames */
    SMALL_COPIES = 16,    /* so many cost about as much as waking the helper of a busy target */
    IN_FLIGHT_MOST = 256, /* at one target; a program that starts more waits */
};

struct direct_access {
    struct completion completion;
    struct link link;
    struct target *target;
    struct request *request;
    uint64_t number;
};

static struct progress_source source = {.name = "a put or get"};

static void on_completion(struct completion *completion)
{
    struct direct_access *direct = CONTAINER_OF(completion, struct direct_access, completion);
    list_remove(&direct->target->in_flight, &direct->link);
    direct->target->direct_finished++;
    if (completion->failed)
        direct->target->window->lost = direct->target->rank;
    if (unlikely(completion->failed && settings.fault_tolerance))
        target_lose(direct->target);
    if (unlikely(direct->target->awaits_stop))
        leave_confirm_stop(direct->target);
    if (direct->request) {
        direct->request->error = completion->failed ? loss_class() : MPI_SUCCESS;
        request_complete(direct->request);
    }
    free(direct);
    source_end(&source);
    engine_operation_end();
}

/* Small operations are cheaper as frames, unless the target would have to be woken for them. In an
 * active epoch it will soon come to close that, and take the frames then. */
static bool small_one_pays(struct target *target, struct endpoint *peer)
{
    if (target->window->epoch < EPOCH_LOCK || target->small_copies == SMALL_COPIES ||
        (peer->presence && presence_attentive(peer->presence)))
        return false;
    target->small_copies++;
    return true;
}

/* A dynamic window stays out, because only its owner knows what is attached. */
static bool is_reachable(struct target *target, const struct endpoint *peer)
{
    if (target->window->flavor == FLAVOR_DYNAMIC || !peer->transport->write)
        return false;
    if (!target->described && peer->transport->expose_window)
        target_describe(target);
    return target->exposed;
}

static bool has_room(void *argument)
{
    const struct target *target = argument;
    return target->direct_started - target->direct_finished < IN_FLIGHT_MOST;
}

bool direct_access_start(struct target *target, const struct rma_access *access,
                         struct request *request)
{
    const struct data *local = access->action == ACTION_PUT ? &access->origin : &access->result;
    if (access->action > ACTION_GET || local->type || access->remote.type ||
        settings.bulk == BULK_PIPELINED)
        return false;
    struct endpoint *peer = endpoint_of(target->process);
    size_t offset = (uintptr_t)access->remote.base, bytes = (size_t)access->remote.bytes;
    if ((bytes < DIRECT_LEAST && !small_one_pays(target, peer)) || !is_reachable(target, peer))
        return false;
    rma_wait(has_room, target, CAUSE_TRANSPORT_FULL, target->process);
    if (unlikely(target->gone)) /* we may have promised meanwhile to keep off its memory */
        return false;

    struct direct_access *direct = memory_allocate(sizeof *direct);
    *direct = (struct direct_access){
        .completion.done = on_completion, .target = target, .request = request};
    enum transport_result result =
        access->action == ACTION_PUT
            ? peer->transport->write(peer, &target->memory, offset, local->base, bytes,
                                     &direct->completion)
            : peer->transport->read(peer, local->base, &target->memory, offset, bytes,
                                    &direct->completion);
    if (result != TRANSPORT_DONE && result != TRANSPORT_PENDING) {
        free(direct);
        return false;
    }
    direct->number = target->direct_started++;
    list_append(&target->in_flight, &direct->link);
    target_unsettle(target);
    source_begin(&source);
    engine_operation_begin();
    if (result == TRANSPORT_DONE)
        on_completion(&direct->completion);
    return true;
}

struct direct_goal {
    const struct target *target;
    uint64_t started; /* other threads may start more meanwhile */
};

static bool goal_reached(void *argument)
{
    const struct direct_goal *goal = argument;
    struct link *oldest = goal->target->in_flight.first;
    return !oldest || CONTAINER_OF(oldest, struct direct_access, link)->number >= goal->started;
}

void direct_access_flush(struct target *target)
{
    struct direct_goal goal = {target, target->direct_started};
    rma_wait(goal_reached, &goal, CAUSE_IN_FLIGHT, target->process);
}
