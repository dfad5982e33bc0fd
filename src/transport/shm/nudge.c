/* Getting the attention of a peer that sleeps or computes outside MPI, and noticing that one has
 * exited. Only the channels with frames that may be unread are looked at.
 *
 * All loads here are relaxed: a stale answer only delays or wastes one ring of a bell. */
#include "endpoint/outbox.h"
#include "transport/shm/shm.h"

/* How long frames may stay unread before the peer's helper is rung. A rank that will soon be back
 * in MPI is left alone: it would have to win its lock, and perhaps its core, back from the helper.
 */
#define PATIENCE_IF_URGENT (40 * MICROSECOND)
#define PATIENCE MILLISECOND
#define EXIT_CHECK_PERIOD (10 * MILLISECOND)
enum { DOUBLINGS_MOST = 4 };

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

void channel_follow(struct shm_channel *channel)
{
    if (!channel->followed)
        list_append(&shm.followed, &channel->followed_link);
    channel->followed = true;
}

void channel_wake_blocked(struct shm_channel *channel)
{
    if (channel->reader.ring)
        atomic_store_explicit(&channel->reader.ring->full, false, memory_order_relaxed);
    if (!LOAD(channel->area->blocked))
        return;
    if (bell_armed(&channel->area->presence.sleeper))
        bell_ring(&channel->area->presence.sleeper);
    channel->endpoint->urgent = channel->has_room_again = true;
    channel_follow(channel);
}

/* A ring was needless if the peer's program came back soon after it. */
static void last_ring_judge(struct shm_channel *channel, int64_t now)
{
    if (now - channel->rung_at >= PATIENCE)
        channel->needless_rings = 0;
    else if (LOAD(channel->area->presence.waits) != channel->waits_when_rung)
        channel->needless_rings = MIN(channel->needless_rings + 1, DOUBLINGS_MOST);
    else
        return;
    channel->rung_at = 0;
}

static int64_t patience_with(const struct shm_channel *channel)
{
    if (!channel->endpoint->urgent)
        return PATIENCE;
    /* A peer that needed its helper a moment ago, and has not been back, is still away. */
    return channel->rung_at ? 0 : PATIENCE_IF_URGENT << channel->needless_rings;
}

/* Closes the endpoint of a peer that has exited, once the polls have taken all that it sent. */
static void exit_check(struct shm_channel *channel, int64_t now)
{
    size_t bytes;
    if (!channel->departed &&
        now - MAX(channel->stalled_since, channel->checked_at) >= EXIT_CHECK_PERIOD) {
        channel->checked_at = now;
        channel->departed = process_has_left(channel->endpoint->process);
        channel->departed_at = (uint32_t)(LOAD(shm.reader.ring->claimed) >> 32);
    }
    if (channel->departed && (int32_t)(shm.reader.slot - channel->departed_at) >= 0 &&
        !(channel->reader.ring && lane_peek(channel, &bytes)))
        endpoint_end(channel->endpoint, ENDPOINT_CLOSED);
}

static void channel_nudge(struct shm_channel *channel, int64_t now)
{
    struct presence *presence = &channel->area->presence;
    struct ring *ring = channel->writer.ring;
    if (channel->rung_at)
        last_ring_judge(channel, now);
    bool returned = lane_return_send(channel);
    uint32_t sent = channel->has_lane ? channel->sent : channel->writer.slot;
    uint32_t taken =
        channel->has_lane ? LOAD(ring->frames_taken) : (uint32_t)(LOAD(ring->taken) >> 32);
    channel->has_room_again &= LOAD(channel->area->blocked);
    if ((int32_t)(sent - taken) <= 0 && !channel->has_room_again && returned &&
        list_empty(&channel->endpoint->outbox)) {
        channel->endpoint->urgent = channel->followed = false;
        channel->stalled_since = 0;
        list_remove(&shm.followed, &channel->followed_link);
        return;
    }
    if (!channel->stalled_since || taken != channel->seen_taken || presence_attentive(presence)) {
        channel->seen_taken = taken;
        channel->stalled_since = now;
        return;
    }
    if (now - channel->stalled_since >= patience_with(channel) && bell_armed(&presence->helper)) {
        channel->waits_when_rung = LOAD(presence->waits);
        bell_ring(&presence->helper);
        channel->rung_at = now;
        channel->has_room_again = false;
    }
    exit_check(channel, now);
}

bool shm_nudge(int64_t now)
{
    if (list_empty(&outboxes.backlog) && LOAD(segment.own->blocked))
        atomic_store_explicit(&segment.own->blocked, false, memory_order_relaxed);
    LIST_EACH_SAFE (link, &shm.followed)
        channel_nudge(CONTAINER_OF(link, struct shm_channel, followed_link), now);
    return !list_empty(&shm.followed);
}
