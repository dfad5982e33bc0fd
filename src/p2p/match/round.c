#include "p2p/match/round.h"

#include "base/clock.h"
#include "base/settings.h"

/* Without helper threads, a rank that stays outside MPI can hold up the barrier's end. */
#define LONGEST_HIDING SECOND

/* Bounds the hiding for a program that probes without ever testing its barrier. */
enum { LOOKS_AFTER_BARRIER = 2 };

void context_note_barrier(struct context *context, uint32_t request)
{
    struct context_extras *extras = context_extras(context);
    extras->barrier = request;
    extras->barriers_started++;
    extras->looks_after_barrier = 0;
    extras->hiding_since = 0;
}

/* The latest barrier, unless the program has been told of its end, which frees the handle.
 * In MPICH's ABI a handle's value soon comes round again, for a send or a receive too. */
static const struct request *barrier_unseen(struct context_extras *extras)
{
    const struct request *barrier = handle_find(HANDLE_REQUEST, extras->barrier);
    if (barrier && barrier->kind->must_be_waited_for)
        return barrier;
    extras->barrier = 0;
    return NULL;
}

uint16_t round_of(const struct context *context)
{
    struct context_extras *extras = context->extras;
    return extras ? (uint16_t)(extras->barriers_started - (barrier_unseen(extras) != NULL)) : 0;
}

bool round_is_ahead(struct context *context, uint16_t round)
{
    struct context_extras *extras = context->extras;
    const struct request *barrier = extras ? barrier_unseen(extras) : NULL;
    if (!barrier || round != extras->barriers_started ||
        extras->looks_after_barrier == LOOKS_AFTER_BARRIER)
        return false;
    extras->looks_after_barrier += barrier->done;
    if (barrier->done || settings.progress != PROGRESS_WAIT)
        return true;
    int64_t now = clock_now();
    if (!extras->hiding_since)
        extras->hiding_since = now;
    return now - extras->hiding_since < LONGEST_HIDING;
}
