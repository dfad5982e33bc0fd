/* The shared-memory ring, with writers and a reader that take turns at random: frames come out
 * whole and in order, through a full ring, through the end of its data, and as positions wrap
 * round. */
#include "unit.h"

#include "transport/shm/ring.h"

#include <string.h>

enum { WRITERS = 3, LONGEST = 16 * 1024, STEPS = 60000 };

static struct ring ring;
static struct ring_reader reader;
static uint8_t written[WRITERS], taken[WRITERS];

/* A frame that has its room, and is not yet stamped. */
static struct unstamped {
    struct ring_writer writer;
    struct ring_slot *slot;
    uint32_t stamp;
} writers[WRITERS];

static void ring_reset(uint32_t slot, uint32_t data)
{
    memset(&ring, 0, sizeof ring);
    memset(writers, 0, sizeof writers);
    ring.claimed = ring.taken = (uint64_t)slot << 32 | data;
    for (uint32_t i = 1; i <= RING_SLOTS; i++) /* as the lap before left them */
        ring.slots[(slot - i) % RING_SLOTS].stamp = slot - i + 1;
    reader = (struct ring_reader){&ring, slot, data};
    for (int i = 0; i < WRITERS; i++) {
        writers[i].writer = (struct ring_writer){&ring, slot, data, slot, data, slot != 0};
        written[i] = taken[i] = 0;
    }
}

static bool frame_write(int index, bool alone, size_t bytes)
{
    struct unstamped *self = &writers[index];
    uint32_t room = ring_data_room(bytes), start;
    if (!(alone ? ring_make_room(&self->writer, room, bytes > 8192, &start)
                : ring_claim(&self->writer, 1, room, &start)))
        return false;
    self->writer.slot += alone;
    self->stamp = self->writer.slot;
    self->slot = &ring.slots[(self->stamp - 1) % RING_SLOTS];
    self->slot->bytes = (uint16_t)bytes;
    self->slot->note = (uint16_t)index;
    self->slot->start = start;
    assert_true(start % RING_BYTES + room <= RING_BYTES);
    memset((void *)ring_frame(&ring, self->slot), ++written[index], bytes);
    return true;
}

static bool frame_read(void)
{
    struct ring_slot *slot = ring_peek(&reader);
    if (!slot)
        return false;
    const uint8_t *frame = ring_frame(&ring, slot);
    assert_int_equal(frame[0], ++taken[slot->note]);
    assert_memory_equal(frame, frame + 1, slot->bytes - 1U);
    if (slot->bytes > SLOT_BYTES)
        ring_pass_data(&reader, slot);
    reader.slot++;
    ring_give_back(&reader);
    return true;
}

static void take_turns(int count)
{
    int refusals = 0;
    for (int step = 0; step < STEPS; step++) {
        int index = (int)unit_random(count), mood = step / 5000;
        struct unstamped *self = &writers[index];
        if (unit_random(10) < (mood % 2 ? 7 : 1)) {
            frame_read();
        } else if (self->slot) {
            slot_publish(self->slot, self->stamp);
            self->slot = NULL;
        } else {
            size_t bytes = 1 + (size_t)unit_random(mood % 3 ? LONGEST : 2 * SLOT_BYTES);
            refusals += !frame_write(index, count == 1, bytes);
        }
    }
    for (int i = 0; i < count; i++)
        if (writers[i].slot)
            slot_publish(writers[i].slot, writers[i].stamp);
    while (frame_read())
        continue;
    assert_memory_equal(written, taken, sizeof written);
    assert_true(refusals > 0);
    assert_true(frame_write(0, count == 1, LONGEST));
}

static void frames_keep_their_order(void **state)
{
    (void)state;
    for (int count = 1; count <= WRITERS; count += WRITERS - 1) {
        ring_reset(0, 0);
        take_turns(count);
        ring_reset(UINT32_MAX - 1000, UINT32_MAX - 64 * RING_BYTES + 1);
        take_turns(count);
    }
}

static void a_light_flow_stays_in_a_few_pages(void **state)
{
    (void)state;
    ring_reset(0, 0);
    for (int i = 0; i < 1000; i++) {
        assert_true(frame_write(0, true, 1000));
        assert_in_range(writers[0].slot->start % RING_BYTES, 0, 32 * 1024);
        slot_publish(writers[0].slot, writers[0].stamp);
        assert_true(frame_read());
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(frames_keep_their_order),
                                       cmocka_unit_test(a_light_flow_stays_in_a_few_pages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
