#include "p2p/bsend.h"

#include "base/error.h"
#include "p2p/cancel.h"

#include <stdlib.h>

/* Well within either ABI's MPI_BSEND_OVERHEAD. It bounds the number of messages. */
enum { MESSAGE_OVERHEAD = 32 };

struct bsend_buffer {
    char *base;
    int64_t bytes, used;
    struct list by_place, by_age; /* the messages that have not left */
    struct link *latest;          /* in `by_place`: the next message goes after it, if it fits */
    uint64_t messages;            /* ever */
    struct list flushes;
};

struct buffered_message {
    struct request request; /* the program's, if it asked for one */
    bool requested;
    struct bsend_buffer *buffer; /* NULL once it has left */
    struct link place_link, age_link;
    uint64_t number;
    int64_t start, end;
    void *memory; /* of its own, or NULL */
    struct request *send;
    struct join join;
};

struct buffer_flush {
    struct request request;
    struct link link;
    struct bsend_buffer *buffer;
    uint64_t through; /* the number of the last message that it waits for */
};

static struct buffered_message *message_placed(struct link *link)
{
    return CONTAINER_OF(link, struct buffered_message, place_link);
}

static struct buffered_message *message_oldest(const struct bsend_buffer *buffer)
{
    struct link *first = buffer->by_age.first;
    return first ? CONTAINER_OF(first, struct buffered_message, age_link) : NULL;
}

struct bsend_buffer *bsend_attach(void *base, int64_t bytes)
{
    return memory_copy_of(&(struct bsend_buffer){.base = base, .bytes = bytes},
                          sizeof(struct bsend_buffer));
}

void bsend_describe(const struct bsend_buffer *buffer, void **base, int64_t *bytes)
{
    *base = buffer->base;
    *bytes = buffer->bytes;
}

static void flushes_settle(struct bsend_buffer *buffer)
{
    const struct buffered_message *oldest = message_oldest(buffer);
    LIST_EACH_SAFE (link, &buffer->flushes) {
        struct buffer_flush *flush = CONTAINER_OF(link, struct buffer_flush, link);
        if (oldest && oldest->number <= flush->through)
            return;
        list_remove(&buffer->flushes, link);
        request_complete(&flush->request);
    }
}

static void flush_blocker(struct request *request, struct blocker *blocker)
{
    struct request *send = message_oldest(((struct buffer_flush *)request)->buffer)->send;
    send->kind->blocker(send, blocker);
}

static void flush_destroy(struct request *request)
{
    free(request);
}

struct request *bsend_flush(struct bsend_buffer *buffer)
{
    static const struct request_kind kind = {.blocker = flush_blocker, .destroy = flush_destroy};
    struct buffer_flush *flush = memory_allocate(sizeof *flush);
    request_init(&flush->request, &kind);
    request_activate(&flush->request);
    if (!buffer) {
        request_complete(&flush->request);
        return &flush->request;
    }
    flush->buffer = buffer;
    flush->through = buffer->messages;
    list_append(&buffer->flushes, &flush->link);
    flushes_settle(buffer);
    return &flush->request;
}

void bsend_detach(struct bsend_buffer **attached)
{
    struct bsend_buffer *buffer = *attached;
    if (!buffer)
        return;
    *attached = NULL;
    struct request *flush = bsend_flush(buffer);
    request_wait(flush);
    p2p_free(flush);
    free(buffer);
}

/* The free bytes that follow this message, or with NULL, that begin the buffer. */
static int64_t gap_after(const struct bsend_buffer *buffer, struct link *link)
{
    struct link *next = link ? link->next : buffer->by_place.first;
    return (next ? message_placed(next)->start : buffer->bytes) -
           (link ? message_placed(link)->end : 0);
}

/* Goes round the buffer like the standard's model, but also uses what left out of turn. */
static bool gap_find(const struct bsend_buffer *buffer, int64_t bytes, struct link **after)
{
    *after = buffer->latest;
    do {
        if (gap_after(buffer, *after) >= bytes)
            return true;
        *after = *after ? (*after)->next : buffer->by_place.first;
    } while (*after != buffer->latest);
    return false;
}

static void message_collect(struct buffered_message *message)
{
    if (message->buffer || message->requested)
        return;
    p2p_free(message->send);
    free(message);
}

