/* The policy of waiting, on a simulated clock. */
#include "unit.h"

#include "engine/patience.h"

struct waiter {
    struct patience patience;
    uint32_t waits;
    int64_t awake; /* in all its waits */
};

static int64_t now = SECOND;

/* A wait that begins at `began`, for a frame that comes at `comes`. Returns when it ends. */
static int64_t waiter_wait(struct waiter *waiter, int64_t began, int64_t comes, int64_t waking)
{
    int64_t at = began;
    while (at < comes && patience_manner(&waiter->patience, began, at, false) != LULL_SLEEP)
        at += 10 * MICROSECOND;
    bool slept = at < comes;
    int64_t ends = MAX(began, comes) + (slept ? waking : 0);
    waiter->awake += at - began;
    waiter->waits++;
    if (slept || ends - began >= AWAKE_TIME)
        patience_note_long_lull(&waiter->patience, began, ends, slept, waiter->waits);
    return ends;
}

/* Returns how many of 1,000 hops were slow. The first rank is asleep at the start. */
static int slow_hops(struct waiter pair[2], int64_t waking)
{
    int64_t began[2] = {now, now + SECOND};
    int slow = 0;
    now += SECOND;
    for (int hop = 0; hop < 1000; hop++) {
        int64_t comes = now + MICROSECOND;
        now = began[hop % 2] = waiter_wait(&pair[hop % 2], began[hop % 2], comes, waking);
        slow += now > comes;
    }
    return slow;
}

static void a_tight_exchange_recovers_at_once(void **state)
{
    (void)state;
    for (int64_t waking = 50 * MICROSECOND; waking < 8 * MILLISECOND; waking *= 2)
        for (int long_yields = 0; long_yields <= 4; long_yields += 4) {
            struct waiter pair[2] = {0};
            for (int i = 0; i < 2 * long_yields; i++)
                patience_note_lost_core(&pair[i % 2].patience, now + SECOND, 30 * MILLISECOND);
            assert_in_range(slow_hops(pair, waking), 1, 6);
        }
}

static void one_long_yield_changes_nothing(void **state)
{
    (void)state;
    struct patience patience = {0};
    patience_note_lost_core(&patience, now, 5 * MILLISECOND);
    now += 5 * MILLISECOND;
    assert_int_equal(patience_manner(&patience, now, now + SPIN_TIME, false), LULL_YIELD);
    patience_note_lost_core(&patience, now, 5 * MILLISECOND);
    now += 5 * MILLISECOND;
    assert_int_equal(patience_manner(&patience, now, now + SPIN_TIME, false), LULL_SLEEP);
}

static void a_slow_peer_is_not_spun_for(void **state)
{
    (void)state;
    for (int64_t step = 4 * MILLISECOND; step < SECOND; step *= 3) {
        struct waiter waiter = {0};
        for (int i = 0; i < 1000; i++)
            now = waiter_wait(&waiter, now, now + step, 50 * MICROSECOND);
        assert_in_range(waiter.awake, 0, 1000 * (AWAKE_TIME + step / 50));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tight_exchange_recovers_at_once),
                                       cmocka_unit_test(one_long_yield_changes_nothing),
                                       cmocka_unit_test(a_slow_peer_is_not_spun_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
