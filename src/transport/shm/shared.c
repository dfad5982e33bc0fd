/* The ring that all senders without a lane share. A slot names its sender by seat. A sender of
 * another job has no seat here, so it puts a marker with its id in the slot before. */
#include "base/settings.h"
#include "endpoint/frame.h"
#include "transport/shm/shm.h"

#include <string.h>

/* A few senders can fill the ring again. Waking all that wait would only make them fight for it. */
enum { FRAMES_A_POLL = 64, WOKEN_AT_ONCE = 4 };

/* The bits of `waiting` are relaxed: they are hints, and a blocked sender's sleeps are short. */
static void waiting_set(struct shm_channel *channel, bool waits)
{
    _Atomic uint64_t *word = &channel->area->waiting[job.local_rank / 64];
    uint64_t bit = (uint64_t)1 << job.local_rank % 64;
    channel->waits_for_room = waits;
    if (waits != ((atomic_load_explicit(word, memory_order_relaxed) & bit) != 0))
        (void)(waits ? atomic_fetch_or_explicit(word, bit, memory_order_relaxed)
                     : atomic_fetch_and_explicit(word, ~bit, memory_order_relaxed));
}

void *shared_reserve(struct shm_channel *channel, size_t bytes)
{
    struct ring_writer *writer = &channel->writer;
    bool guest = !process_in_own_job(channel->endpoint->process);
    uint32_t room = ring_data_room(bytes), start;
    bool claimed = unlikely(settings.fault_tolerance)
                       ? slots_claim_signed(channel, 1 + guest, room, &start)
                       : ring_claim(writer, 1 + guest, room, &start);
    if (!guest && (!claimed || channel->waits_for_room))
        waiting_set(channel, !claimed);
    if (!claimed)
        return channel_refuse(channel);
    channel->reserved = &writer->ring->slots[(writer->slot - 1) % RING_SLOTS];
    channel->reserved_stamp = writer->slot;
    channel->reserved_note = guest ? GUEST : (uint16_t)job.local_rank;
    channel->reserved_awaited = false;
    channel->shared_sent++;
    if (guest) {
        struct ring_slot *before = &writer->ring->slots[(writer->slot - 2) % RING_SLOTS];
        struct marker marker = {.kind = MARKER_GUEST, .guest = process_id_of(job.rank)};
        memcpy(before->frame, &marker, sizeof marker);
        before->bytes = 0;
        slot_publish(before, writer->slot - 1);
    }
    return channel_data_reserved(channel, start, room);
}

/* The senders take turns at being woken. */
COLD static void waiting_wake(void)
{
    struct area *own = segment.own;
    int woken = 0;
    atomic_store_explicit(&own->shared.full, false, memory_order_relaxed);
    for (int left = job.local_size; left > 0 && woken < WOKEN_AT_ONCE; left--) {
        int seat = shm.next_to_wake = (shm.next_to_wake + 1) % job.local_size;
        uint64_t bit = (uint64_t)1 << seat % 64;
        if (!(atomic_load_explicit(&own->waiting[seat / 64], memory_order_relaxed) & bit))
            continue;
        atomic_fetch_and_explicit(&own->waiting[seat / 64], ~bit, memory_order_relaxed);
        struct endpoint *sender = endpoint_of(boot_rank_of_local(seat));
        if (endpoint_ended(sender))
            continue;
        woken += presence_attentive(sender->presence);
        channel_wake_blocked(sender->channel);
    }
    if (woken == WOKEN_AT_ONCE)
        atomic_store_explicit(&own->shared.full, true, memory_order_relaxed);
}

static void slot_deliver(const struct ring_slot *slot)
{
    struct marker marker;
    if (!slot->bytes) {
        memcpy(&marker, slot->frame, sizeof marker);
        if (marker.kind == MARKER_GUEST) {
            shm.guest = process_of_id(marker.guest);
            return;
        }
        if (marker.kind == MARKER_VOID)
            return;
    }
    /* A guest's last frames may come after its job has been forgotten here. */
    int process = slot->note == GUEST ? shm.guest : boot_rank_of_local(slot->note);
    struct endpoint *from = process < 0 ? NULL : endpoint_of(process);
    struct shm_channel *channel = from && !endpoint_ended(from) ? from->channel : NULL;
    if (from && from->state == ENDPOINT_FAILED) /* any lane that it names has been freed */
        return;
    if (!slot->bytes) {
        lane_marker_follow(channel, &marker);
    } else if (channel) {
        frame_deliver(from, ring_frame(shm.reader.ring, slot), slot->bytes);
        lane_note_shared_frame(channel);
    }
}

OUT_OF_LINE void shared_drain(const struct intake *intake)
{
    struct ring_slot *slot = ring_peek(&shm.reader);
    int left = FRAMES_A_POLL;
    bool senders_wait;
    do {
        slot_deliver(slot);
        if (slot->bytes > SLOT_BYTES)
            ring_pass_data(&shm.reader, slot);
        shm.reader.slot++;
        senders_wait = ring_give_back(&shm.reader);
        slot = ring_peek(&shm.reader);
    } while (slot && --left && !intake_satisfied(intake));
    if (!senders_wait)
        return;
    /* Relaxed: this only tells whether it is worth waking anyone yet. */
    uint64_t claimed = atomic_load_explicit(&shm.reader.ring->claimed, memory_order_relaxed);
    uint32_t used = (uint32_t)claimed - shm.reader.data;
    if (used > RING_SPAN) /* the rest of the lap was skipped */
        used -= RING_BYTES - RING_SPAN;
    if ((uint32_t)(claimed >> 32) - shm.reader.slot <= RING_SLOTS / 2 && used <= RING_SPAN / 2)
        waiting_wake();
}
