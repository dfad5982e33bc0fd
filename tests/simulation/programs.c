/* Random programs with wildcards, probes, cancels and changing budgets, against the reference.
 * Usage: programs [FIRST_SEED [COUNT]]. With one seed, every call is printed. */
#include "reference.h"
#include "world.h"

#include "boot/boot.h"
#include "p2p/credit/lender.h"
#include "p2p/match/attach.h"
#include "p2p/receive.h"

#include <stdio.h>
#include <stdlib.h>

enum { SEEDS = 2000, MOST_RANKS = 5, CONTEXTS = 2, LARGEST = 70000 };
#define AMPLE (1024 * MIB)

static struct world_plan plan;
static int tags, context_count, receivers;
static bool verbose, budgets_change, others_may_act;
static uint64_t moment;
static struct context *contexts_of[MOST_RANKS][CONTEXTS];
static int64_t committed[MOST_RANKS]; /* stored and lent, when last looked at */

#define SAY(...) (verbose ? (void)fprintf(stderr, __VA_ARGS__) : (void)0)
#define ONE_OF(...)                                                                                \
    ((const int64_t[]){__VA_ARGS__}[world_random(COUNT_OF(((const int64_t[]){__VA_ARGS__})))])

static void notice_want(struct want *want)
{
    const struct receive *receive = (const struct receive *)want->request;
    want->matched = receive->state == RECEIVE_MATCHED;
    if (want->matched)
        want->seen = (struct sighting){receive->peer, want->request->source, want->request->tag,
                                       receive->sent_bytes, -1};
    if (want->matched || want->request->cancelled)
        want->settled_at = moment;
}

/* After anything that a rank has done: checks the bound, and records what has matched. */
static void notice(int rank)
{
    /* Only a budget that has just shrunk may be exceeded, and then nothing more is lent. */
    int64_t now = lender.stored + lender.lent;
    REQUIRE(now <= MAX(lender.budget, committed[rank]),
            "rank %d has stored or lent %lld bytes, with a budget of %lld", rank, (long long)now,
            (long long)lender.budget);
    committed[rank] = now;
    moment++;
    for (int i = 0; i < history.want_count; i++)
        if (history.wants[i].rank == rank && history.wants[i].request &&
            !history.wants[i].settled_at)
            notice_want(&history.wants[i]);
    for (int i = 0; i < history.message_count; i++) {
        struct message *message = &history.messages[i];
        if (message->from == rank && message->buffer && message->request->done) {
            memset(message->buffer, -1, (size_t)message->bytes); /* as a program may, from now */
            message->buffer = NULL;
        }
    }
}

static int64_t some_size(void)
{
    return world_random(12) ? world_random((int)ONE_OF(49, 49, 600)) : world_random(LARGEST);
}

static void call_send(int rank)
{
    struct message *message = &history.messages[history.message_count];
    *message = (struct message){.from = rank};
    message->to = world_random(receivers);
    message->context = world_random(context_count);
    message->tag = world_random(tags);
    message->bytes = some_size();
    message->synchronous = world_random(6) == 0;
    message->buffer = memory_allocate((size_t)message->bytes);
    for (int64_t i = 0; i < message->bytes; i++)
        message->buffer[i] = payload_byte(message, i);
    SAY("rank %d: send %d to %d, context %d, tag %d, %lld bytes\n", rank, history.message_count,
        message->to, message->context, message->tag, (long long)message->bytes);
    struct route route = {contexts_of[rank][message->context], message->to, rank, message->tag};
    struct data data = data_of_bytes(message->buffer, message->bytes);
    message->request = (message->synchronous ? p2p_issend : p2p_isend)(&route, &data);
    history.message_count++;
}

static struct want some_pattern(int rank)
{
    struct want want = {.rank = rank};
    want.context = world_random(context_count);
    want.source = world_random(3) ? world_random(plan.ranks) : ANY;
    want.tag = world_random(3) ? world_random(tags) : ANY;
    return want;
}

static struct route route_of(const struct want *want)
{
    return (struct route){contexts_of[want->rank][want->context], want->source, want->source,
                          want->tag};
}

static struct want *record(const struct want *want, const char *call)
{
    SAY("rank %d: %s %d from %d, context %d, tag %d\n", want->rank, call, history.want_count,
        want->source, want->context, want->tag);
    history.wants[history.want_count] = *want;
    return &history.wants[history.want_count++];
}

static struct data buffer_for(struct want *want, int64_t room)
{
    want->room = room;
    want->buffer = memory_zeroed((size_t)room + 1, 1);
    return data_of_bytes(want->buffer, room);
}

static void post_receive(struct want pattern, int64_t room)
{
    struct want *want = record(&pattern, "receive");
    struct route route = route_of(want);
    struct data data = buffer_for(want, room);
    want->request = p2p_ireceive(&route, &data);
}

