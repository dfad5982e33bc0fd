/* Hands each arriving frame to the module that registered its kind. */
#pragma once

#include "endpoint/transport.h"
#include "observe/event.h"

/* The first byte of a frame. Each range belongs to one module. */
enum {
    FRAMES_P2P = 1,
    FRAMES_COLLECTIVE = 31,
    FRAMES_RMA = 32,
    FRAMES_FILE = 52,
    FRAMES_JOBS = 55,
    FRAMES_FAULT = 60,
    FRAMES_DIAGNOSIS = 64, /* left out of `sent` and `handled`, and not counted as activity */
    FRAME_STAMP = FRAMES_DIAGNOSIS,
    FRAME_KINDS = 84
};

/* The frame is valid until the handler returns. A handler may send, but must not wait or poll. */
typedef void frame_handler(struct endpoint *from, const void *frame, size_t bytes);

extern struct frames {
    uint64_t sent, handled;
} frames;

/* Frames of this kind shorter than `least_bytes` are refused before the handler sees them. */
void frame_register(int kind, size_t least_bytes, frame_handler *handler);

void frame_deliver(struct endpoint *from, const void *frame, size_t bytes);

/* Ends the job: a peer sent something that the protocol does not allow. */
COLD _Noreturn void frame_refuse(const struct endpoint *from, const char *what);

/* This thread has raised event_idle_begin(), and not yet event_idle_end(). */
extern THREAD_LOCAL bool thread_idle;

/* A waiting thread cannot know that a poll will find work, so the work itself ends the idleness. */
static inline void idleness_end(void)
{
    if (unlikely(thread_idle)) {
        thread_idle = false;
        event_idle_end();
    }
}
