/* Frames through shared memory: src/transport/shm/ring.c, shared.c and lane.c.
 *
 * Two senders send numbered frames to one receiver that has a shared ring and one lane. A sender
 * may take the lane whenever it is free, and the receiver may recall it at any time. Claiming a
 * slot, filling it and stamping it are separate steps. Checked: each sender's frames are delivered
 * once, whole and in order; no slot is written over before it has been given back; a sender finds
 * the lane zeroed; and nobody is stuck.
 *
 * STAMP_FIRST stamps a slot before it is filled. RETURN_OVERTAKES lets the receiver leave the lane
 * without taking what is still in it. Each must fail. */

#define SENDERS 2
#ifndef FRAMES
#define FRAMES 3
#endif
#define SLOTS 2
#define NOBODY 255

mtype = { FRAME, TAKEN, RETURNED };

typedef Slot {
    byte stamp, sender, number;
    mtype kind
}

typedef Ring {
    byte claimed, taken;
    Slot slots[SLOTS]
}

#define SHARED 0
#define LANE 1
Ring ring[2];

bool lane_taken, half_left;
bool recalled[SENDERS]; /* a marker on the way back, which keeps its order there */
byte delivered[SENDERS];

#define slot_at(which, position) ring[which].slots[(position) % SLOTS]
#define has_room(which) (ring[which].claimed - ring[which].taken < SLOTS)
#define is_whole(which) (slot_at(which, ring[which].taken).stamp == ring[which].taken + 1)

inline claim(which)
{
    atomic { has_room(which) -> at = ring[which].claimed; ring[which].claimed++ }
}

inline publish(which, of_kind, with_number)
{
#ifdef STAMP_FIRST
    slot_at(which, at).stamp = at + 1;
#endif
    d_step {
        assert(at - ring[which].taken < SLOTS);
        slot_at(which, at).kind = of_kind;
        slot_at(which, at).sender = _pid;
        slot_at(which, at).number = with_number
    };
    d_step { slot_at(which, at).stamp = at + 1; at = 0 }
}

/* lane_unmap(). */
inline lane_leave()
{
    if
    :: atomic { !half_left -> half_left = true }
    :: atomic { half_left -> skip };
       d_step {
           ring[LANE].claimed = 0;
           ring[LANE].taken = 0;
           ring[LANE].slots[0].stamp = 0;
           ring[LANE].slots[1].stamp = 0;
           half_left = false
       };
       lane_taken = false
    fi
}

active [SENDERS] proctype sending()
{
    byte at, sent, in_lane, lanes_left = 1;
    bool has_lane;
end:
    do
    :: sent < FRAMES && has_lane -> claim(LANE); sent++; in_lane++; publish(LANE, FRAME, sent)
    :: sent < FRAMES && !has_lane -> claim(SHARED); sent++; publish(SHARED, FRAME, sent)
    :: atomic { sent < FRAMES && !lane_taken && lanes_left > 0 -> lane_taken = true; lanes_left-- };
       assert(ring[LANE].claimed == 0 && ring[LANE].slots[0].stamp == 0 && !half_left);
       claim(SHARED);
       publish(SHARED, TAKEN, 0);
       has_lane = true
    :: recalled[_pid] ->
       atomic { recalled[_pid] = false; has_lane = false };
       lane_leave();
       claim(SHARED);
       publish(SHARED, RETURNED, in_lane);
       in_lane = 0
    od
}

inline deliver(which)
{
    d_step {
        from = slot_at(which, ring[which].taken).sender;
        delivered[from]++;
        assert(slot_at(which, ring[which].taken).kind == FRAME &&
               slot_at(which, ring[which].taken).number == delivered[from]);
        from = 0
    };
    ring[which].taken++
}

#define next_shared slot_at(SHARED, ring[SHARED].taken)

active proctype receiver()
{
    byte from, holder = NOBODY;
    bool recalling;
    do
    :: is_whole(SHARED) && next_shared.kind == TAKEN ->
        holder = next_shared.sender;
        ring[SHARED].taken++
    :: is_whole(SHARED) && next_shared.kind == RETURNED ->
#ifndef RETURN_OVERTAKES
        do
        :: ring[LANE].taken != next_shared.number -> assert(is_whole(LANE)); deliver(LANE)
        :: else -> break
        od;
#endif
        atomic { holder = NOBODY; recalling = false };
        lane_leave();
        ring[SHARED].taken++
    :: is_whole(SHARED) && next_shared.kind != TAKEN && next_shared.kind != RETURNED ->
        deliver(SHARED)
    :: holder != NOBODY && is_whole(LANE) -> deliver(LANE)
    :: holder != NOBODY && !recalling -> recalling = true; recalled[holder] = true
    :: delivered[0] == FRAMES && delivered[1] == FRAMES && !recalling -> break
    od
}
