#include "p2p/trouble.h"

#include "base/error.h"
#include "engine/source.h"
#include "p2p/cancel.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "process/process.h"

#include <stdlib.h>

/* The contexts whose grace period runs, which all last equally long, oldest first. */
struct grace {
    struct link link;
    uint64_t context;
    int64_t ends;
};

static struct list graces;
static struct progress_source grace_source = {.name = "a collective that has lost a rank"};
static struct late_task grace_timer;

static struct list watchers;

void context_watch(struct context_watcher *watcher)
{
    list_append(&watchers, &watcher->link);
}

static void change_announce(const struct context *context)
{
    LIST_EACH (link, &watchers)
        CONTAINER_OF(link, struct context_watcher, link)->changed(context);
    engine_interrupt();
}

static bool is_collective(const struct context *context)
{
    return context->id % CONTEXT_USES == CONTEXT_COLLECTIVE;
}

/* A send that was discarded earlier has left its context's list, so the flows are searched. */
static void sends_review(const struct context *context)
{
    TABLE_EACH (entry, &endpoints.by_process) {
        struct flow *flow = ((struct endpoint *)entry->value)->flow;
        if (!flow)
            continue;
        LIST_EACH_SAFE (link, &flow->sends) {
            struct send *send = CONTAINER_OF(link, struct send, flow_link);
            if (send->context == context->id && send->discarded)
                send_settle(send);
        }
    }
}

void contexts_note_death(void)
{
    size_t count = 0;
    struct context **all = memory_zeroed(contexts.by_id.count + 1, sizeof(struct context *));
    TABLE_EACH (entry, &contexts.by_id)
        all[count++] = entry->value;
    for (size_t i = 0; i < count; i++) {
        receives_fail_refused(all[i]);
        context_collect(all[i]);
    }
    free(all);
}

void context_trouble(struct context *context, bool unacknowledged)
{
    bool news = !context->troubled;
    context->troubled = true;
    context->unacknowledged |= unacknowledged;
    receives_fail_refused(context);
    if (news && is_collective(context))
        sends_review(context);
    if (queue_first(&context->posted) || !list_empty(&context->sends))
        context_note_wait(context);
    requests_completed++; /* a wildcard receive may now be suspended */
    change_announce(context);
}

/* Cancelling one held send may let others depart and finish, so each is found anew by its name. */
static void sends_withdraw(struct context *context)
{
    size_t count = 0, next = 0;
    LIST_EACH (link, &context->sends)
        count++;
    uint32_t *names = memory_zeroed(count + 1, sizeof *names);
    LIST_EACH (link, &context->sends)
        names[next++] = send_name(CONTAINER_OF(link, struct send, context_link));
    while (next--) { /* newest first, so that none departs after an earlier one was withdrawn */
        struct send *send = handle_find(HANDLE_SEND, names[next]);
        if (!send || send->state == SEND_RECORDED)
            continue;
        int peer = send->peer;
        send_withdraw(send);
        context_tell_given_up(context, peer);
    }
    free(names);
}

void context_break(struct context *context, int error)
{
    if (context->error && error != MPIX_ERR_REVOKED)
        return;
    context->error = error;
    context->troubled = true;
    context->opened++; /* keeps it while its last operations end */
    context_own(context);
    receives_fail_refused(context);
    context_seal(context);
    sends_withdraw(context);
    sends_review(context);
    change_announce(context);
    context->opened--;
    context_collect(context);
}

static void graces_end(struct task *task)
{
    (void)task;
    for (struct grace *grace; (grace = (struct grace *)graces.first);) {
        struct context *context = context_find(grace->context);
        if (context && !context->error && clock_now() < grace->ends) {
            late_task_post(&grace_timer);
            return;
        }
        free(list_pop(&graces));
        source_end(&grace_source);
        if (context && !context->error)
            context_break(context, MPIX_ERR_PROC_FAILED);
    }
}

void context_note_wait(struct context *context)
{
    if (!is_collective(context) || context->error || context_extras(context)->in_grace)
        return;
    context->extras->in_grace = true;
    struct grace grace = {.context = context->id, .ends = clock_now() + GRACE_PERIOD};
    list_append(&graces, memory_copy_of(&grace, sizeof grace));
    source_begin(&grace_source);
    late_task_post(&grace_timer);
}

int context_refusal(const struct context *context, int process)
{
    if (context->error)
        return context->error;
    if (process == ANY)
        return context->unacknowledged ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS;
    /* Word that a peer has given up counts only once the death behind it is known here too. */
    bool given_up = context->troubled && context->extras &&
                    table_get(&context->extras->given_up, (uint64_t)process);
    return given_up || process_has_died(process) ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS;
}

void context_tell_given_up(struct context *context, int process)
{
    struct table *told = &context_extras(context)->told_given_up;
    if (context->error != MPIX_ERR_PROC_FAILED || table_get(told, (uint64_t)process))
        return;
    table_put(told, (uint64_t)process, context);
    envelope_send(endpoint_of(process), FRAME_GIVEN_UP, context->id, 0, 0);
}

static void on_given_up(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    struct context *context = context_find(((const struct envelope *)frame)->context);
    if (!context || !context->opened || context->error)
        return;
    table_put(&context_extras(context)->given_up, (uint64_t)from->process, context);
    receives_fail_refused(context);
}

int trouble_explain(int error, int process)
{
    if (error == MPIX_ERR_REVOKED)
        return fail(error, "the communicator has been revoked");
    if (error == MPI_ERR_PROC_ABORTED)
        return fail(error, "%s has ended, so this message cannot pass", process_name(process));
    if (process == ANY)
        return fail(error,
                    "a rank that could have sent this message has died; MPIX_Comm_ack_failed "
                    "lets wildcard receives go on");
    if (process_has_died(process))
        return fail(error, "%s has died", process_name(process));
    return fail(error, "a rank of the communicator has died");
}

void trouble_start(void)
{
    grace_timer.task.run = graces_end;
    frame_register(FRAME_GIVEN_UP, sizeof(struct envelope), on_given_up);
}
