#include "diagnose/stuck.h"

#include "base/thread.h"
#include "endpoint/outbox.h"
#include "engine/source.h"
#include "p2p/request.h"

#include <dirent.h>

static const struct blocker no_blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};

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

static void note_cause(const struct blocker *blocker, void *causes)
{
    *(unsigned *)causes |= 1U << blocker->cause;
}

/* Whether any wait or request has one of the causes, which are a bit each. */
static bool anything_waits_for(unsigned wanted)
{
    unsigned causes = 0;
    LIST_EACH (link, &engine.waits) {
        struct blocker blocker = blocker_of_wait(CONTAINER_OF(link, struct wait, link));
        note_cause(&blocker, &causes);
    }
    pending_requests_each(note_cause, &causes);
    return causes & wanted;
}

static bool tasks_remain(void)
{
    return engine.tasks_posted || engine.tasks_running || !list_empty(&engine.late_tasks);
}

static void note_transfer(void *transfer, void *found)
{
    (void)transfer;
    *(bool *)found = true;
}

static bool data_is_moving(void)
{
    bool moving = !list_empty(&outboxes.backlog);
    handle_each(HANDLE_TRANSFER, note_transfer, &moving);
    TABLE_EACH (entry, &endpoints.by_process)
        moving |= ((struct endpoint *)entry->value)->raw != NULL;
    return moving || anything_waits_for(1U << CAUSE_IN_FLIGHT | 1U << CAUSE_TRANSPORT_FULL);
}

static bool more_threads_than(int known)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return true;
    int threads = 0;
    for (const struct dirent *task; threads <= known && (task = readdir(tasks));)
        threads += task->d_name[0] != '.';
    closedir(tasks);
    return threads > known;
}

/* Programs complete generalized requests and partitions from other threads even when they asked for
 * a lower thread level. */
static bool another_thread_may_act(void)
{
    int blocked = 0;
    LIST_EACH (link, &engine.waits)
        blocked++;
    return (engine.threads_multiple || engine.generalized_pending ||
            anything_waits_for(1U << CAUSE_PROGRAM)) &&
           more_threads_than(blocked + threads_of_weir());
}

void stuck_start(void)
{
    static struct progress_source sources[] = {
        {.name = "work of the library's own", .is_busy = tasks_remain},
        {.name = "data on its way", .is_busy = data_is_moving},
        {.name = "another thread", .is_busy = another_thread_may_act},
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        source_register(&sources[i]);
}

bool rank_is_stuck(bool other_jobs_count)
{
    LIST_EACH (link, &engine.waits) {
        struct wait *wait = CONTAINER_OF(link, struct wait, link);
        if (wait_is_over(wait))
            return false;
    }
    return !list_empty(&engine.waits) && !source_busy(other_jobs_count);
}

uint64_t rank_activity(void)
{
    return engine.activity + frames.sent + frames.handled;
}
