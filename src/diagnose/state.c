#include "diagnose/state.h"

#include "comm/comm.h"
#include "diagnose/gather.h"
#include "diagnose/stuck.h"
#include "engine/source.h"
#include "observe/counters.h"
#include "observe/label.h"
#include "observe/python.h"
#include "observe/stack.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FRAMES_KEPT = 48 };
_Static_assert((int)LABEL_CONTEXTS == (int)CONTEXT_USES, "a context leads to its label");

struct thread_stack {
    const void *addresses[FRAMES_KEPT];
    struct script_frame script[FRAMES_KEPT];
    int count, script_count;
};

/* The main thread's latest call. No other thread's is kept, since that thread may exit. */
static const struct call *latest_call;
static bool deadlock_reported;

static void copy_site(struct site *to, const void *return_address)
{
    struct site site = site_locate(return_address);
    to->address = site.address;
    memcpy(to->module, site.module, strlen(site.module));
}

static void describe_communicator(struct state_communicator *to, uint64_t context)
{
    const struct comm_label *label = label_find(context);
    memset(to, 0, sizeof *to);
    if (label && *label->name) {
        snprintf(to->name, sizeof to->name, "%s", label->name);
    } else if (label && label->ordinal) {
        copy_site(&to->made_at, label->made_at);
        to->ordinal = label->ordinal;
    }
}

struct state_search {
    struct shared_state *state;
    struct blocker blocker;
};

static void note_pending(const struct blocker *blocker, void *argument)
{
    struct state_search *search = argument;
    if (search->state->pending++ == 0)
        search->blocker = *blocker;
}

static void note_near_miss(const struct event *message, void *argument)
{
    const struct state_search *search = argument;
    const struct blocker *wanted = &search->blocker;
    struct shared_state *state = search->state;
    bool sender = wanted->peer >= 0 && wanted->peer != message->peer;
    bool tag = wanted->tag >= 0 && wanted->tag != message->tag;
    bool communicator = wanted->context != message->context;
    enum near_miss miss = tag ? MISS_TAG : communicator ? MISS_COMMUNICATOR : MISS_SENDER;
    if (sender + tag + communicator != 1 || miss <= state->miss ||
        message->context % CONTEXT_USES != CONTEXT_POINT_TO_POINT)
        return;
    state->miss = miss;
    state->miss_peer = sender ? message->peer : 0;
    state->miss_tag = message->tag;
    describe_communicator(&state->miss_communicator, message->context);
}

static int describe_blocker(struct shared_state *state, struct wait *wait)
{
    struct state_search search = {state, {.cause = CAUSE_PROGRAM, .peer = -1}};
    const struct blocker *blocker = &search.blocker;
    if (wait)
        search.blocker = blocker_of_wait(wait);
    else
        pending_requests_each(note_pending, &search);
    state->cause = blocker->cause;
    state->on_world = blocker->context < CONTEXT_USES;
    if (!state->on_world)
        describe_communicator(&state->communicator, blocker->context);
    if (blocker->cause == CAUSE_PROGRAM) {
        const struct progress_source *source = wait ? source_busy(false) : NULL;
        snprintf(state->source, sizeof state->source, "%s", source ? source->name : "");
    } else if (blocker->cause != CAUSE_STRAGGLER) {
        state->sending = blocker->sending;
        state->synchronous = blocker->synchronous;
        state->tag = blocker->tag;
        state->bytes = blocker->sending ? blocker->bytes : 0;
    }
    if (blocker->cause == CAUSE_LATE_SENDER)
        p2p_each_early_arrival(note_near_miss, &search);
    return blocker->peer;
}

/* Only a thread itself can unwind its stack, since Weir sends no signals. */
static void capture_stack(struct thread_stack *stack)
{
    stack->count = stack_capture_call(current_call.site, stack->addresses, NULL, FRAMES_KEPT);
    stack->script_count = python_is_only_thread() ? python_capture(stack->script, FRAMES_KEPT) : 0;
    if (stack->script_count)
        stack->count = python_frames_below(stack->addresses, stack->count);
}

void state_note_stack(struct wait *wait)
{
    if (!wait->stack)
        capture_stack(wait->stack = memory_allocate(sizeof *wait->stack));
}

static void write_stack(FILE *out, const struct call *call, const struct thread_stack *stack,
                        struct shared_state *state)
{
    const struct script_frame *script = stack->script;
    fprintf(out, "=%s\n", call->name);
    stack_write_sites(out, stack->addresses, stack->count);
    for (int i = 0; i < stack->script_count; i++) {
        const struct script_function *function = script[i].function;
        fprintf(out, "=%s() at %s:%d\n", function->name, basename(function->file), script[i].line);
        if (!*state->script_place && !script_is_library(function->file))
            snprintf(state->script_place, sizeof state->script_place, "%s:%d",
                     basename(function->file), script[i].line);
    }
}

static void write_state(FILE *out, struct wait *wait)
{
    struct thread_state state;
    memset(&state, 0, sizeof state);
    state.shared.blocked = wait;
    state.peer = describe_blocker(&state.shared, wait);
    state.pid = getpid();
    state.early_bytes = counters.early_bytes;
    state.early_budget = counters.early_budget;
    const struct call *call = wait ? &wait->call : latest_call;
    char *stack = NULL;
    FILE *lines = call && call->name ? open_memstream(&stack, &state.stack_bytes) : NULL;
    if (lines) {
        snprintf(state.shared.call, sizeof state.shared.call, "%s", call->name);
        if (call->site)
            copy_site(&state.shared.site, call->site);
        struct thread_stack own;
        const struct thread_stack *known = wait ? wait->stack : NULL;
        if (!known && thread_role != THREAD_HELPER && call->site == current_call.site) {
            capture_stack(&own);
            known = &own;
        }
        if (call->site && known)
            write_stack(lines, call, known, &state.shared);
        fclose(lines);
    }
    fwrite(&state, sizeof state, 1, out);
    if (stack)
        fputs(stack, out);
    free(stack);
}

static bool write_states(FILE *out, enum ending ending, size_t *cursor)
{
    (void)cursor;
    deadlock_reported |= ending == ENDING_DEADLOCKED;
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

/* Collectives within a host may send no frame, so they are counted too. */
struct rank_motion state_motion(void)
{
    struct rank_motion motion;
    memset(&motion, 0, sizeof motion);
    motion.activity = rank_activity();
    motion.polls = engine.fruitless_polls;
    motion.blocked = !list_empty(&engine.waits);
    LIST_EACH (link, &communicators) {
        const struct comm *comm = CONTAINER_OF(link, struct comm, link);
        for (size_t form = 0; form < COUNT_OF(comm->collective_counts); form++)
            motion.activity += comm->collective_counts[form];
    }
    return motion;
}

static bool write_motion(FILE *out, enum ending ending, size_t *cursor)
{
    (void)ending, (void)cursor;
    struct rank_motion motion = state_motion();
    fwrite(&motion, sizeof motion, 1, out);
    return false;
}

void state_start(void)
{
    if (gettid() == getpid())
        latest_call = &current_call;
    gather_register(QUESTION_STATE, write_states);
    gather_register(QUESTION_ACTIVITY, write_motion);
}

bool state_deadlock_reported(void)
{
    return deadlock_reported;
}
