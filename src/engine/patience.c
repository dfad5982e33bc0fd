#include "engine/patience.h"

/* The slowest waking that is worth staying awake for. */
#define SLOWEST_WAKING (16 * MILLISECOND)
enum { SLICES_WITHOUT_YIELDING_MOST = 32, SLEEPS_BETWEEN_TRIALS_MOST = 128, QUICK_WAITS = 16 };

enum lull_manner patience_manner(const struct patience *patience, int64_t lull_began, int64_t now,
                                 bool oversubscribed)
{
    int64_t lull = now - lull_began;
    bool extended = lull_began < patience->extension_ends_at && lull < patience->extension;
    if (!oversubscribed && lull < SPIN_TIME)
        return LULL_SPIN;
    if (now >= patience->yielding_resumes_at)
        return lull < AWAKE_TIME || extended ? LULL_YIELD : LULL_SLEEP;
    return extended && !oversubscribed ? LULL_SPIN : LULL_SLEEP;
}

/* Yielding is the quickest way to share a core with ranks that are waiting too. But a process that
 * computes keeps the core for a whole slice, whereas a sleeper that is woken gets in ahead of it.
 * So if the core is lost again soon, waits go straight from spinning to sleeping for a while, which
 * grows each time. Once may have been only another rank starting up. */
void patience_note_lost_core(struct patience *patience, int64_t yield_began, int64_t took)
{
    bool again = yield_began - patience->yielding_resumes_at < 4 * took;
    patience->slices = again ? MIN(4 * MAX(patience->slices, 1), SLICES_WITHOUT_YIELDING_MOST) : 1;
    patience->yielding_resumes_at = yield_began + MIN(patience->slices * took, SECOND);
}

/* If waking takes longer than a rank stays awake, two ranks in a tight exchange each fall asleep
 * before the other has woken, for ever. One longer wait breaks that cycle, so after a short sleep
 * the next lull is extended. If the peer turns out to be slow of itself, and the sleeps go on, that
 * is tried ever more rarely. */
void patience_note_long_lull(struct patience *patience, int64_t lull_began, int64_t now, bool slept,
                             uint32_t waits)
{
    int64_t lull = now - lull_began;
    patience->extension = 0;
    if (!slept)
        return;
    if (waits - patience->waits_at_last_sleep > QUICK_WAITS)
        patience->sleeps_to_skip = patience->sleeps_between_trials = 0;
    patience->waits_at_last_sleep = waits;
    if (lull > SLOWEST_WAKING || patience->sleeps_to_skip-- > 0)
        return;
    patience->extension = 2 * lull;
    patience->extension_ends_at = now + lull;
    patience->sleeps_to_skip = patience->sleeps_between_trials;
    patience->sleeps_between_trials =
        MIN(2 * patience->sleeps_between_trials + 1, SLEEPS_BETWEEN_TRIALS_MOST);
}
