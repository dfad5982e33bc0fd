#include "p2p/bulk/choice.h"

#include "base/clock.h"
#include "boot/boot.h"

enum {
    SMALLEST_CLASS = 12, /* a class holds the sizes above a power of two, up to the next */
    CLASSES = 15,
    SENDS_AFTER_ABSENCE = 32,
};

struct copy_paths {
    int eager_framed; /* how many more eager sends go as frames, whatever the timings say */
    struct copy_policy classes[CLASSES];
};

static struct copy_paths *paths_of(struct flow *flow)
{
    if (!flow->copy_paths)
        flow->copy_paths = memory_zeroed(1, sizeof *flow->copy_paths);
    return flow->copy_paths;
}

static struct copy_policy *policy_for(struct copy_paths *paths, int64_t bytes)
{
    int class = 63 - __builtin_clzll((uint64_t)bytes - 1) - SMALLEST_CLASS;
    return &paths->classes[MIN(class, CLASSES - 1)];
}

static enum copy_path path_by_timing(struct send *send)
{
    struct copy_paths *paths = paths_of(send->to->flow);
    if (send->paid && paths->eager_framed) {
        paths->eager_framed--;
        return PATH_PIPELINED;
    }
    unsigned direct = 1U << PATH_SHARED | 1U << PATH_READ;
    unsigned allowed = settings.bulk == BULK_DIRECT ? direct : direct | 1U << PATH_PIPELINED;
    bool pipelined_first = send->paid && settings.bulk != BULK_DIRECT;
    send->timing = policy_for(paths, send->data.bytes);
    /* Relaxed: only threads that hold the lock write it. */
    return copy_policy_begin(
        send->timing, allowed, pipelined_first ? PATH_PIPELINED : PATH_SHARED, send->data.bytes,
        atomic_load_explicit(&engine.rounds, memory_order_relaxed), clock_now());
}

enum copy_path copy_path_choose(struct send *send)
{
    const struct transport *transport = send->to->transport;
    if (send->data.type || !transport->expose || send->data.bytes <= (1 << SMALLEST_CLASS) ||
        send->data.bytes < transport->expose_least)
        return PATH_PIPELINED;
    if (!transport->shares_memory)
        return send->paid ? PATH_PIPELINED : PATH_READ;
    /* An eager send must not depend on a receiver that may be a long time coming. */
    if (settings.bulk == BULK_PIPELINED || (send->paid && settings.progress != PROGRESS_AUTO))
        return PATH_PIPELINED;
    if (job.oversubscribed) /* timings would measure the scheduler */
        return send->paid && settings.bulk != BULK_DIRECT ? PATH_PIPELINED : PATH_SHARED;
    return path_by_timing(send);
}

void copy_path_end(struct send *send)
{
    if (send->timing)
        copy_policy_end(send->timing, clock_now());
    send->timing = NULL;
}

void copy_path_note_absence(struct flow *flow)
{
    if (settings.bulk == BULK_AUTO)
        paths_of(flow)->eager_framed = SENDS_AFTER_ABSENCE;
}

void copy_path_note_invitation(struct flow *flow, int64_t bytes)
{
    if (flow->copy_paths && bytes > 1 << SMALLEST_CLASS)
        copy_policy_accept(policy_for(flow->copy_paths, bytes));
}
