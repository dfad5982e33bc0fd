/* What the files of the shared-memory transport have in common. A channel is all that this process
 * keeps for one peer. */
#pragma once

#include "transport/shm/backoff.h"
#include "transport/shm/segment.h"

enum direct_access { DIRECT_UNTRIED, DIRECT_ALLOWED, DIRECT_DENIED };

struct shm_channel {
    /* Sending: through the peer's shared ring, or through the ring of our lane there. */
    struct ring_writer writer;
    uint32_t sent; /* frames, through lanes */
    uint32_t reserved_stamp, reserved_start;
    uint16_t reserved_note;
    bool reserved_block;
    struct frame_timing reserved_timing;
    bool reserved_awaited; /* it is a turn, and the peer has a core to wait for it on */
    struct ring_slot *reserved;
    struct area *area; /* the peer's */
    bool has_lane;
    bool followed; /* it is in shm.followed */
    uint8_t side;  /* 0 for one of the pair, 1 for the other */
    uint8_t turns_held, blocks_held;
    struct ring_slot *held_turns[2]; /* both stacks have the most recently read on top */
    uint8_t held_blocks[2 * LANE_BLOCKS];
    struct backoff backoff;

    /* Receiving, while the peer has a lane here. */
    struct ring_reader reader;
    uint32_t received;
    bool may_peek; /* false while the lane is being recalled */
    struct ring_slot *peeked;

    /* By the side that sends in the lane. A turn that does not exist is an empty slot. */
    struct ring_slot *turns[2];
    struct lane *lanes[2];
    uint8_t lane_numbers[2];

    /* For stores.c. */
    char *staged_for; /* where the stage goes in the ring, or NULL if it is not in use */
    size_t streamed_from, streamed_to; /* the part of the stage that has bypassed it */
    int64_t began, peeked_at;
    struct frame_timing chosen;
    bool chosen_for_retry;
    struct store_choice store_choices[STORE_CLASSES];

    /* For lane.c. */
    uint32_t shared_sent;                   /* since we last had a lane */
    uint32_t shared_received, shared_epoch; /* in that epoch */
    uint32_t received_at_epoch;
    bool owes_return; /* we have left our lane, and the peer has not yet been told */

    /* For nudge.c. */
    struct link followed_link;
    bool has_room_again; /* the peer found our ring full, and we have since taken from it */
    bool waits_for_room; /* our bit in the peer's `waiting` may be set */
    bool departed;
    uint32_t departed_at; /* the position in our shared ring that its frames lie before */
    uint32_t seen_taken;
    uint32_t waits_when_rung;
    int needless_rings; /* in a row */
    int64_t stalled_since, rung_at, checked_at;

    struct endpoint *endpoint;
    struct host_seat seat;
    enum direct_access direct;
};

extern struct shm {
    struct ring_reader reader; /* of our shared ring */
    int guest;                 /* the process that the next frame from a guest is from, or -1 */
    struct shm_channel *lanes_in[LANES];
    int lanes_in_count;
    uint32_t epoch;       /* changes whenever we look for an idle lane */
    struct list followed; /* channels whose peer may have frames of ours unread */
    int next_to_wake;     /* a seat */
} shm;

/* A slot of no bytes is a marker: a word from the transport to itself. */
struct marker {
    uint32_t zero; /* where a frame has its kind */
    enum {
        MARKER_GUEST,
        MARKER_LANE_TAKEN,
        MARKER_LANE_RECALLED,
        MARKER_LANE_RETURNED,
        MARKER_VOID /* its sender died before it wrote the slot */
    } kind;
    uint32_t number; /* of the lane that is taken, or of the last frame in the one returned */
    struct process_id guest;
};

/* shared.c: the ring that all senders without a lane share. */
void *shared_reserve(struct shm_channel *channel, size_t bytes);
void shared_drain(const struct intake *intake);

/* claims.c: who has taken what in a receiver's area. lane_claim() gives LANES if none is free. */
bool slots_claim_signed(struct shm_channel *channel, uint32_t slots, uint32_t room,
                        uint32_t *start);
uint32_t lane_claim(struct area *area);
void lane_free(struct lane *lane, struct area *owner, uint32_t number);
void lanes_free_of_dead(int process);

/* shm.c */
void *channel_data_reserved(struct shm_channel *channel, uint32_t start, uint32_t room);
COLD void *channel_refuse(struct shm_channel *channel);
void lane_deliver(struct shm_channel *channel, const void *frame, size_t bytes);

/* lane.c: taking lanes, and giving them back. */
void lane_consider(struct shm_channel *channel);
bool lane_return_send(struct shm_channel *channel);
void lane_note_shared_frame(struct shm_channel *channel);
COLD void lane_marker_follow(struct shm_channel *channel, const struct marker *marker);
COLD void lane_disown(struct shm_channel *channel, unsigned side);
void lanes_close(struct shm_channel *channel);

/* stores.c: for frames of STREAMING_LEAST bytes or more in a lane. stores_begin() gives the room to
 * write to, and stores_fill() may be used once on a part of it if `staged_for` is set. */
struct frame_timing stores_choose(struct shm_channel *channel, size_t bytes);
void *stores_begin(struct shm_channel *channel, struct frame_timing timing, char *place);
void stores_fill(struct shm_channel *channel, char *room, const char *from, size_t bytes);
void stores_end(struct shm_channel *channel, size_t bytes);
void stores_note_read(struct shm_channel *channel, const struct ring_slot *slot);

/* nudge.c */
COLD void channel_follow(struct shm_channel *channel);
COLD void channel_wake_blocked(struct shm_channel *channel);
