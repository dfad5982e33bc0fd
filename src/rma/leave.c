#include "rma/leave.h"

#include "endpoint/outbox.h"
#include "engine/death.h"
#include "rma/epoch.h"
#include "rma/wire.h"

enum leave_step {
    /* These two want an answer. */
    LEAVE_ASK,       /* say when you are in MPI_Win_free, and when you have left */
    LEAVE_WITHDRAWN, /* keep off my memory */
    LEAVE_FREEING,
    LEAVE_STOPPED,
    LEAVE_GONE,
};

struct leave_frame {
    uint8_t kind, step, unused[6];
    uint64_t window;
};

static void step_send(struct endpoint *to, uint64_t window, enum leave_step step)
{
    struct leave_frame frame = {.kind = FRAME_LEAVE, .step = (uint8_t)step, .window = window};
    frame_send(to, &frame, sizeof frame, NULL, 0);
}

static void tell(const struct target *target, enum leave_step step)
{
    step_send(endpoint_of(target->process), window_id(target->window), step);
}

static void tell_the_curious(struct window *window, enum leave_step step)
{
    if (!settings.fault_tolerance)
        return;
    TABLE_EACH (entry, &window->targets)
        if (((struct target *)entry->value)->curious)
            tell(entry->value, step);
}

void leave_tell_gone(struct endpoint *to, uint64_t window)
{
    step_send(to, window, LEAVE_GONE);
}

void leave_confirm_stop(struct target *target)
{
    target->awaits_stop = !list_empty(&target->in_flight);
    if (!target->awaits_stop)
        tell(target, LEAVE_STOPPED);
}

static void step_take(struct target *sender, enum leave_step step)
{
    sender->curious |= step == LEAVE_ASK;
    sender->freeing |= step == LEAVE_FREEING;
    sender->stopped |= step != LEAVE_ASK && step != LEAVE_FREEING;
    if (step == LEAVE_WITHDRAWN || step == LEAVE_GONE) {
        target_lose(sender);
        epoch_excuse(sender);
    }
    if (step == LEAVE_ASK && sender->window->phase == WINDOW_FREEING)
        tell(sender, LEAVE_FREEING);
    if (step == LEAVE_WITHDRAWN)
        leave_confirm_stop(sender);
}

static void on_step(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct leave_frame *heard = frame;
    struct window *window = table_get(&windows, heard->window);
    if (heard->step > LEAVE_GONE)
        frame_refuse(from, "an unknown step of leaving a window");
    if (window && window->control)
        step_take(wire_sender(from, window), heard->step);
    if (heard->step <= LEAVE_WITHDRAWN &&
        (!window || !window->control || window->phase == WINDOW_WITHDRAWN))
        leave_tell_gone(from, heard->window);
}

void leave_start(void)
{
    frame_register(FRAME_LEAVE, sizeof(struct leave_frame), on_step);
}

void leave_begin(struct window *window)
{
    window->phase = WINDOW_FREEING;
    tell_the_curious(window, LEAVE_FREEING);
}

void leave_quietly(struct window *window)
{
    tell_the_curious(window, LEAVE_GONE);
}

static bool has_left(void *argument)
{
    const struct target *target = argument;
    return target_is_away(target) || window_is_revoked(target->window);
}

static bool is_freeing(void *target)
{
    return ((struct target *)target)->freeing || has_left(target);
}

static void wait_for_higher_ranks(struct window *window)
{
    for (int rank = window->comm->rank + 1; rank < window->comm->size; rank++)
        tell(window_target(window, rank), LEAVE_ASK);
    for (int rank = window->comm->rank + 1; rank < window->comm->size; rank++) {
        struct target *target = window_target(window, rank);
        rma_wait(is_freeing, target, CAUSE_STRAGGLER, target->process);
    }
}

void leave_meet_survivors(struct window *window)
{
    for (int rank = 0; rank < window->comm->rank; rank++) {
        struct target *lowest = window_target(window, rank);
        tell(lowest, LEAVE_ASK);
        rma_wait(has_left, lowest, CAUSE_STRAGGLER, lowest->process);
        if (!process_has_died(lowest->process))
            return;
    }
    if (!window_is_revoked(window))
        wait_for_higher_ranks(window);
}

/* Memory that the window allocated on a host lasts until the last rank there has released it. */
static bool may_reach_us(const struct target *origin)
{
    const struct window *window = origin->window;
    return (origin->control && window->flavor == FLAVOR_CREATED) ||
           (origin->was_told && window->exposure.open);
}

static bool all_stopped(void *argument)
{
    const struct window *window = argument;
    TABLE_EACH (entry, &window->targets) {
        const struct target *origin = entry->value;
        if (origin->control != window->control && may_reach_us(origin) && !origin->stopped &&
            !endpoint_ended(endpoint_of(origin->process)))
            return false;
    }
    return true;
}

void leave_withdraw(struct window *window)
{
    window->phase = WINDOW_WITHDRAWN;
    for (int i = 0; i < window->host.count; i++)
        window_target(window, window->host.ranks[i]);
    TABLE_EACH (entry, &window->targets)
        if (((struct target *)entry->value)->control != window->control)
            tell(entry->value, LEAVE_WITHDRAWN);
    rma_wait(all_stopped, window, CAUSE_IN_FLIGHT, ANY);
}