static void call_receive(int rank)
{
    struct want pattern = some_pattern(rank);
    post_receive(pattern, world_random(12) ? some_size() + 300 : LARGEST);
}

static bool probe_for(struct want want)
{
    struct route route = route_of(&want);
    if (!p2p_iprobe(&route, &want.seen))
        return false;
    notice(want.rank);
    want.probe = want.matched = true;
    want.settled_at = moment;
    record(&want, "probe");
    return true;
}

static void call_probe(int rank)
{
    struct want pattern = some_pattern(rank);
    for (int tries = world_random(8); tries >= 0 && !probe_for(pattern); tries--)
        continue;
}

/* MPI_Mprobe, but for its wait. */
static void call_mprobe(int rank)
{
    struct want pattern = some_pattern(rank), *want = record(&pattern, "matched probe");
    struct route route = route_of(want);
    want->awaits_receive = true;
    recorded_operations_begin();
    want->request = receive_claim(&route, &want->claimed);
}

static void call_improbe(int rank)
{
    struct want pattern = some_pattern(rank);
    struct route route = route_of(&pattern);
    for (int tries = world_random(8); tries >= 0; tries--) {
        if (!p2p_improbe(&route, &pattern.claimed))
            continue;
        notice(rank);
        const struct arrival *arrival = pattern.claimed;
        pattern.matched = true;
        pattern.settled_at = moment;
        pattern.seen = (struct sighting){arrival->from, arrival->entry.source, arrival->entry.tag,
                                         arrival->ticket.bytes, -1};
        struct want *want = record(&pattern, "immediate matched probe");
        struct data data = buffer_for(want, want->seen.bytes);
        want->request = receive_claimed(pattern.claimed, &data);
        return;
    }
}

static void call_mrecv(int rank)
{
    for (int i = 0; i < history.want_count; i++) {
        struct want *want = &history.wants[i];
        if (want->rank != rank || !want->awaits_receive || !want->matched)
            continue;
        struct data data = buffer_for(want, want->seen.bytes);
        p2p_free(want->request);
        want->request = receive_claimed(want->claimed, &data);
        want->awaits_receive = false;
    }
}

static void call_cancel_receive(int rank)
{
    for (int i = world_random(history.want_count + 1); i < history.want_count; i++) {
        struct want *want = &history.wants[i];
        if (want->rank == rank && !want->probe && !want->request->done) {
            SAY("rank %d: cancel receive %d\n", rank, i);
            want->request->kind->cancel(want->request);
            return;
        }
    }
}

static void call_cancel_send(int rank)
{
    for (int i = history.message_count - 1 - world_random(6); i >= 0; i--) {
        struct message *message = &history.messages[i];
        if (message->from == rank) {
            SAY("rank %d: cancel send %d\n", rank, i);
            message->request->kind->cancel(message->request);
            return;
        }
    }
}

static void call_change_budget(int rank)
{
    if (!budgets_change)
        return;
    SAY("rank %d: attach or detach\n", rank);
    if (store.attached_bytes < 0) {
        int64_t bytes = ONE_OF(0, 1000, 5000, 200000);
        early_buffer_attach(memory_allocate((size_t)bytes), bytes);
    } else {
        char *buffer = store.attached_base;
        int64_t bytes = store.attached_bytes;
        early_buffer_detach();
        memset(buffer, -1, (size_t)bytes);
    }
}

/* Each program has its own mix, so that some are all cancels and others have none. */
static struct {
    void (*make)(int rank);
    bool by_receivers, may_wait;
    int weight;
} calls[] = {
    {call_send, false, false, 8},        {call_receive, true, false, 8},
    {call_cancel_send, false, false, 2}, {call_cancel_receive, true, false, 2},
    {call_mprobe, true, false, 1},       {call_mrecv, true, false, 1},
    {call_probe, true, true, 4},         {call_improbe, true, true, 2},
    {call_change_budget, true, true, 1},
};

static void make_some_call(int waiting_rank)
{
    size_t index = (size_t)world_random(COUNT_OF(calls));
    while (world_random(8) >= calls[index].weight)
        index = (size_t)world_random(COUNT_OF(calls));
    int rank = world_random(calls[index].by_receivers ? receivers : plan.ranks);
    if (rank == waiting_rank || (calls[index].may_wait && waiting_rank != ANY) ||
        MAX(history.message_count, history.want_count) >= HISTORY_LIMIT / 4)
        return;
    world_enter(rank);
    /* The others may act during a call only if it enters the history after it has polled. */
    others_may_act = calls[index].may_wait;
    calls[index].make(rank);
    others_may_act = waiting_rank != ANY;
    world_enter(rank);
    notice(rank);
}

static void act_meanwhile(int waiting_rank)
{
    notice(waiting_rank);
    if (others_may_act && world_random(16) == 0)
        make_some_call(waiting_rank);
}

