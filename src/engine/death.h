/* The processes that are known to have died. Only WEIR_FAULT_TOLERANCE lets there be any.
 *
 * Invariant: a process is noted here only once it is certain to do nothing more. One that is merely
 * suspected is first killed, or shut out by its launcher. Agreement relies on that, and on every
 * death being noted in the end by all who share a communicator with the dead. */
#pragma once

#include "base/list.h"
#include "endpoint/endpoint.h"
#include "engine/engine.h"

extern struct deaths {
    struct table noted; /* and not yet acted on */
    struct task task;
} deaths;

/* Call it with the lock held, from any thread or handler, and any number of times. A task then
 * takes in the frames that have come from the process, and ends its endpoint as ENDPOINT_FAILED.
 * The watchers of endpoints hear of it even if the two have never talked. */
void death_note(int process);

/* True from the moment that those watchers are told. */
static inline bool process_has_died(int process)
{
    const struct endpoint *endpoint = unlikely(endpoints.failed) ? endpoint_find(process) : NULL;
    return endpoint && endpoint->state == ENDPOINT_FAILED;
}
