#include "diagnose/hang.h"

#include "base/clock.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "diagnose/gather.h"
#include "diagnose/state.h"
#include "diagnose/survivors.h"

#include <string.h>

enum { LOOKS_A_WARNING = 6 };

static struct {
    struct gather gather;
    struct rank_motion sum, previous_sum;
    uint64_t own_activity;
    int64_t asked_at, still_since; /* 0 if not */
    bool warned;                   /* of this hang */
    int64_t longest_warned_of;
} census;

int64_t hang_period(void)
{
    return job.rank == 0 || settings.fault_tolerance ? settings.hang_warning / LOOKS_A_WARNING : 0;
}

static void take_motion(struct gather *gather, int rank, const char *text, size_t bytes)
{
    (void)gather, (void)rank;
    struct rank_motion motion = {0};
    memcpy(&motion, text, MIN(bytes, sizeof motion));
    census.sum.activity += motion.activity;
    census.sum.polls += motion.polls;
    census.sum.blocked |= motion.blocked;
}

/* A rank that is stopped never answers, and holds up the census. It has not moved either, so the
 * answers that did come are judged. */
static void judge_census(void)
{
    bool waiting = census.sum.blocked || census.sum.polls != census.previous_sum.polls;
    bool moved = census.sum.activity != census.previous_sum.activity;
    if (!census.still_since || moved || !waiting)
        census.still_since = census.asked_at;
    census.warned &= !moved;
    census.previous_sum = census.sum;
}

/* A program with long serial phases is warned of the first, and then only of a much longer one. */
static int64_t warning_due(void)
{
    int64_t still = census.still_since ? clock_now() - census.still_since : 0;
    if (census.warned || still < MAX(settings.hang_warning, 4 * census.longest_warned_of) ||
        state_deadlock_reported())
        return 0;
    census.warned = true;
    census.longest_warned_of = still;
    return still;
}

int64_t hang_look(void)
{
    if (job.rank != lowest_living_rank())
        return 0;
    uint64_t activity = state_motion().activity;
    if (activity != census.own_activity) {
        census.own_activity = activity;
        census.asked_at = census.still_since = 0;
        census.warned = false;
        return 0;
    }
    if (census.asked_at)
        judge_census();
    if (!census.gather.unanswered || !census.warned) {
        gather_abandon(&census.gather);
        census.gather = (struct gather){.question = QUESTION_ACTIVITY, .piece = take_motion};
        census.sum = (struct rank_motion){0};
        gather_ask(&census.gather, 0, job.size);
    }
    census.asked_at = clock_now();
    return warning_due();
}