static void settle_and_check(void)
{
    SAY("settle\n");
    world_settle();
    reference_check();
    for (int rank = 0; rank < receivers; rank++) {
        world_enter(rank);
        REQUIRE(list_empty(&lender.waiting) || lender.budget - lender.stored < ENVELOPE_COST,
                "rank %d keeps a sender waiting, though it has room", rank);
    }
    for (int i = 0; i < history.message_count && plan.budget == AMPLE && !budgets_change; i++) {
        const struct message *message = &history.messages[i];
        REQUIRE(message->request->done || message->synchronous ||
                    message->bytes > plan.eager_limit || !plan.eager_limit,
                "send %d waits, though it is within the eager limit and there is room", i);
    }
}

/* Probes that take turns must each come to see what is there, and nothing else. */
static void check_probes(void)
{
    struct want patterns[3];
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        patterns[i] = some_pattern(world_random(receivers));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT_OF(patterns); i++) {
            world_enter(patterns[i].rank);
            bool found = probe_for(patterns[i]);
            REQUIRE(found == !!reference_available(&patterns[i]) || (pass == 0 && !found),
                    "rank %d's probe from %d, context %d, tag %d, finds %s", patterns[i].rank,
                    patterns[i].source, patterns[i].context, patterns[i].tag,
                    found ? "what is not there" : "nothing");
            world_enter(patterns[i].rank);
        }
        settle_and_check();
    }
}

static void check_nothing_is_left(int rank)
{
    world_enter(rank);
    REQUIRE(!lender.stored && !counters.early_messages && !counters.sends_held &&
                !engine.operations,
            "rank %d has something left over", rank);
    for (int other = 0; other < plan.ranks; other++) {
        world_enter(rank);
        const struct flow *ours = endpoint_of(other)->flow;
        world_enter(other);
        const struct flow *theirs = endpoint_of(rank)->flow;
        REQUIRE((ours ? ours->lent : 0) == (theirs ? theirs->credit : 0),
                "ranks %d and %d disagree about credit", rank, other);
    }
}

/* Cancels the receives that nothing matches, and receives every message that is left. */
static void wind_up(void)
{
    for (int i = 0; i < history.want_count; i++) {
        struct want *want = &history.wants[i];
        world_enter(want->rank);
        if (!want->settled_at)
            want->request->kind->cancel(want->request);
        call_mrecv(want->rank);
    }
    for (int i = history.message_count - 1; i >= 0; i--) {
        const struct message *message = &history.messages[i];
        if (message->consumed || message->request->cancelled)
            continue;
        world_enter(message->to);
        post_receive((struct want){.rank = message->to,
                                   .context = message->context,
                                   .source = message->from,
                                   .tag = message->tag},
                     message->bytes);
    }
    settle_and_check();
    for (int i = 0; i < history.message_count; i++)
        REQUIRE(history.messages[i].request->done, "send %d never finished", i);
    for (int rank = 0; rank < plan.ranks; rank++)
        check_nothing_is_left(rank);
}

static void choose_program(void)
{
    plan.ranks = 1 + world_random(MOST_RANKS);
    plan.budget = ONE_OF(0, 0, 1, ENVELOPE_COST, 2 * ENVELOPE_COST, 1500, 6000, 100000, AMPLE);
    plan.eager_limit = ONE_OF(0, 100, 64 * KIB, 64 * KIB);
    plan.progress = ONE_OF(PROGRESS_AUTO, PROGRESS_AUTO, PROGRESS_START, PROGRESS_WAIT);
    plan.moody = true;
    plan.ranks_a_host = (int)ONE_OF(1, 1, 2, MOST_RANKS);
    tags = 1 + world_random(4);
    context_count = 1 + (world_random(4) == 0);
    receivers = world_random(2) ? 1 : plan.ranks;
    budgets_change = world_random(5) == 0;
    for (size_t i = 2; i < COUNT_OF(calls); i++)
        calls[i].weight *= world_random(3);
    SAY("%d ranks, budget %lld, eager limit %lld, progress %d\n", plan.ranks,
        (long long)plan.budget, (long long)plan.eager_limit, plan.progress);
}

static void run_program(void)
{
    choose_program();
    world_open(&plan);
    world.after_progress = notice;
    world.meanwhile = act_meanwhile;
    for (int rank = 0; rank < plan.ranks; rank++) {
        world_enter(rank);
        for (int context = 0; context < CONTEXTS; context++)
            contexts_of[rank][context] = context_open((uint64_t)context * CONTEXT_USES);
    }
    for (int phases = 1 + world_random(4); phases > 0; phases--) {
        int pace = (int)ONE_OF(1, 4, 12, 60);
        for (int left = world_random(60); left > 0; left--) {
            make_some_call(ANY);
            for (int steps = world_random(pace + 1); steps > 0; steps--)
                world_step();
        }
        settle_and_check();
        check_probes();
    }
    wind_up();
}

int main(int argc, char **argv)
{
    verbose = argc == 2; /* a single seed */
    return world_run_seeds(run_program, argc, argv, SEEDS);
}
