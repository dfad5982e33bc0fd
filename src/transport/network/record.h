/* How frames lie on a network, and when they are kept back to share a packet.
 *
 * A record is a prefix, a frame, and zeroes up to a multiple of 8 bytes. */
#pragma once

#include "base/clock.h"
#include "base/settings.h"
#include "endpoint/frame.h"
#include "endpoint/presence.h"

#include <string.h>

struct wire_record {
    uint32_t bytes;
    uint32_t inverse; /* ~bytes, so that a stream that has lost its place is noticed */
    unsigned char frame[];
};

static inline size_t record_size(size_t frame_bytes)
{
    return sizeof(struct wire_record) + ROUND_UP(frame_bytes, 8);
}

/* Writes all of a record but its frame, and returns where that belongs. */
static inline void *record_begin(void *place, size_t frame_bytes)
{
    struct wire_record *record = place;
    memset((char *)place + record_size(frame_bytes) - 8, 0, 8);
    record->bytes = (uint32_t)frame_bytes;
    record->inverse = ~(uint32_t)frame_bytes;
    return record->frame;
}

/* Whether the program can do without this record's frame. */
static inline bool record_is_diagnosis(const void *record)
{
    return ((const struct wire_record *)record)->frame[0] >= FRAMES_DIAGNOSIS;
}

/* The size of a record whose prefix has arrived. Ends the job if the prefix is not valid. */
static inline size_t record_checked_size(const struct endpoint *from,
                                         const struct wire_record *record, size_t frame_limit)
{
    if (unlikely(record->inverse != ~record->bytes || !record->bytes ||
                 record->bytes > frame_limit))
        frame_refuse(from, "a frame of an impossible length");
    return record_size(record->bytes);
}

/* A burst is frames for one peer that follow each other closely, with no poll between them. Its
 * first frame leaves at once. A program that waits for an answer polls, so it makes no bursts. */
struct burst {
    uint64_t poll; /* how many polls there had been at the last send */
    int64_t sent_at;
};

static inline void burst_note_send(struct burst *burst, uint64_t polls)
{
    *burst = (struct burst){polls, clock_now()};
}

/* Whether a frame may wait for the next poll; `joins` says that others already do. */
static inline bool burst_continues(const struct burst *burst, uint64_t polls, bool joins)
{
    const int64_t longest_gap = 5 * MICROSECOND; /* about what a send costs */
    return burst->poll == polls && settings.progress == PROGRESS_AUTO &&
           (joins || clock_now() - burst->sent_at < longest_gap) && helper_keep_ticking();
}
