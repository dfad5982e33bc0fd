#include "p2p/match/probe.h"

#include "p2p/match/ask.h"
#include "p2p/match/round.h"
#include "p2p/receive.h"
#include "p2p/trouble.h"

#include <stdlib.h>

/* Past this many, the patterns that have found nothing are forgotten, and asked for anew. */
enum { UNANSWERED_KEPT = 1024 };

struct probe {
    struct queue_entry entry; /* the pattern until it has found something, and then that */
    uint64_t key;
    uint64_t order; /* among the context's receives */
    bool found;
    struct sighting sighting;
};

static uint64_t pattern_key(int source, int tag)
{
    return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag;
}

static struct sighting sighting_of(int process, int source, int tag, const struct ticket *ticket)
{
    return (struct sighting){process, source, tag, ticket->bytes,
                             ticket->flags & TICKET_SYNCHRONOUS ? ticket->round : -1};
}

static void unanswered_remove(struct context *context, struct probe *probe)
{
    struct probes *probes = &context->holders->probes;
    queue_remove(&probes->unanswered, &probe->entry);
    probes->unanswered_count--;
    holders_note_gone(context, probe->entry.source, probe->order);
}

static void probe_free(struct context *context, struct probe *probe)
{
    struct probes *probes = &context->holders->probes;
    if (probe->found)
        queue_remove(&probes->found, &probe->entry);
    else
        unanswered_remove(context, probe);
    table_remove(&probes->by_pattern, probe->key);
    free(probe);
}

static void queue_free_probes(struct context *context, struct queue *queue)
{
    while (queue_first(queue))
        probe_free(context, (struct probe *)queue_first(queue));
    queue_drop_indexes(queue);
}

void probes_free(struct context *context)
{
    struct probes *probes = &context->holders->probes;
    queue_free_probes(context, &probes->unanswered);
    queue_free_probes(context, &probes->found);
    table_clear(&probes->by_pattern);
}

void probes_report(struct context *context, int process, const struct rts *offer, bool first)
{
    struct probes *probes = &context->holders->probes;
    int source = offer->envelope.source, tag = offer->envelope.tag;
    const uint64_t keys[] = {pattern_key(source, tag), pattern_key(ANY, tag),
                             pattern_key(source, ANY), pattern_key(ANY, ANY)};
    for (int i = 0; i < (first ? 4 : 2); i++) {
        struct probe *probe = table_get(&probes->by_pattern, keys[i]);
        if (!probe || probe->found)
            continue;
        unanswered_remove(context, probe);
        probe->found = true;
        probe->sighting = sighting_of(process, source, tag, &offer->ticket);
        probe->entry.source = source;
        probe->entry.tag = tag;
        queue_append(&probes->found, &probe->entry);
    }
}

void probes_clear_found(struct context *context, int source, int tag)
{
    struct queue_entry *entry;
    while (context->holders &&
           (entry = queue_find_envelope(&context->holders->probes.found, source, tag)))
        probe_free(context, (struct probe *)entry);
}

static bool held_look(const struct route *from, struct sighting *sighting)
{
    struct context *context = from->context;
    struct probes *probes = &context->holders->probes;
    uint64_t key = pattern_key(from->source, from->tag);
    struct probe *probe = table_get(&probes->by_pattern, key);
    if (probe) {
        *sighting = probe->sighting;
        return probe->found;
    }
    if (probes->unanswered_count >= UNANSWERED_KEPT && holders_have_answered(context))
        queue_free_probes(context, &probes->unanswered);
    probe = memory_allocate(sizeof *probe);
    *probe = (struct probe){.entry = {.source = from->source, .tag = from->tag},
                            .key = key,
                            .order = context->posted.next_order++};
    table_put(&probes->by_pattern, key, probe);
    queue_append(&probes->unanswered, &probe->entry);
    probes->unanswered_count++;
    holders_note_wanted(context, from->peer, from->tag, probe->order);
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
        return from->context->holders && !from->context->error && held_look(from, sighting);
    *sighting =
        sighting_of(arrival->from, arrival->entry.source, arrival->entry.tag, &arrival->ticket);
    return true;
}

static struct blocker blocker_of_probe(const struct route *from)
{
    return (struct blocker){.cause = context_cause(from->context->id, CAUSE_LATE_SENDER),
                            .peer = from->peer,
                            .tag = from->tag,
                            .context = from->context->id};
}

COLD static void note_failed_probe(const struct route *from)
{
    struct blocker blocker = blocker_of_probe(from);
    event_poll_failed(&blocker);
}

bool p2p_iprobe(const struct route *from, struct sighting *sighting)
{
    recorded_operations_begin();
    bool polled = !early_look(from);
    if (polled)
        engine_poll();
    if (!probe_look(from, sighting)) {
        if (unlikely(observing))
            note_failed_probe(from);
        return false;
    }
    if (likely(sighting->round < 0) || !round_is_ahead(from->context, (uint16_t)sighting->round))
        return true;
    if (!polled)
        engine_poll();
    return false;
}

static bool probe_is_refused(const struct route *from)
{
    return unlikely(from->context->troubled) && context_refusal(from->context, from->peer);
}

int probe_error(const struct route *from)
{
    if (likely(!probe_is_refused(from)) || early_look(from))
        return MPI_SUCCESS;
    return trouble_explain(context_refusal(from->context, from->peer), from->peer);
}

struct probe_wait {
    struct wait wait;
    const struct route *from;
    struct sighting *sighting;
    struct request *claim;
    bool found;
    uint64_t withdrawals;
    uint64_t none_below; /* no early arrival of a lower order matches */
};

static bool probe_done(struct wait *wait)
{
    struct probe_wait *probing = (struct probe_wait *)wait;
    const struct context *context = probing->from->context;
    if (probing->none_below == context->early.next_order && !context->holders && !context->troubled)
        return false;
    probing->found = probe_look(probing->from, probing->sighting);
    probing->none_below = probing->found ? 0 : context->early.next_order;
    return probing->found || probe_is_refused(probing->from);
}

static void probe_blocker(struct wait *wait, struct blocker *blocker)
{
    *blocker = blocker_of_probe(((struct probe_wait *)wait)->from);
}

int p2p_probe(const struct route *from, struct sighting *sighting)
{
    struct probe_wait probing = {{.done = probe_done, .blocker = probe_blocker, .only_looks = true},
                                 from,
                                 .sighting = sighting};
    recorded_operations_begin();
    engine_wait(&probing.wait);
    return probing.found ? MPI_SUCCESS : probe_error(from);
}

int p2p_mprobe(const struct route *from, struct arrival **claimant)
{
    recorded_operations_begin();
    struct request *claim = receive_claim(from, claimant);
    return p2p_conclude(claim);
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
    bool claimed = probing.claim->done && !probing.claim->error;
    probing.claim->kind->cancel(probing.claim);
    p2p_free(probing.claim);
    return claimed;
}
