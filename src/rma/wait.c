#include "rma/wait.h"

#include "p2p/p2p.h"

struct rma_condition {
    struct wait wait;
    bool (*done)(void *argument);
    int (*straggler)(void *argument);
    void *argument;
    bool met;
    enum cause cause;
    int peer;
};

static bool condition_met(struct wait *wait)
{
    struct rma_condition *condition = CONTAINER_OF(wait, struct rma_condition, wait);
    if (!condition->met)
        condition->met = condition->done(condition->argument);
    return condition->met;
}

static void condition_blocker(struct wait *wait, struct blocker *blocker)
{
    const struct rma_condition *condition = CONTAINER_OF(wait, struct rma_condition, wait);
    int peer = condition->straggler ? condition->straggler(condition->argument) : condition->peer;
    *blocker = (struct blocker){.cause = condition->cause,
                                .peer = peer,
                                .tag = ANY,
                                .one_of_several = condition->straggler};
}

void rma_wait(bool (*done)(void *argument), void *argument, enum cause cause, int peer)
{
    if (done(argument))
        return;
    struct rma_condition condition = {.wait = {.done = condition_met, .blocker = condition_blocker},
                                      .done = done,
                                      .argument = argument,
                                      .cause = cause,
                                      .peer = peer};
    engine_wait(&condition.wait);
}

void rma_wait_mapped(bool (*done)(void *argument), void *argument, int (*straggler)(void *argument))
{
    struct rma_condition condition = {
        .wait = {.done = condition_met, .blocker = condition_blocker, .unannounced = true},
        .done = done,
        .straggler = straggler,
        .argument = argument,
        .cause = CAUSE_STRAGGLER,
        .peer = ANY};
    engine_wait(&condition.wait);
    if (unlikely(stamping)) /* the stamp was sent before the write that ended the wait */
        engine_take_in();
}
