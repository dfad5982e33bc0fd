#include "observe/check.h"

#include "base/error.h"
#include "observe/observers.h"
#include "observe/site.h"

#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The low bits of a context's id; only the program's own sends and receives have none. */
enum { CONTEXT_USE_BITS = 3, UNRECEIVED_SHOWN = 10, OPERATION_TEXT_LIMIT = 512 };

/* A send or receive of the program's, between its start and its completion. */
struct operation {
    struct event event;
    struct data data;
    struct call call;
    uint64_t contents; /* of a send's buffer, hashed */
    struct run *runs;  /* of a receive's buffer */
};

/* Memory that a receive may write. Those in `receiving` never overlap. */
struct run {
    const char *begin, *end;
    struct operation *owner;
    struct run *next;
};

enum finding { SIGNATURE_DIFFERS, BUFFER_CHANGED, BUFFERS_OVERLAP, NEVER_COMPLETED };

static void *operations, *receiving, *reported; /* trees of <search.h> */
static pid_t failed_process;

static void fail_at_exit(int status, void *unused)
{
    (void)unused;
    /* glibc runs the remaining handlers, and ends with the status of the last call. */
    if (status == 0 && getpid() == failed_process)
        exit(1);
}

static PRINTF_LIKE(1, 2) void complain(const char *format, ...)
{
    char words[3 * OPERATION_TEXT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    warn("check: %s", words);
    if (!failed_process) {
        failed_process = getpid();
        on_exit(fail_at_exit, NULL);
    }
}

static int key_compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool is_news(enum finding finding, const struct call *call)
{
    const void *key = (const void *)((uintptr_t)call->site << 2 | finding);
    return !tfind(key, &reported, key_compare) && tsearch(key, &reported, key_compare);
}

static int operation_compare(const void *a, const void *b)
{
    return key_compare(((const struct operation *)a)->event.request,
                       ((const struct operation *)b)->event.request);
}

static struct operation *operation_find(const struct event *event)
{
    struct operation **found =
        tfind(&(struct operation){.event = *event}, &operations, operation_compare);
    return found ? *found : NULL;
}

static void operation_describe(const struct operation *operation, char text[OPERATION_TEXT_LIMIT])
{
    char line[SITE_TEXT_LIMIT], peer[32] = "any rank", tag[32] = "any tag";
    struct site site = site_locate(operation->call.site);
    site_describe(&site, line);
    if (operation->event.peer >= 0)
        snprintf(peer, sizeof peer, "rank %d", operation->event.peer);
    if (operation->event.tag >= 0)
        snprintf(tag, sizeof tag, "tag %d", operation->event.tag);
    snprintf(text, OPERATION_TEXT_LIMIT, "%s at %s (%s %s, %s)", operation->call.name, line,
             operation->event.sending ? "to" : "from", peer, tag);
}

static void hash_run(void *argument, char *address, int64_t bytes)
{
    uint64_t *hash = argument;
    for (int64_t at = 0; at < bytes; at += 8) {
        uint64_t word = 0;
        memcpy(&word, address + at, (size_t)MIN(8, bytes - at));
        *hash = (*hash ^ word) * 0x9e3779b97f4a7c15U;
        *hash ^= *hash >> 32;
    }
}

uint64_t check_contents(const struct data *data)
{
    uint64_t hash = 1;
    data_each_run(data, 0, data->bytes, hash_run, &hash);
    return hash;
}

/* Runs that overlap are equal, so a search finds whichever is in the way. */
static int run_compare(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return (a->begin >= b->end) - (a->end <= b->begin);
}

static void claim_run(void *argument, char *address, int64_t bytes)
{
    struct operation *operation = argument;
    if (bytes == 0)
        return;
    struct run *run = memory_copy_of(
        &(struct run){address, address + bytes, operation, operation->runs}, sizeof *run);
    struct run **holder = tsearch(run, &receiving, run_compare);
    if (holder && *holder == run) {
        operation->runs = run;
        return;
    }
    free(run);
    if (!holder || !is_news(BUFFERS_OVERLAP, &operation->call))
        return;
    char later[OPERATION_TEXT_LIMIT], earlier[OPERATION_TEXT_LIMIT] = "itself, by its datatype";
    operation_describe(operation, later);
    if ((*holder)->owner != operation)
        operation_describe((*holder)->owner, earlier);
    complain("receive buffers overlap: %s shares memory with %s. Give each pending receive memory "
             "of its own",
             later, earlier);
}

static void operation_begin(const struct event *event)
{
    struct operation *operation = memory_allocate(sizeof *operation);
    *operation = (struct operation){.event = *event, .data = *event->data, .call = current_call};
    tsearch(operation, &operations, operation_compare);
    if (event->sending)
        operation->contents = check_contents(event->data);
    else
        data_each_run(event->data, 0, event->data->bytes, claim_run, operation);
}

static void operation_end(struct operation *operation)
{
    if (operation->event.sending && check_contents(&operation->data) != operation->contents &&
        is_news(BUFFER_CHANGED, &operation->call)) {
        char text[OPERATION_TEXT_LIMIT];
        operation_describe(operation, text);
        complain("the send buffer of %s changed while the message was in flight. Wait for the "
                 "send before writing to it",
                 text);
    }
    while (operation->runs) {
        struct run *run = operation->runs;
        operation->runs = run->next;
        tdelete(run, &receiving, run_compare);
        free(run);
    }
    tdelete(operation, &operations, operation_compare);
    free(operation);
}

void check_event(enum event_kind kind, const struct event *event)
{
    if (kind == EVENT_MESSAGE_DISCARDED) {
        check_unreceived(event);
    } else if (kind == EVENT_REQUEST_ACTIVATE) {
        if (!(event->context & CONTEXT_USE_BITS) && !event->cancelled && current_call.name)
            operation_begin(event);
    } else if (kind == EVENT_REQUEST_COMPLETE) {
        struct operation *operation = operation_find(event);
        if (operation)
            operation_end(operation);
    }
}

void check_signature(const struct event *message, uint64_t sent_signature)
{
    /* A message that is too long is reported as truncated. */
    if (!sent_signature || message->bytes > message->data->bytes)
        return;
    uint64_t expected = data_signature(message->data, message->bytes);
    const struct operation *receive = operation_find(message);
    if (!expected || expected == sent_signature || !receive ||
        !is_news(SIGNATURE_DIFFERS, &receive->call))
        return;
    char text[OPERATION_TEXT_LIMIT];
    operation_describe(receive, text);
    complain("type signatures differ: %s reads rank %d's %" PRId64 " bytes as "
             "other basic types than they were sent as. Use matching datatypes",
             text, message->peer, message->bytes);
}

void check_collective_input(const struct call *start, const struct data *data, uint64_t contents)
{
    if (check_contents(data) == contents || !is_news(BUFFER_CHANGED, start))
        return;
    char line[SITE_TEXT_LIMIT];
    struct site site = site_locate(start->site);
    site_describe(&site, line);
    complain("the send buffer of %s at %s changed before the collective completed. Wait for the "
             "request before writing to it",
             start->name, line);
}

void check_unreceived(const struct event *message)
{
    static int count;
    if (message->context & CONTEXT_USE_BITS || count > UNRECEIVED_SHOWN)
        return;
    const char *name = observers.context_name(message->context);
    if (count++ == UNRECEIVED_SHOWN)
        complain("still more messages were never received");
    else
        complain("the message from rank %d (tag %d, %" PRId64 " bytes%s%s) was never received",
                 message->peer, message->tag, message->bytes, *name ? ", on " : "", name);
}

static void report_unfinished(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct operation *operation = *(struct operation *const *)node;
    if ((visit == postorder || visit == leaf) && is_news(NEVER_COMPLETED, &operation->call)) {
        char text[OPERATION_TEXT_LIMIT];
        operation_describe(operation, text);
        complain("%s had not completed at MPI_Finalize", text);
    }
}

void check_unfinished(void)
{
    twalk(operations, report_unfinished);
}
