/* With a full budget, a message costs a few frames whatever else is held, posted or probed for.
 * Usage: held [SEED]. */
#include "world.h"

#include "base/clock.h"
#include "p2p/match/probe.h"

#include <stdio.h>
#include <stdlib.h>

enum { MANY = 16000, SENDERS = 63, UNRELATED = 1000000 };

static struct data nothing;

static struct context *context_of(int rank, int number)
{
    world_enter(rank);
    return context_open((uint64_t)number * CONTEXT_USES);
}

static void send_one(int from, int context, int tag)
{
    p2p_free(p2p_isend(&(struct route){context_of(from, context), 0, from, tag}, &nothing));
}

static struct request *receive_start_one(int from, int context, int tag)
{
    return p2p_ireceive(&(struct route){context_of(0, context), from, from, tag}, &nothing);
}

static void receive_one(int from, int context, int tag)
{
    struct request *receive = receive_start_one(from, context, tag);
    world_settle();
    REQUIRE(receive->done, "a receive with tag %d was not matched", tag);
    p2p_free(receive);
}

static void frames_check(const char *what, uint64_t before, int messages, int most_each)
{
    double each = (double)(world.frames - before) / messages;
    printf("%s: %.1f frames each\n", what, each);
    REQUIRE(each <= most_each, "that is more than %d", most_each);
}

static void open_at_budget_0(int ranks)
{
    world_open(&(struct world_plan){ranks, 0, 64 * KIB, PROGRESS_AUTO, false, 1});
    nothing = data_of_bytes(NULL, 0);
}

static void beside_unrelated_receives(void)
{
    open_at_budget_0(2);
    send_one(1, 0, 1);
    for (int i = 0; i < MANY; i++)
        receive_start_one(i % 2 ? 1 : ANY, 0, UNRELATED + i);
    world_settle();
    uint64_t before = world.frames;
    for (int i = 0; i < MANY; i++) {
        send_one(1, 0, 0);
        receive_one(1, 0, 0);
    }
    frames_check("messages beside unrelated receives", before, MANY, 8);
}

static void on_many_communicators(void)
{
    open_at_budget_0(2);
    for (int context = 0; context < MANY; context++)
        send_one(1, context, 0);
    for (int context = MANY - 1; context >= 0; context--)
        receive_one(1, context, 0);
    frames_check("messages on a communicator each", 0, MANY, 8);
}

static void from_many_senders(void)
{
    enum { EACH = 200 };
    open_at_budget_0(1 + SENDERS);
    for (int i = 0; i < SENDERS * EACH; i++)
        send_one(1 + i % SENDERS, 0, 0);
    for (int i = 0; i < SENDERS * EACH; i++)
        receive_one(ANY, 0, 0);
    frames_check("messages from any of many senders", 0, SENDERS * EACH, 8);
}

static void receiver_lose_patience(void)
{
    world_enter(0);
    engine_tick(clock_now() + SECOND);
    tasks_run();
}

static void from_slow_senders(void)
{
    enum { EACH = 20 };
    open_at_budget_0(1 + SENDERS);
    for (int i = 0; i < SENDERS * EACH; i++)
        send_one(1 + i % SENDERS, 0, 0);
    world_settle();
    uint64_t before = world.frames;
    for (int i = 0; i < SENDERS * EACH; i++) {
        struct request *receive = receive_start_one(ANY, 0, 0);
        receiver_lose_patience();
        world_settle();
        REQUIRE(receive->done, "receive %d was not matched", i);
        p2p_free(receive);
    }
    frames_check("messages from senders that are slow to answer", before, SENDERS * EACH, 12);
}

static void past_silent_senders(void)
{
    enum { SILENT = 20 };
    open_at_budget_0(2 + SILENT);
    for (int from = 1; from <= SILENT + 1; from++) {
        send_one(from, 0, 0);
        world_settle();
    }
    struct request *receive = receive_start_one(ANY, 0, 0);
    for (int i = 0; i < 2 * SILENT && !receive->done; i++) {
        receiver_lose_patience();
        world_drain(SILENT + 1);
        world_drain(0);
    }
    REQUIRE(receive->done, "senders that do not answer held up one that does");
}

/* Half of the patterns find nothing, so the table keeps forgetting those. */
static void under_many_probes(void)
{
    struct sighting seen;
    open_at_budget_0(2);
    for (int tag = 0; tag < MANY; tag += 2)
        send_one(1, 0, tag);
    world_settle();
    struct context *context = context_of(0, 0);
    for (int pass = 0; pass < 2; pass++)
        for (int tag = 0; tag < MANY; tag++) {
            world_enter(0);
            bool found = probe_look(&(struct route){context, 1, 1, tag}, &seen);
            REQUIRE(found == (pass == 1 && tag % 2 == 0), "the probe for tag %d is wrong", tag);
            world_settle();
        }
    frames_check("probes", 0, 2 * MANY, 4);
}

int main(int argc, char **argv)
{
    void (*const stories[])(void) = {beside_unrelated_receives, on_many_communicators,
                                     from_many_senders,         from_slow_senders,
                                     past_silent_senders,       under_many_probes};
    bool passed = true;
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        passed &= world_run(stories[i], argc > 1 ? strtoull(argv[1], NULL, 0) : 1, 50);
    return !passed;
}
