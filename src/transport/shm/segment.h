/* What the ranks of a host share: one area for each, in the host's memfd, with its lanes behind it.
 * All zeroes is a valid area, so a rank may write to a peer that has not started, and start-up
 * needs no barrier. Pages cost memory only once they are touched. */
#pragma once

#include "base/streaming.h"
#include "endpoint/presence.h"
#include "endpoint/transport.h"
#include "process/process.h"
#include "transport/shm/ring.h"

#include <sys/types.h>

enum {
    BLOCK_BYTES = 16 * 1024 + 2 * CACHE_LINE,
    /* A frame starts here in a block, so that what follows a usual header is aligned. */
    BLOCK_FRAME_OFFSET = CACHE_LINE - 16,
    LANE_BLOCKS = 16,
    STORE_CLASSES = 10, /* of frames, by size and by whether a block is at hand */
    LANES = 32,         /* the most senders to one rank that have a lane at the same time */
    GUEST = UINT16_MAX  /* in place of a seat: the sender is of another job */
};

/* What one sender has to itself. Its turn and blocks start with the sender, and then belong to
 * whichever of the pair last read a frame from them. Reading brought those cache lines to that
 * core, so what it writes there next crosses between the cores once instead of twice. */
struct lane {
    PAGE_APART struct ring_slot turn;
    APART _Atomic bool half_left; /* one of the pair is done with the lane */
    APART struct copy_costs reading_costs[STORE_CLASSES];
    struct ring ring;
    APART char blocks[LANE_BLOCKS][BLOCK_BYTES];
};

struct area {
    struct presence presence;
    APART _Atomic bool blocked;    /* has frames that a full ring refused */
    _Atomic bool deaf;             /* has finalized MPI, and reads no frames */
    _Atomic uint32_t lanes_taken;  /* a bit for each */
    _Atomic uint64_t places_given; /* in the first area only: bytes of the memfd behind the areas */
    _Atomic pid_t pid;             /* 0 until the next two are set */
    uint64_t cookie, cookie_address;
    struct copy_share shares[COPY_SHARES];
    _Atomic uint64_t lane_owners[LANES]; /* see claims.c, for these three */
    APART _Atomic uint64_t claimer;
    uint64_t slot_owners[RING_SLOTS];
    struct ring shared;
    _Atomic uint64_t waiting[(GUEST + 1) / 64]; /* a bit for each seat that `shared` has refused */
};

extern struct segment {
    struct area *own;
    struct table areas; /* of our own job, by seat */
} segment;

void segment_map(void);

/* These map what they return, so address space follows the peers in use, not the job's size. An
 * area of our own job stays mapped; the caller unmaps the others. */
struct area *segment_area(int seat);
struct area *segment_map_area(struct host_seat seat);
struct lane *segment_map_lane(struct host_seat seat, uint32_t index);

/* The bytes that all areas and lanes take up. */
uint64_t segment_bytes(void);

/* Makes the memfd at least this long. It is sparse. False with errno set on failure. */
bool segment_grow(uint64_t bytes);