static void message_left(struct task *task)
{
    struct buffered_message *message = CONTAINER_OF(task, struct buffered_message, join.task);
    struct bsend_buffer *buffer = message->buffer;
    if (buffer) {
        if (buffer->latest == &message->place_link)
            buffer->latest = message->place_link.previous;
        list_remove(&buffer->by_place, &message->place_link);
        list_remove(&buffer->by_age, &message->age_link);
        buffer->used -= message->end - message->start;
        free(message->memory);
        message->buffer = NULL;
        flushes_settle(buffer);
    }
    if (message->requested && !message->request.done) { /* it was being cancelled */
        message->request.cancelled = message->send->cancelled;
        request_complete(&message->request);
    } else {
        message_collect(message);
    }
}

static void message_blocker(struct request *request, struct blocker *blocker)
{
    struct request *send = ((struct buffered_message *)request)->send;
    send->kind->blocker(send, blocker);
}

static void message_destroy(struct request *request)
{
    struct buffered_message *message = (struct buffered_message *)request;
    message->requested = false;
    message_collect(message);
}

static int message_cancel(struct request *request)
{
    struct buffered_message *message = (struct buffered_message *)request;
    if (!request->done || request->cancelled || message->send->kind->cancel(message->send))
        return MPI_SUCCESS;
    if (message->send->done) {
        request->cancelled = message->send->cancelled;
    } else if (send_is_cancelling(message->send)) {
        request_activate(request);
        task_cancel(&message->join.task);
        if (!message->send->join)
            request_join(message->send, &message->join);
    }
    return MPI_SUCCESS;
}

static int room_find(struct bsend_buffer *buffer, int64_t bytes, struct link **after)
{
    if (!buffer)
        return fail(MPI_ERR_BUFFER,
                    "no buffer is attached, and the message needs %lld bytes: call "
                    "MPI_Buffer_attach first",
                    (long long)bytes + MPI_BSEND_OVERHEAD);
    *after = NULL;
    if (buffer->bytes < 0 || gap_find(buffer, bytes + MESSAGE_OVERHEAD, after))
        return MPI_SUCCESS;
    while (engine_progress(NULL) && !gap_find(buffer, bytes + MESSAGE_OVERHEAD, after))
        continue;
    if (gap_find(buffer, bytes + MESSAGE_OVERHEAD, after))
        return MPI_SUCCESS;
    return fail(MPI_ERR_BUFFER,
                "the message needs %lld bytes in one piece (%lld and overhead), but %lld of the "
                "attached buffer's %lld are free",
                (long long)bytes + MESSAGE_OVERHEAD, (long long)bytes,
                (long long)(buffer->bytes - buffer->used), (long long)buffer->bytes);
}

int bsend_start(struct bsend_buffer *buffer, const struct route *to, const struct data *data,
                struct request **request)
{
    static const struct request_kind kind = {
        .blocker = message_blocker, .destroy = message_destroy, .cancel = message_cancel};
    struct link *after;
    TRY(room_find(buffer, data->bytes, &after));
    void *memory = buffer->bytes < 0 ? malloc((size_t)MAX(data->bytes, 1)) : NULL;
    if (buffer->bytes < 0 && !memory)
        return fail(MPI_ERR_BUFFER, "cannot allocate %lld bytes for the automatic buffer",
                    (long long)data->bytes);
    struct buffered_message *message = memory_allocate(sizeof *message);
    *message = (struct buffered_message){.request = {.kind = &kind, .active = true, .done = true},
                                         .requested = request != NULL,
                                         .buffer = buffer,
                                         .number = ++buffer->messages,
                                         .start = after ? message_placed(after)->end : 0,
                                         .memory = memory,
                                         .join.task.run = message_left};
    message->end = message->start + data->bytes + MESSAGE_OVERHEAD;
    buffer->used += message->end - message->start;
    list_insert(&buffer->by_place, after, buffer->latest = &message->place_link);
    list_append(&buffer->by_age, &message->age_link);
    struct data copy = data_of_bytes(
        message->memory ? message->memory : buffer->base + message->start, data->bytes);
    WORK(WORK_COPYING, to->peer, data->bytes, data_pack(data, 0, copy.base, data->bytes));
    message->send = p2p_isend(to, &copy);
    if (request)
        *request = &message->request;
    request_join(message->send, &message->join);
    if (message->send->done)
        message_left(&message->join.task);
    return MPI_SUCCESS;
}
