#include "p2p/request.h"

#include "engine/sleep.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/trouble.h"

uint64_t requests_completed;

void request_complete_slowly(struct request *request)
{
    if (engine_lock_state.sleepers)
        sleeper_wake_for(&request->done);
    if (error_is_fault(request->error))
        engine_interrupt();
    struct join *join = request->join;
    request->join = NULL;
    if (join && --join->unfinished == 0)
        task_post(&join->task);
    if (request->abandoned)
        request->kind->destroy(request);
}

void request_note_failed_poll(struct request *request)
{
    struct blocker blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};
    request->kind->blocker(request, &blocker);
    event_poll_failed(&blocker);
}

void request_join(struct request *request, struct join *join)
{
    if (request->done)
        return;
    request->join = join;
    join->unfinished++;
}

OUT_OF_LINE static void request_abandon(struct request *request)
{
    request->abandoned = true;
    if (request->kind == &send_kind)
        send_settle((struct send *)request);
}

SHORT_PATH void p2p_free(struct request *request)
{
    if (unlikely(!request->done && request->active))
        request_abandon(request);
    else if (request->kind == &receive_kind) /* by name, so that these two are inlined */
        receive_destroy(request);
    else if (request->kind == &send_kind)
        send_destroy(request);
    else
        request->kind->destroy(request);
}

struct request_wait {
    struct wait wait;
    struct request *request;
};

static void awaited_blocker(struct wait *wait, struct blocker *blocker)
{
    struct request *request = CONTAINER_OF(wait, struct request_wait, wait)->request;
    request->kind->blocker(request, blocker);
}

void request_wait_among(struct request *request, bool last)
{
    struct request_wait waiting = {{.blocker = awaited_blocker}, request};
    waiting.wait.flag = &request->done;
    waiting.wait.more_awaited = !last;
    waiting.wait.interruptible = true;
    waiting.wait.interruptions = engine.interruptions;
    engine_wait(&waiting.wait);
}
