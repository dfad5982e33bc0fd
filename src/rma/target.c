#include "rma/target.h"

#include "endpoint/outbox.h"
#include "engine/death.h"
#include "rma/origin_queue.h"

#include <stdlib.h>

struct target *target_new(struct window *window, int rank)
{
    struct window_control *control = window_host_control(&window->host, rank);
    struct target *target = memory_allocate(sizeof *target);
    *target = (struct target){.window = window,
                              .rank = rank,
                              .process = group_process(window->comm->group, rank),
                              .control = control,
                              .lockable = window->lock_mark ? control : NULL};
    target->gone = process_has_died(target->process);
    table_put(&window->targets, (uint64_t)rank, target);
    window->latest = target;
    window->latest_rank = rank;
    if (!control)
        return target;
    target->size = control->size;
    target->displacement_unit = control->displacement_unit;
    target->memory.address = control->address;
    target->measured = target->described = target->exposed = true;
    target->mapped = control == window->control || flavor_allocates(window->flavor);
    if (target->mapped) {
        target->base =
            control == window->control ? window->base : window_host_memory(&window->host, control);
        target->mapped_bytes = unlikely(settings.check || target->gone) ? 0 : target->size;
    }
    return target;
}

void target_free(struct target *target)
{
    if (target->queue)
        origin_queue_release(target->queue);
    free(target);
}

void target_unsettle(struct target *target)
{
    if (!target->unsettled)
        list_append(&target->window->unsettled, &target->unsettled_link);
    target->unsettled = true;
}

void target_lose(struct target *target)
{
    target->gone = target->window->has_lost = true;
    target->mapped_bytes = 0;
}

bool target_is_away(const struct target *target)
{
    const struct endpoint *endpoint = endpoint_find(target->process);
    return target->gone || (endpoint && endpoint_ended(endpoint));
}

bool target_is_lost(struct target *target)
{
    if (!target_is_away(target))
        return false;
    target->window->lost = target->rank;
    return true;
}

static bool is_described(void *target)
{
    return ((struct target *)target)->described || target_is_lost(target);
}

void target_describe(struct target *target)
{
    if (!target->description_asked) {
        target->description_asked = true;
        origin_queue_signal(target, ACTION_DESCRIBE);
    }
    rma_wait(is_described, target, CAUSE_IN_FLIGHT, target->process);
    if (!target->described && !target->measured) /* so that the loss is reported, not a range */
        target->size = INT64_MAX;
}

void target_measure_slowly(struct target *target)
{
    const struct window *window = target->window;
    if (!window->uniform) {
        target_describe(target);
        return;
    }
    target->size = window->size;
    target->displacement_unit = window->displacement_unit;
    target->measured = true;
}

/* The first network that can is asked to open our memory. Ranks on any other use frames. */
static bool expose(struct window *window, const struct transport *transport)
{
    if (!window->exposure.transport && transport->expose_window && window->size > 0) {
        window->exposure.transport = transport;
        window->exposure.open = transport->expose_window(
            window->base, (size_t)window->size, &window->exposure.memory, &window->exposure.token);
    }
    return window->exposure.open && window->exposure.transport == transport;
}

bool target_serve_description(struct target *sender)
{
    if (sender->was_told)
        return false;
    sender->was_told = true;
    struct window *window = sender->window;
    struct endpoint *to = endpoint_of(sender->process);
    struct window_description description = {.kind = FRAME_DESCRIPTION,
                                             .exposed = expose(window, to->transport),
                                             .window = window_id(window),
                                             .size = window->size,
                                             .displacement_unit = window->displacement_unit};
    description.memory = window->exposure.memory;
    frame_send(to, &description, sizeof description, NULL, 0);
    return true;
}

void target_take_description(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct window_description *description = frame;
    struct target *target = wire_sender(from, wire_window(from, description->window));
    if (!target)
        return;
    if (!target->description_asked || target->described)
        frame_refuse(from, "the description of a window that was not asked for");
    target->size = description->size;
    target->displacement_unit = description->displacement_unit;
    target->exposed = description->exposed;
    target->memory = description->memory;
    target->measured = target->described = true;
}
