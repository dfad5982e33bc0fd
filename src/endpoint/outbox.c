#include "endpoint/outbox.h"

#include "endpoint/frame.h"
#include "endpoint/presence.h"

#include <stdlib.h>
#include <string.h>

struct outboxes outboxes;

void frame_commit_quietly(struct endpoint *to, size_t bytes, bool more_follows)
{
    frames.sent++;
    outboxes.writes++;
    to->transport->commit(to, bytes, more_follows);
    if (to->transport->keeps_output)
        attention_request();
}

void frame_commit(struct endpoint *to, const void *frame, size_t bytes)
{
    bool uncounted = *(const uint8_t *)frame >= FRAMES_DIAGNOSIS;
    if (!uncounted)
        idleness_end();
    to->urgent = true;
    frame_commit_quietly(to, bytes, false);
    frames.sent -= uncounted;
}

static void parcel_queue(struct endpoint *to, struct parcel *parcel)
{
    if (list_empty(&to->outbox))
        list_append(&outboxes.backlog, &to->backlog_link);
    list_append(&to->outbox, &parcel->link);
    attention_request();
}

void outbox_post(struct endpoint *to, struct parcel *parcel)
{
    if (!endpoint_ended(to) && (!list_empty(&to->outbox) || !parcel->write(parcel, to)))
        parcel_queue(to, parcel);
    else if (parcel->written)
        parcel->written(parcel);
}

static void outbox_drain(struct endpoint *to)
{
    for (bool last = false; !last;) {
        struct parcel *parcel = CONTAINER_OF(to->outbox.first, struct parcel, link);
        if (!endpoint_ended(to) && !parcel->write(parcel, to))
            return;
        list_remove(&to->outbox, &parcel->link);
        last = list_empty(&to->outbox);
        if (last)
            list_remove(&outboxes.backlog, &to->backlog_link);
        if (parcel->written)
            parcel->written(parcel);
    }
}

void outbox_drop(struct endpoint *to)
{
    if (!list_empty(&to->outbox))
        outbox_drain(to);
}

bool outbox_poll(void)
{
    uint64_t before = outboxes.writes;
    LIST_EACH_SAFE (link, &outboxes.backlog)
        outbox_drain(CONTAINER_OF(link, struct endpoint, backlog_link));
    return outboxes.writes != before;
}

struct kept_frame {
    struct parcel parcel;
    size_t bytes;
    char frame[];
};

static bool kept_frame_write(struct parcel *parcel, struct endpoint *to)
{
    struct kept_frame *kept = CONTAINER_OF(parcel, struct kept_frame, parcel);
    void *frame = frame_reserve(to, kept->bytes);
    if (frame)
        frame_commit(to, memcpy(frame, kept->frame, kept->bytes), kept->bytes);
    return frame;
}

static void kept_frame_free(struct parcel *parcel)
{
    free(CONTAINER_OF(parcel, struct kept_frame, parcel));
}

void frame_send(struct endpoint *to, const void *header, size_t header_bytes, const void *payload,
                size_t payload_bytes)
{
    size_t bytes = header_bytes + payload_bytes;
    if (endpoint_ended(to))
        return;
    char *frame = list_empty(&to->outbox) ? frame_reserve(to, bytes) : NULL;
    bool now = frame;
    if (!now) {
        struct kept_frame *kept = memory_allocate(sizeof *kept + bytes);
        kept->parcel = (struct parcel){.write = kept_frame_write, .written = kept_frame_free};
        kept->bytes = bytes;
        parcel_queue(to, &kept->parcel);
        frame = kept->frame;
    }
    memcpy(frame, header, header_bytes);
    if (payload_bytes)
        memcpy(frame + header_bytes, payload, payload_bytes);
    if (now)
        frame_commit(to, frame, bytes);
}
