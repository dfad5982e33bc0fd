/* Receiving a deep backlog in any order takes a constant number of frames for each message, even
 * if all of it is held. Usage: backlog [SEED]. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 4000, MOST_FRAMES_A_MESSAGE = 16 };

enum order { FORWARDS, BACKWARDS, SHUFFLED, ORDERS };
enum timing { RECEIVES_FIRST, SENDS_FIRST, ONE_RECEIVE_AT_A_TIME, ONE_SEND_AT_A_TIME, TIMINGS };

static enum order order;
static enum timing timing;
static int64_t budget;
static int tags[DEPTH], values[DEPTH], received[DEPTH];
static struct context *context, *senders_context;

static void send_all(void)
{
    for (int i = 0; i < DEPTH; i++) {
        struct data data = data_of_bytes(&values[i], sizeof(int));
        world_enter(1);
        p2p_free(p2p_isend(&(struct route){senders_context, 0, 1, i}, &data));
        if (timing == ONE_SEND_AT_A_TIME)
            world_settle();
    }
    world_settle();
}

static void receive_all(void)
{
    for (int i = 0; i < DEPTH; i++) {
        struct data data = data_of_bytes(&received[i], sizeof(int));
        world_enter(0);
        p2p_free(p2p_ireceive(&(struct route){context, 1, 1, tags[i]}, &data));
        if (timing == ONE_RECEIVE_AT_A_TIME)
            world_settle();
    }
    world_settle();
}

static void run(void)
{
    world_open(&(struct world_plan){2, budget, 64 * KIB, PROGRESS_AUTO, false, 1});
    context = context_open(0);
    world_enter(1);
    senders_context = context_open(0);
    for (int i = 0; i < DEPTH; i++) {
        int other = order == SHUFFLED ? world_random(i + 1) : i;
        tags[i] = tags[other];
        tags[other] = order == BACKWARDS ? DEPTH - 1 - i : i;
        values[i] = i + 1;
    }
    bool receives_first = timing == RECEIVES_FIRST || timing == ONE_SEND_AT_A_TIME;
    (receives_first ? receive_all : send_all)();
    (receives_first ? send_all : receive_all)();
    for (int i = 0; i < DEPTH; i++)
        REQUIRE(received[i] == tags[i] + 1, "receive %d got %d", i, received[i]);
    printf("budget %lld, order %d, timing %d: %.1f frames a message\n", (long long)budget, order,
           timing, (double)world.frames / DEPTH);
    REQUIRE(world.frames <= (uint64_t)DEPTH * MOST_FRAMES_A_MESSAGE, "that is too many");
}

int main(int argc, char **argv)
{
    bool passed = true;
    for (budget = 0; budget <= 64 * KIB; budget += 64 * KIB)
        for (order = 0; order < ORDERS; order++)
            for (timing = 0; timing < TIMINGS; timing++)
                passed &= world_run(run, argc > 1 ? strtoull(argv[1], NULL, 0) : 1, 20);
    return !passed;
}
