#include "observe/check.h"

#include "base/error.h"
#include "base/table.h"
#include "observe/finding.h"
#include "observe/label.h"
#include "observe/observers.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

/* The low bits of a context's id; only the program's own sends and receives have none. */
enum { CONTEXT_USE_BITS = 3, UNRECEIVED_SHOWN = 10, OPERATION_TEXT_LIMIT = 512 };

/* A send or receive of the program's, between its start and its completion. */
struct checked_message {
    struct event event;
    struct data data;
    struct call call;
    uint64_t contents;          /* of a send's buffer, hashed */
    struct receiving_run *runs; /* of a receive's buffer */
};

/* Memory that a receive may write. Those in `receiving` never overlap. */
struct receiving_run {
    const char *begin, *end;
    struct checked_message *owner;
    struct receiving_run *next;
};

static struct table operations; /* by request */
static void *receiving;         /* a tree of runs */

static struct checked_message *operation_find(const struct event *event)
{
    return table_get(&operations, (uintptr_t)event->request);
}

static void operation_describe(const struct checked_message *operation,
                               char text[OPERATION_TEXT_LIMIT])
{
    char peer[32] = "any rank", tag[32] = "any tag";
    if (operation->event.peer >= 0)
        snprintf(peer, sizeof peer, "rank %d", operation->event.peer);
    if (operation->event.tag >= 0)
        snprintf(tag, sizeof tag, "tag %d", operation->event.tag);
    snprintf(text, OPERATION_TEXT_LIMIT, "%s (%s %s, %s)", call_describe(&operation->call).text,
             operation->event.sending ? "to" : "from", peer, tag);
}

/* Runs that overlap are equal, so a search finds whichever is in the way. */
static int run_compare(const void *left, const void *right)
{
    const struct receiving_run *a = left, *b = right;
    return (a->begin >= b->end) - (a->end <= b->begin);
}

static void claim_run(void *argument, char *address, int64_t bytes)
{
    struct checked_message *operation = argument;
    if (bytes == 0)
        return;
    struct receiving_run *run = memory_copy_of(
        &(struct receiving_run){address, address + bytes, operation, operation->runs}, sizeof *run);
    struct receiving_run **holder = tsearch(run, &receiving, run_compare);
    if (holder && *holder == run) {
        operation->runs = run;
        return;
    }
    free(run);
    if (!holder || !finding_is_new(FOUND_BUFFERS_OVERLAP, &operation->call))
        return;
    char later[OPERATION_TEXT_LIMIT], earlier[OPERATION_TEXT_LIMIT] = "itself, by its datatype";
    operation_describe(operation, later);
    if ((*holder)->owner != operation)
        operation_describe((*holder)->owner, earlier);
    finding_print(
        "receive buffers overlap: %s shares memory with %s. Give each pending receive memory "
        "of its own",
        later, earlier);
}

static void operation_begin(const struct event *event)
{
    struct checked_message *operation = memory_allocate(sizeof *operation);
    *operation =
        (struct checked_message){.event = *event, .data = *event->data, .call = current_call};
    table_put(&operations, (uintptr_t)event->request, operation);
    if (!check_buffer(event->data))
        operation->data.bytes = 0;
    if (event->sending)
        operation->contents = check_contents(&operation->data);
    else
        data_each_run(event->data, 0, event->data->bytes, claim_run, operation);
}

static void operation_end(struct checked_message *operation)
{
    if (operation->event.sending && check_contents(&operation->data) != operation->contents &&
        finding_is_new(FOUND_BUFFER_CHANGED, &operation->call)) {
        char text[OPERATION_TEXT_LIMIT];
        operation_describe(operation, text);
        finding_print("the send buffer of %s changed while the message was in flight. Wait for the "
                      "send before writing to it",
                      text);
    }
    while (operation->runs) {
        struct receiving_run *run = operation->runs;
        operation->runs = run->next;
        tdelete(run, &receiving, run_compare);
        free(run);
    }
    table_remove(&operations, (uintptr_t)operation->event.request);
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
        struct checked_message *operation = operation_find(event);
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
    const struct checked_message *receive = operation_find(message);
    if (!expected || expected == sent_signature || !receive ||
        !finding_is_new(FOUND_SIGNATURES_DIFFER, &receive->call))
        return;
    char text[OPERATION_TEXT_LIMIT];
    operation_describe(receive, text);
    finding_print("type signatures differ: %s reads rank %d's %" PRId64 " bytes as "
                  "other basic types than they were sent as. Use matching datatypes",
                  text, message->peer, message->bytes);
}

void check_collective_buffer(const struct call *start, const char *side, const struct data *data,
                             uint64_t contents)
{
    if (check_contents(data) == contents || !finding_is_new(FOUND_BUFFER_CHANGED, start))
        return;
    finding_print("the %s buffer of %s changed before the collective completed. Wait for the "
                  "request before writing to it",
                  side, call_describe(start).text);
}

void check_unreceived(const struct event *message)
{
    static int count;
    if (message->context & CONTEXT_USE_BITS || count > UNRECEIVED_SHOWN)
        return;
    const char *name = label_name(message->context);
    if (count++ == UNRECEIVED_SHOWN)
        finding_print("still more messages were never received");
    else
        finding_print("the message from rank %d (tag %d, %" PRId64 " bytes%s%s) was never received",
                      message->peer, message->tag, message->bytes, *name ? ", on " : "", name);
}

void check_unfinished(void)
{
    TABLE_EACH (entry, &operations) {
        const struct checked_message *operation = entry->value;
        if (!finding_is_new(FOUND_NEVER_COMPLETED, &operation->call))
            continue;
        char text[OPERATION_TEXT_LIMIT];
        operation_describe(operation, text);
        finding_print("%s had not completed at MPI_Finalize", text);
    }
}

/* The other classes, such as those of files, can come from a program that has done nothing wrong.
 */
static bool is_misuse(int class)
{
    const int classes[] = {
        MPI_ERR_ARG,        MPI_ERR_ASSERT,    MPI_ERR_BASE,     MPI_ERR_BUFFER,
        MPI_ERR_COMM,       MPI_ERR_COUNT,     MPI_ERR_DIMS,     MPI_ERR_DISP,
        MPI_ERR_GROUP,      MPI_ERR_IN_STATUS, MPI_ERR_LOCKTYPE, MPI_ERR_NOT_SAME,
        MPI_ERR_OP,         MPI_ERR_RANK,      MPI_ERR_REQUEST,  MPI_ERR_RMA_ATTACH,
        MPI_ERR_RMA_FLAVOR, MPI_ERR_RMA_RANGE, MPI_ERR_RMA_SYNC, MPI_ERR_ROOT,
        MPI_ERR_SIZE,       MPI_ERR_TAG,       MPI_ERR_TOPOLOGY, MPI_ERR_TRUNCATE,
        MPI_ERR_TYPE,       MPI_ERR_WIN};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (classes[i] == class)
            return true;
    return false;
}

void check_error_returned(int class, const char *class_name)
{
    const char *words = error_words(class);
    if (words && is_misuse(class) && finding_is_new(FOUND_ERROR_RETURNED, &current_call))
        warn("check: %s returned %s: %s", call_describe(&current_call).text, class_name, words);
}
