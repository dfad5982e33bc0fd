#include "transport/shm/backoff.h"

#include "base/base.h"
#include "base/clock.h"

#define SLOWEST_CYCLE (3 * MICROSECOND / 2)
enum { SENDS_A_TRIAL = 24, SENDS_BETWEEN_SWEEPS = 4096 };

static const uint16_t lengths[] = {0, 2, 3, 4, 5, 6, 8, 11, 15, 20};

unsigned backoff_due;

void backoff_tune(struct backoff *backoff)
{
    int64_t now = clock_now(), took = now - backoff->began;
    if (backoff->trial == 1) /* no backoff wins unless something is clearly better */
        took -= took / 12;
    if (backoff->trial == 1 || (backoff->trial && took < backoff->best_time)) {
        backoff->best_time = took;
        backoff->best_length = backoff->length;
    }
    if (backoff->trial == COUNT_OF(lengths) ||
        (backoff->trial && backoff->best_time > SENDS_A_TRIAL * SLOWEST_CYCLE)) {
        /* A sweep that was cut short cost nothing, and may only have met an interruption. */
        backoff->sends_left = backoff->trial == 1 ? 8 * SENDS_A_TRIAL : SENDS_BETWEEN_SWEEPS;
        backoff->length = backoff->best_length;
        backoff->trial = 0;
        return;
    }
    backoff->length = lengths[backoff->trial++];
    backoff->sends_left = SENDS_A_TRIAL;
    backoff->began = now;
}
