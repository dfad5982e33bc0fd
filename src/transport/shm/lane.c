/* Who has a lane. A sender takes a free one once it has sent a few frames through the shared ring.
 * When all are taken and another sender is busy, the receiver recalls one that has been idle.
 *
 * Each step is a marker that keeps its place among the frames. The receiver writes nothing to the
 * lane's turn or blocks after its recall, so the sender has read all that was there by the time
 * it sees that. Whichever of the two leaves a lane last zeroes it and makes it free. */
#include "transport/shm/shm.h"

#include <string.h>
#include <sys/mman.h>

/* With more senders than this, their rings together are larger than a core's cache anyway. */
enum { DEEP_LANES = 2 };
enum { FRAMES_BEFORE_LANE = 16, FRAMES_BEFORE_RECALL = 64 };

static void marker_commit(struct shm_channel *channel, void *room, int kind, uint32_t number)
{
    memcpy(room, &(struct marker){.kind = kind, .number = number}, sizeof(struct marker));
    shm_commit(channel->endpoint, 0);
}

/* Stops using the turn and the blocks of one side's lane for what we send. */
void lane_disown(struct shm_channel *channel, unsigned side)
{
    static struct ring_slot no_turn;
    uint8_t turns = 0, blocks = 0;
    for (int i = 0; i < channel->turns_held; i++)
        if (channel->held_turns[i] != channel->turns[side])
            channel->held_turns[turns++] = channel->held_turns[i];
    for (int i = 0; i < channel->blocks_held; i++)
        if (channel->held_blocks[i] / LANE_BLOCKS != side)
            channel->held_blocks[blocks++] = channel->held_blocks[i];
    channel->turns_held = turns;
    channel->blocks_held = blocks;
    if (!channel->lanes[side])
        channel->turns[side] = &no_turn;
}

static void lane_unmap(struct lane *lane, struct area *owner, uint32_t number, bool other_is_gone)
{
    /* Sequentially consistent: the next sender to take the lane finds it zeroed. */
    if (atomic_exchange(&lane->half_left, true) || other_is_gone)
        lane_free(lane, owner, number);
    munmap(lane, sizeof *lane);
}

static void lane_leave(struct shm_channel *channel, unsigned side, bool other_is_gone)
{
    struct lane *lane = channel->lanes[side];
    if (!lane)
        return;
    channel->lanes[side] = NULL;
    lane_disown(channel, side);
    bool ours = side == channel->side;
    lane_unmap(lane, ours ? channel->area : segment.own, channel->lane_numbers[side],
               other_is_gone);
    if (ours) {
        channel->has_lane = false;
        channel->writer = (struct ring_writer){.ring = &channel->area->shared};
        channel->shared_sent = 0;
        return;
    }
    channel->reader = (struct ring_reader){0};
    channel->may_peek = false;
    for (int i = 0; i < shm.lanes_in_count; i++)
        if (shm.lanes_in[i] == channel)
            shm.lanes_in[i] = shm.lanes_in[--shm.lanes_in_count];
}

static void lane_enter(struct shm_channel *channel, unsigned side, struct lane *lane,
                       uint32_t number)
{
    channel->lanes[side] = lane;
    channel->turns[side] = &lane->turn;
    channel->lane_numbers[side] = (uint8_t)number;
}

void lanes_close(struct shm_channel *channel)
{
    int process = channel->endpoint->process;
    bool gone = channel->departed || channel->endpoint->state == ENDPOINT_FAILED ||
                (!process_in_own_job(process) && process_has_left(process));
    lane_leave(channel, 0, gone);
    lane_leave(channel, 1, gone);
    if (channel->endpoint->state == ENDPOINT_FAILED)
        lanes_free_of_dead(process);
}

