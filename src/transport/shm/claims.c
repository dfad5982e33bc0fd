/* A sender may die between claiming a slot or a lane and using it. So it signs what it claims, and
 * the receiver takes back whatever bears the signature of the dead.
 *
 * Slots are signed only under WEIR_FAULT_TOLERANCE, since that takes a lock. Nobody waits for the
 * lock: a sender that finds it taken tries again, as it does when the ring is full. */
#include "transport/shm/shm.h"

#include <string.h>
#include <sys/mman.h>

/* Never 0. */
static uint64_t signature_of(int process)
{
    struct process_id id = process_id_of(process);
    return (id.job * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)id.rank) << 1 | 1;
}

/* Every atomic in this file is sequentially consistent. */
static bool sign(_Atomic uint64_t *word)
{
    return !*word && atomic_compare_exchange_strong(word, &(uint64_t){0}, signature_of(job.rank));
}

static uint32_t slots_claimed(struct area *area)
{
    return (uint32_t)(area->shared.claimed >> 32);
}

bool slots_claim_signed(struct shm_channel *channel, uint32_t slots, uint32_t room, uint32_t *start)
{
    enum { TRIES = 64 };
    struct area *area = channel->area;
    for (int tries = 0; !sign(&area->claimer); tries++) {
        if (tries == TRIES)
            return false;
        processor_pause();
    }
    uint32_t first = slots_claimed(area);
    bool claimed = first + slots - (uint32_t)(area->shared.taken >> 32) <= RING_SLOTS;
    for (uint32_t i = 0; claimed && i < slots; i++)
        area->slot_owners[(first + i) % RING_SLOTS] = area->claimer;
    atomic_thread_fence(memory_order_release); /* for the receiver, which reads `claimed` first */
    claimed = claimed && ring_claim(&channel->writer, slots, room, start);
    area->claimer = 0;
    return claimed;
}

uint32_t lane_claim(struct area *area)
{
    _Static_assert(LANES == 32, "one bit for each");
    uint32_t number = 0;
    while (number < LANES && !sign(&area->lane_owners[number]))
        number++;
    if (number < LANES)
        atomic_fetch_or(&area->lanes_taken, (uint32_t)1 << number);
    return number;
}

void lane_free(struct lane *lane, struct area *owner, uint32_t number)
{
    if (madvise(lane, sizeof *lane, MADV_REMOVE) != 0) /* as when the program locks memory */
        memset(lane, 0, offsetof(struct lane, ring.data));
    atomic_fetch_and(&owner->lanes_taken, ~((uint32_t)1 << number));
    owner->lane_owners[number] = 0;
}

void lanes_free_of_dead(int process)
{
    for (uint32_t number = 0; number < LANES; number++) {
        if (segment.own->lane_owners[number] != signature_of(process))
            continue;
        struct lane *lane =
            segment_map_lane((struct host_seat){boot_host_memory(), job.local_rank}, number);
        lane_free(lane, segment.own, number);
        munmap(lane, sizeof *lane);
    }
}

void shm_note_death(int process)
{
    struct area *own = segment.own;
    uint64_t dead = signature_of(process);
    for (uint32_t at = shm.reader.slot, end = slots_claimed(own); at != end; at++) {
        struct ring_slot *slot = &own->shared.slots[at % RING_SLOTS];
        if (own->slot_owners[at % RING_SLOTS] != dead || slot_stamp(slot) == at + 1)
            continue;
        memcpy(slot->frame, &(struct marker){.kind = MARKER_VOID}, sizeof(struct marker));
        slot->bytes = 0;
        slot_publish(slot, at + 1);
    }
    atomic_compare_exchange_strong(&own->claimer, &dead, 0);
    endpoint_of(process); /* closing its channel frees its lanes */
}
