#include "diagnose/state.h"

#include "base/handle.h"
#include "boot/boot.h"
#include "observe/counters.h"
#include "observe/observers.h"
#include "p2p/p2p.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct blocker no_blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};

/* The main thread's, which outlives any other's. */
static const struct call *latest_call;

struct blocker blocker_of_wait(struct wait *wait)
{
    struct blocker blocker = no_blocker;
    wait->blocker(wait, &blocker);
    return blocker;
}

struct request_visitor {
    void (*visit)(const struct blocker *blocker, void *argument);
    void *argument;
};

static void visit_request(void *object, void *argument)
{
    struct request *request = object;
    const struct request_visitor *visitor = argument;
    struct blocker blocker = no_blocker;
    if (request->active && !request->done) {
        request->kind->blocker(request, &blocker);
        visitor->visit(&blocker, visitor->argument);
    }
}

void pending_requests_each(void (*visit)(const struct blocker *blocker, void *argument),
                           void *argument)
{
    handle_each(HANDLE_REQUEST, visit_request, &(struct request_visitor){visit, argument});
}

static void note_pending(const struct blocker *blocker, void *argument)
{
    struct state *state = argument;
    if (state->pending++ == 0)
        state->blocker = *blocker;
}

static void note_near_miss(const struct event *message, void *argument)
{
    struct state *state = argument;
    const struct blocker *wanted = &state->blocker;
    bool sender = wanted->peer >= 0 && wanted->peer != message->peer;
    bool tag = wanted->tag >= 0 && wanted->tag != message->tag;
    bool communicator = wanted->context != message->context;
    enum near_miss miss = tag ? MISS_TAG : communicator ? MISS_COMMUNICATOR : MISS_SENDER;
    if (sender + tag + communicator != 1 || miss <= state->miss ||
        message->context % CONTEXT_USES != CONTEXT_POINT_TO_POINT)
        return;
    state->miss = miss;
    state->miss_peer = message->peer;
    state->miss_tag = message->tag;
    snprintf(state->miss_communicator, STATE_NAME_LIMIT, "%s",
             observers.context_name(message->context));
}

static void write_state(FILE *out, struct wait *wait)
{
    struct state state;
    memset(&state, 0, sizeof state);
    state.activity = wait ? STATE_BLOCKED : STATE_RUNNING;
    state.process = getpid();
    state.early_bytes = counters.early_bytes;
    state.early_budget = counters.early_budget;
    state.blocker = wait ? blocker_of_wait(wait) : no_blocker;
    if (!wait)
        pending_requests_each(note_pending, &state);
    const struct call *call = wait ? &wait->call : latest_call;
    if (call && call->name) {
        snprintf(state.call, sizeof state.call, "%s", call->name);
        state.site = site_locate(call->site);
    }
    snprintf(state.communicator, STATE_NAME_LIMIT, "%s",
             observers.context_name(state.blocker.context));
    if (state.blocker.cause == CAUSE_LATE_SENDER)
        p2p_each_early_arrival(note_near_miss, &state);
    fwrite(&state, sizeof state, 1, out);
}

static bool write_states(FILE *out, enum ending ending, size_t *cursor)
{
    (void)cursor;
    /* What the program printed before it hung is a clue, and the job's end would lose it. */
    if (ending == ENDING_DEADLOCKED && ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (list_empty(&engine.waits))
        write_state(out, NULL);
    LIST_EACH (link, &engine.waits)
        write_state(out, CONTAINER_OF(link, struct wait, link));
    return false;
}

void state_start(void)
{
    if (gettid() == getpid())
        latest_call = &current_call;
    gather_register(QUESTION_STATE, write_states);
}

static bool is_text(const char *text, size_t room)
{
    return strnlen(text, room) < room;
}

static bool state_is_sound(const struct state *state)
{
    return is_text(state->call, sizeof state->call) &&
           is_text(state->site.module, sizeof state->site.module) &&
           is_text(state->communicator, STATE_NAME_LIMIT) &&
           is_text(state->miss_communicator, STATE_NAME_LIMIT) &&
           (unsigned)state->blocker.cause < CAUSES && state->blocker.peer < job.size;
}

/* A rank's first state has the rank's index; further threads' come after all of those. */
static void take_states(struct gather *gather, int rank, const char *text, size_t bytes)
{
    struct survey *survey = CONTAINER_OF(gather, struct survey, gather);
    for (size_t at = 0; at + sizeof(struct state) <= bytes; at += sizeof(struct state)) {
        int index = at ? survey->count++ : rank;
        survey->states =
            memory_resize(survey->states, (size_t)survey->count * sizeof(struct state));
        memcpy(&survey->states[index], text + at, sizeof(struct state));
        survey->states[index].rank = rank;
        if (!state_is_sound(&survey->states[index]))
            frame_refuse(endpoint_of(rank), "a malformed state");
    }
}

void survey_begin(struct survey *survey, enum ending ending, void (*done)(struct gather *gather))
{
    *survey = (struct survey){.gather = {.piece = take_states, .done = done},
                              .states = memory_zeroed((size_t)job.size, sizeof(struct state)),
                              .count = job.size};
    for (int rank = 0; rank < job.size; rank++)
        survey->states[rank] = (struct state){.rank = rank, .blocker = no_blocker};
    gather_begin(&survey->gather, QUESTION_STATE, ending);
}

static int state_compare(const void *a, const void *b)
{
    return ((const struct state *)a)->rank - ((const struct state *)b)->rank;
}

void survey_end(struct survey *survey)
{
    gather_abandon(&survey->gather);
    qsort(survey->states, (size_t)survey->count, sizeof(struct state), state_compare);
}