void lane_consider(struct shm_channel *channel)
{
    /* Relaxed: lane_claim() decides. */
    if (channel->shared_sent < FRAMES_BEFORE_LANE ||
        atomic_load_explicit(&channel->area->lanes_taken, memory_order_relaxed) == UINT32_MAX)
        return;
    void *room = shared_reserve(channel, 0);
    if (!room)
        return;
    uint32_t number = lane_claim(channel->area);
    marker_commit(channel, room, MARKER_LANE_TAKEN, number);
    if (number == LANES)
        return;
    struct lane *lane = segment_map_lane(channel->seat, number);
    lane_enter(channel, channel->side, lane, number);
    channel->held_turns[channel->turns_held++] = &lane->turn;
    for (int block = LANE_BLOCKS - 1; block >= 0; block--)
        channel->held_blocks[channel->blocks_held++] =
            (uint8_t)(channel->side * LANE_BLOCKS + block);
    channel->writer = (struct ring_writer){
        &lane->ring, 0, 0, RING_SLOTS, RING_BYTES, number < DEEP_LANES && !job.oversubscribed};
    channel->has_lane = true;
}

static void on_taken(struct shm_channel *channel, uint32_t number)
{
    struct lane *lane =
        segment_map_lane((struct host_seat){boot_host_memory(), job.local_rank}, number);
    if (!channel) {
        lane_unmap(lane, segment.own, number, false);
        return;
    }
    lane_enter(channel, !channel->side, lane, number);
    channel->reader.ring = &lane->ring;
    channel->may_peek = true;
    channel->received_at_epoch = channel->received - 1;
    /* Relaxed: a hint for shm_nudge(). */
    atomic_store_explicit(&lane->ring.frames_taken, channel->received, memory_order_relaxed);
    shm.lanes_in[shm.lanes_in_count++] = channel;
}

static bool lane_recall(struct shm_channel *channel)
{
    lane_disown(channel, !channel->side);
    void *room = shm_reserve(channel->endpoint, 0);
    if (!room)
        return false;
    channel->may_peek = false;
    channel->endpoint->urgent = true;
    marker_commit(channel, room, MARKER_LANE_RECALLED, 0);
    return true;
}

/* A lane is idle if it carried nothing while another sender's frames kept coming. */
void lane_note_shared_frame(struct shm_channel *channel)
{
    if (channel->shared_epoch != shm.epoch)
        channel->shared_received = 0;
    channel->shared_epoch = shm.epoch;
    if (++channel->shared_received < FRAMES_BEFORE_RECALL)
        return;
    shm.epoch++;
    bool enough = segment.own->lanes_taken != UINT32_MAX;
    for (int i = 0; i < shm.lanes_in_count; i++) {
        struct shm_channel *holder = shm.lanes_in[i];
        if (!enough && holder->may_peek && holder->received == holder->received_at_epoch)
            enough = lane_recall(holder);
        holder->received_at_epoch = holder->received;
    }
}

/* False if the marker, which must come before our next frame, finds no room. */
bool lane_return_send(struct shm_channel *channel)
{
    void *room = channel->owes_return ? shared_reserve(channel, 0) : NULL;
    if (room) {
        marker_commit(channel, room, MARKER_LANE_RETURNED, channel->sent);
        channel->owes_return = false;
    }
    return !channel->owes_return;
}

static void on_returned(struct shm_channel *channel, uint32_t last)
{
    size_t bytes;
    for (const void *frame; channel->received != last && (frame = lane_peek(channel, &bytes));)
        lane_deliver(channel, frame, bytes);
    lane_leave(channel, !channel->side, false);
}

/* `channel` is NULL if the sender's endpoint has ended. */
void lane_marker_follow(struct shm_channel *channel, const struct marker *marker)
{
    if (marker->kind == MARKER_LANE_TAKEN && marker->number < LANES) {
        on_taken(channel, marker->number);
    } else if (marker->kind == MARKER_LANE_RECALLED && channel) {
        lane_leave(channel, channel->side, false);
        channel->owes_return = true;
        lane_return_send(channel);
    } else if (marker->kind == MARKER_LANE_RETURNED && channel) {
        on_returned(channel, marker->number);
    }
}
