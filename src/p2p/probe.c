#include "p2p/probe.h"

#include "base/clock.h"
#include "p2p/ask.h"
#include "p2p/receive.h"

#include <stdlib.h>

enum { PROBES_KEPT = 64 };

/* A full table gives up a pattern only after this long. Were it to make room for every new
 * one, a program that cycles through more patterns than fit would never see an answer. */
#define KEPT_IF_UNANSWERED (2 * MILLISECOND)
#define KEPT_IF_FOUND SECOND

struct probes {
    int count;
    struct probe each[PROBES_KEPT];
};

#define PROBES_EACH(name, context)                                                                 \
    for (struct probe * (name) = (context)->probes ? (context)->probes->each : NULL;               \
         (name) && (name) < (context)->probes->each + (context)->probes->count; (name)++)

struct probe *probe_next(const struct context *context, int source, uint64_t cursor)
{
    struct probe *next = NULL;
    PROBES_EACH (probe, context)
        if (!probe->found && probe->order >= cursor && (!next || probe->order < next->order) &&
            (probe->source == ANY || probe->source == source))
            next = probe;
    return next;
}

void probe_report(struct context *context, uint64_t order, const struct endpoint *from,
                  const struct announcement *offer)
{
    PROBES_EACH (probe, context)
        if (probe->order == order && !probe->found) {
            probe->found = true;
            probe->sighting = (struct sighting){from->rank, offer->envelope.source,
                                                offer->envelope.tag, offer->ticket.bytes};
        }
}

/* The next probe with that pattern enters it anew, and so has it asked for again. */
static void found_clear(struct context *context, int source, int tag)
{
    struct probes *probes = context->probes;
    for (int i = probes->count - 1; i >= 0; i--) {
        const struct sighting *seen = &probes->each[i].sighting;
        if (probes->each[i].found && pattern_matches(source, tag, seen->source, seen->tag))
            probes->each[i] = probes->each[--probes->count];
    }
}

void probes_note_receive(struct context *context, int source, int tag)
{
    found_clear(context, source, tag);
}

void probes_forget(struct context *context, int source)
{
    if (context->probes)
        found_clear(context, source, ANY);
    if (context->holder_count)
        return;
    free(context->probes);
    context->probes = NULL;
}

static struct probe *probe_room(struct context *context, int64_t now)
{
    if (!context->probes)
        context->probes = memory_zeroed(1, sizeof *context->probes);
    if (context->probes->count < PROBES_KEPT)
        return &context->probes->each[context->probes->count++];
    PROBES_EACH (probe, context)
        if (now - probe->entered_at > (probe->found ? KEPT_IF_FOUND : KEPT_IF_UNANSWERED))
            return probe;
    return NULL;
}

static bool held_look(const struct route *from, struct sighting *sighting)
{
    struct context *context = from->context;
    PROBES_EACH (probe, context)
        if (probe->source == from->source && probe->tag == from->tag) {
            *sighting = probe->sighting;
            return probe->found;
        }
    int64_t now = clock_now();
    struct probe *probe = probe_room(context, now);
    if (probe) {
        *probe = (struct probe){from->peer, from->source, from->tag, context->posted.next_order++,
                                .entered_at = now};
        holders_rouse(context, from->peer);
    }
    return false;
}

static struct arrival *early_look(const struct route *from)
{
    return (struct arrival *)queue_find_envelope(&from->context->early, from->source, from->tag);
}

bool probe_look(const struct route *from, struct sighting *sighting)
{
    const struct arrival *arrival = early_look(from);
    if (!arrival)
        return from->context->holder_count && held_look(from, sighting);
    *sighting = (struct sighting){arrival->from->rank, arrival->entry.source, arrival->entry.tag,
                                  arrival->ticket.bytes};
    return true;
}

bool p2p_iprobe(const struct route *from, struct sighting *sighting)
{
    recorded_operations_begin();
    if (early_look(from))
        return probe_look(from, sighting);
    engine_poll();
    return probe_look(from, sighting);
}

struct probe_wait {
    struct wait wait;
    const struct route *from;
    struct sighting *sighting;
    struct request *claim;
    uint64_t withdrawals;
};

static bool probe_done(struct wait *wait)
{
    const struct probe_wait *probing = (struct probe_wait *)wait;
    return probe_look(probing->from, probing->sighting);
}

static void probe_blocker(struct wait *wait, struct blocker *blocker)
{
    const struct route *from = ((struct probe_wait *)wait)->from;
    *blocker = (struct blocker){.cause = context_cause(from->context->id, CAUSE_LATE_SENDER),
                                .peer = from->peer,
                                .tag = from->tag,
                                .context = from->context->id};
}

void p2p_probe(const struct route *from, struct sighting *sighting)
{
    struct probe_wait probing = {
        {.done = probe_done, .blocker = probe_blocker}, from, .sighting = sighting};
    recorded_operations_begin();
    engine_wait(&probing.wait);
}

void p2p_mprobe(const struct route *from, struct arrival **claimant)
{
    recorded_operations_begin();
    struct request *claim = receive_claim(from, claimant);
    request_wait(claim);
    p2p_free(claim);
}

static bool claim_settled(struct wait *wait)
{
    const struct probe_wait *probing = (struct probe_wait *)wait;
    return probing->claim->done || probing->from->context->withdrawals != probing->withdrawals;
}

bool p2p_improbe(const struct route *from, struct arrival **claimant)
{
    struct sighting seen;
    if (!p2p_iprobe(from, &seen))
        return false;
    /* Rule 10. A held send is one round trip away, unless its sender cancels it first. */
    struct route exact = {from->context, seen.peer, seen.source, seen.tag};
    struct probe_wait probing = {{.done = claim_settled, .blocker = probe_blocker},
                                 &exact,
                                 .withdrawals = from->context->withdrawals};
    probing.claim = receive_claim(&exact, claimant);
    engine_wait(&probing.wait);
    bool claimed = probing.claim->done;
    probing.claim->kind->cancel(probing.claim);
    p2p_free(probing.claim);
    return claimed;
}
