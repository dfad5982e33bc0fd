/* 100,000 senders flood one receiver. Its memory, as the allocator and the kernel count it, stays
 * within the budget and a constant for each peer; then every message arrives, in order.
 * Usage: flood [SEED [BUDGET]]. */
#include "world.h"

#include "observe/counters.h"
#include "p2p/match/store.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SENDERS = 100000, EACH = 2, BYTES = 1000, MOST_A_PEER = 1024 };

static int64_t budget = MIB, receiver_heap;
static char payload[SENDERS + EACH + BYTES];

/* Not the transport's, whose buffers are fixed in a real one. Always 0 under a sanitizer. */
static int64_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks ? (int64_t)(heap.uordblks + heap.hblkhd) - world.bytes_on_wire : 0;
}

static int64_t store_resident_bytes(void)
{
    int64_t page = sysconf(_SC_PAGESIZE), bytes = 0;
    LIST_EACH (slab, &store.own.slabs) {
        unsigned char resident;
        for (char *at = (char *)slab; at < (char *)slab + 4 * MIB; at += page)
            bytes += mincore(at, (size_t)page, &resident) == 0 && (resident & 1) ? page : 0;
    }
    return bytes;
}

static void check_bound(int rank)
{
    REQUIRE(rank > 0 || counters.early_bytes <= budget, "%lld bytes are stored",
            (long long)counters.early_bytes);
}

/* The receiver and the senders take turns, so that the heap's growth can be told apart. */
static void settle_in_turns(void)
{
    for (uint64_t before = UINT64_MAX; before != world.frames;) {
        before = world.frames;
        receiver_heap -= heap_bytes();
        world_drain(0);
        receiver_heap += heap_bytes();
        for (int sender = 1; sender <= SENDERS; sender++)
            world_drain(sender);
    }
}

static void receive_all(struct context *context)
{
    static uint8_t taken[SENDERS + 1];
    char buffer[BYTES];
    struct data data = data_of_bytes(buffer, BYTES);
    for (int left = SENDERS * EACH; left > 0; left--) {
        world_enter(0);
        struct request *receive = p2p_ireceive(&(struct route){context, ANY, ANY, ANY}, &data);
        while (!receive->done)
            REQUIRE(world_step(), "%d messages never came", left);
        int sender = receive->source, index = taken[sender]++;
        REQUIRE(receive->tag == index && memcmp(buffer, payload + sender + index, BYTES) == 0,
                "message %d of rank %d is wrong", index, sender);
        world_enter(0);
        p2p_free(receive);
    }
}

static void flood(void)
{
    world_open(&(struct world_plan){SENDERS + 1, budget, 64 * KIB, PROGRESS_AUTO, false, 1});
    world.after_progress = check_bound;
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (char)world_random(256);
    struct context *context = context_open(0);
    for (int sender = 1; sender <= SENDERS; sender++) {
        world_enter(sender);
        struct context *own = context_open(0);
        for (int index = 0; index < EACH; index++) {
            struct data data = data_of_bytes(payload + sender + index, BYTES);
            p2p_free(p2p_isend(&(struct route){own, 0, sender, index}, &data));
        }
    }
    settle_in_turns();
    world_enter(0);
    int64_t resident = store_resident_bytes();
    printf("budget %lld: %lld messages stored in %lld bytes, and %lld bytes for each peer\n",
           (long long)budget, (long long)counters.early_messages, (long long)resident,
           (long long)(receiver_heap / SENDERS));
    /* The kernel may back the store's last part with one huge page. */
    REQUIRE(resident <= budget + 2 * MIB && receiver_heap <= (int64_t)SENDERS * MOST_A_PEER,
            "the receiver has grown too much");
    uint64_t frames_before = world.frames;
    receive_all(context);
    printf("receiving took %.1f frames a message\n",
           (double)(world.frames - frames_before) / (SENDERS * EACH));
}

int main(int argc, char **argv)
{
    if (argc > 2)
        budget = strtoll(argv[2], NULL, 0);
    return !world_run(flood, argc > 1 ? strtoull(argv[1], NULL, 0) : 1, 170);
}
