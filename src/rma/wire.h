/* The frames of one-sided communication.
 *
 * A chunk is complete in itself: it names the bytes that it touches as runs, so a target keeps no
 * datatype and no state between chunks. It is applied on arrival and answered at most once. */
#pragma once

#include "endpoint/frame.h"
#include "rma/window.h"

enum {
    FRAME_CHUNK = FRAMES_RMA,
    FRAME_ANSWER,
    FRAME_GRANT,
    FRAME_DESCRIPTION,
    FRAME_CONFLICT,
    FRAME_LEAVE,
    FRAME_BLOCK_FREED
};

enum action {
    ACTION_PUT,
    ACTION_GET,
    ACTION_ACCUMULATE,
    ACTION_GET_ACCUMULATE,
    ACTION_COMPARE_AND_SWAP,
    ACTION_NOTE, /* for WEIR_CHECK: its data is a struct access_note, and touches no window */
    /* The rest carry no data. */
    ACTION_FLUSH,
    ACTION_LOCK_SHARED,
    ACTION_LOCK_EXCLUSIVE,
    ACTION_UNLOCK,
    ACTION_LOCK_FREED, /* by a rank that maps it, while others wait for it through frames */
    ACTION_DESCRIBE,
    ACTION_RETRACT, /* the origin's notes */
    ACTION_RETRACT_FETCHES,
    ACTION_POST,
    ACTION_COMPLETE,
};

static inline bool action_fetches(enum action action)
{
    return action == ACTION_GET || action == ACTION_GET_ACCUMULATE ||
           action == ACTION_COMPARE_AND_SWAP;
}

/* `count` pieces of `length` bytes, `stride` apart, from `offset` in the window. */
struct chunk_run {
    int64_t offset, stride;
    uint32_t length, count;
};

enum { CHUNK_RUNS = 128, CHUNK_BYTES = 64 * 1024, POSITION_BITS = 23 };

/* After the runs come the origin's packed bytes, if the action has any, and then the value that a
 * compare-and-swap expects. */
struct chunk {
    uint8_t kind, action, op, element;
    uint32_t position : POSITION_BITS; /* the low bits of the origin's queue's, after this chunk */
    uint32_t wants_answer : 1, run_count : 8;
    uint64_t window;
    struct chunk_run runs[];
};

enum refusal { REFUSAL_NONE, REFUSAL_RANGE, REFUSAL_NO_WINDOW };

/* Acknowledges a chunk and all before it. The `fetched` bytes follow, unless it was refused. */
struct chunk_answer {
    uint8_t kind;
    uint8_t refused; /* an enum refusal */
    uint8_t unused[6];
    uint32_t position;
    uint32_t fetched;
    uint64_t window; /* if it was refused */
};

struct grant {
    uint8_t kind;
    uint8_t denied; /* the lock is taken, and the window is revoked */
    uint8_t unused[6];
    uint64_t window;
};

/* Answers ACTION_DESCRIBE. */
struct window_description {
    uint8_t kind;
    uint8_t exposed; /* the transport that carries this frame can reach `memory` */
    uint8_t unused[6];
    uint64_t window;
    int64_t size, displacement_unit;
    struct remote_memory memory;
};

/* From the last rank to release a host's block, to the one that allocated it. */
struct block_freed {
    uint8_t kind, unused[7];
    uint64_t place;
};

/* The window that a frame names, and its sender there. Both refuse the frame if there is none.
 * With fault tolerance a rank may have withdrawn a window that others still use, and both are NULL
 * then. */
struct window *wire_window(struct endpoint *from, uint64_t id);
struct target *wire_sender(struct endpoint *from, struct window *window);

frame_handler serve_chunk, origin_queue_take_answer, window_lock_take_grant,
    target_take_description, checked_take_conflict, window_host_take_freed;
