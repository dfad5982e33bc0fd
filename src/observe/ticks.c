#include "observe/ticks.h"

/* Enough to know the rate to one part in a thousand. */
#define SHORTEST_MEASUREMENT (100 * MICROSECOND)

struct reading {
    int64_t ticks, time;
};

static struct reading origin;
static double nanoseconds_per_tick = 1;

/* The best of a few, since losing the core between the two clocks would bend the rate. */
static struct reading read_both_clocks(void)
{
    struct reading best = {0};
    int64_t least = INT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before = ticks_now(), time = clock_now(), gap = ticks_now() - before;
        if (gap < least) {
            least = gap;
            best = (struct reading){before + gap / 2, time};
        }
    }
    return best;
}

void ticks_calibrate(void)
{
    if (!origin.time)
        origin = read_both_clocks();
    struct reading now = read_both_clocks();
    while (now.time - origin.time < SHORTEST_MEASUREMENT)
        now = read_both_clocks();
    if (now.ticks > origin.ticks)
        nanoseconds_per_tick =
            (double)(now.time - origin.time) / (double)(now.ticks - origin.ticks);
}

int64_t ticks_span(int64_t ticks)
{
    return (int64_t)((double)ticks * nanoseconds_per_tick);
}

int64_t ticks_of_span(int64_t nanoseconds)
{
    return (int64_t)((double)nanoseconds / nanoseconds_per_tick);
}

int64_t ticks_instant(int64_t ticks)
{
    return origin.time + ticks_span(ticks - origin.ticks);
}
