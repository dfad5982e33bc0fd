/* Getting the attention of a rank of this host that sleeps, or computes outside MPI. */
#include "endpoint/outbox.h"
#include "transport/shm/shm.h"

/* How long frames may lie before the peer's helper is rung. A rank that will soon be back in MPI
 * is left alone: it would have to win its lock, and perhaps its core, back from the helper. */
#define PATIENCE_IF_URGENT (40 * MICROSECOND)
#define PATIENCE MILLISECOND
enum { DOUBLINGS_MOST = 4 };

static bool is_blocked(const struct channel *channel)
{
    return atomic_load_explicit(&channel->area->blocked, memory_order_relaxed);
}

void shm_wake_blocked(struct ring *ring)
{
    atomic_store_explicit(&ring->full, false, memory_order_relaxed);
    LIST_EACH (link, &shm_channels) {
        struct channel *channel = CONTAINER_OF(link, struct channel, link);
        if ((channel->inlet.ring ? channel->inlet.ring : &segment.own->shared) != ring)
            continue;
        if (is_blocked(channel) && bell_armed(&channel->area->sleeper))
            bell_ring(&channel->area->sleeper);
        channel->peer->urgent |= is_blocked(channel);
        channel->has_room_again = true;
    }
}

/* All loads from here on are relaxed: a stale answer only delays or wastes one ring of a bell. */
static uint32_t waits_of(const struct channel *channel)
{
    return atomic_load_explicit(&channel->area->waits, memory_order_relaxed);
}

/* A ring was needless if the peer's program came back soon after it. */
static void last_ring_judge(struct channel *channel, int64_t now)
{
    if (now - channel->rung_at >= PATIENCE)
        channel->needless_rings = 0;
    else if (waits_of(channel) != channel->waits_when_rung)
        channel->needless_rings = MIN(channel->needless_rings + 1, DOUBLINGS_MOST);
    else
        return;
    channel->rung_at = 0;
}

static int64_t patience_with(const struct channel *channel)
{
    if (!channel->peer->urgent)
        return PATIENCE;
    /* A peer that needed its helper a moment ago, and has not been back, is still away. */
    return channel->rung_at ? 0 : PATIENCE_IF_URGENT << channel->needless_rings;
}

static bool channel_nudge(struct channel *channel, int64_t now)
{
    if (channel->rung_at)
        last_ring_judge(channel, now);
    struct ring *ring = channel->ring;
    uint32_t sent = channel->has_lane ? channel->sent : channel->slot;
    uint32_t taken =
        channel->has_lane
            ? atomic_load_explicit(&ring->frames_taken, memory_order_relaxed)
            : (uint32_t)(atomic_load_explicit(&ring->taken, memory_order_relaxed) >> 32);
    channel->has_room_again &= is_blocked(channel);
    if ((int32_t)(sent - taken) <= 0 && !channel->has_room_again &&
        list_empty(&channel->peer->outbox)) {
        channel->peer->urgent = false;
        channel->stalled_since = 0;
        return false;
    }
    if (!channel->stalled_since || taken != channel->seen_taken ||
        atomic_load_explicit(&channel->area->attentive, memory_order_relaxed)) {
        channel->seen_taken = taken;
        channel->stalled_since = now;
        return true;
    }
    if (now - channel->stalled_since >= patience_with(channel) &&
        bell_armed(&channel->area->helper)) {
        channel->waits_when_rung = waits_of(channel);
        bell_ring(&channel->area->helper);
        channel->rung_at = now;
        channel->has_room_again = false;
    }
    return true;
}

bool shm_nudge(int64_t now)
{
    if (list_empty(&outboxes.backlog) &&
        atomic_load_explicit(&segment.own->blocked, memory_order_relaxed))
        atomic_store_explicit(&segment.own->blocked, false, memory_order_relaxed);
    bool lying = false;
    LIST_EACH (link, &shm_channels)
        lying |= channel_nudge(CONTAINER_OF(link, struct channel, link), now);
    return lying;
}
