/* The choice of copy path, on a simulated clock, with costs as two processors have them. */
#include "unit.h"

#include "base/clock.h"
#include "p2p/bulk/policy.h"

/* A program's step on one machine: so many messages in flight, and its time by each path. */
static const struct load {
    int sends;
    int64_t bytes;
    int64_t microseconds[COPY_PATHS];
} loads[] = {
    /* Zen 4, with the cores near and far. */
    {1, 4 * MIB, {599, 219, 302}},
    {16, 128 * KIB, {333, 153, 290}},
    {16, 128 * KIB, {1214, 169, 300}},
    {1, 8 * MIB, {3106, 2890, 2348}},
    {1, 32 * KIB, {3, 9, 12}},
    {1, MIB, {72, 443, 534}},
    /* A processor on which the paths are close, as they are on Emerald Rapids. */
    {1, 256 * KIB, {21, 13, 20}},
    {1, 256 * KIB, {48, 56, 52}},
};

static int64_t now = SECOND;
static uint64_t waits;

/* Returns the path of its last send. Times vary by a few percent, and one step in fifty is
 * interrupted. */
static enum copy_path step(struct copy_policy *policy, const struct load *load, int64_t computing)
{
    enum copy_path path = PATH_SHARED;
    for (int i = 0; i < load->sends; i++)
        path = copy_policy_begin(policy, 7, PATH_SHARED, load->bytes, waits, now += 10);
    int64_t took = load->microseconds[path] * (MICROSECOND + unit_random(40));
    took *= unit_random(50) ? 1 : 2;
    for (int i = 0; i < load->sends; i++)
        copy_policy_end(policy, now += took / load->sends);
    waits++;
    now += computing + unit_random(computing / 5 + 1);
    return path;
}

static int64_t best_of(const struct load *load)
{
    return MIN(load->microseconds[0], MIN(load->microseconds[1], load->microseconds[2]));
}

static void stays_near_the_best_path(void **state)
{
    (void)state;
    enum { STEPS = 3000 };
    for (const struct load *load = loads; load < loads + COUNT_OF(loads); load++)
        for (int64_t computing = 0; computing <= SECOND; computing += SECOND) {
            struct copy_policy policy = {0};
            int64_t spent = 0;
            for (int i = 0; i < STEPS; i++)
                spent += load->microseconds[step(&policy, load, computing)];
            assert_in_range(spent, 0, STEPS * best_of(load) * 11 / 10);
        }
}

static void settles_soon_after_a_change(void **state)
{
    (void)state;
    const struct load far = {16, 128 * KIB, {200, 900, 950}},
                      near = {16, 128 * KIB, {600, 153, 290}};
    struct copy_policy policy = {0};
    for (int change = 0; change < 20; change++) {
        const struct load *load = change % 2 ? &far : &near;
        for (int i = 0; i < 24; i++)
            step(&policy, load, 0);
        assert_int_equal(load->microseconds[policy.chosen], best_of(load));
        for (int64_t left = 300 + unit_random(300); left > 0 || policy.trial_step; left--)
            step(&policy, load, 0);
    }
}

/* In a ping-pong, each rank's cycle includes the other's message. One has sent more before. */
static void two_ranks_do_not_mislead_each_other(void **state)
{
    (void)state;
    enum { HOPS = 6000 };
    const struct load load = {1, MIB, {110, 440, 530}};
    for (int head_start = 0; head_start < 40; head_start++) {
        struct copy_policy pair[2] = {0};
        for (int i = 0; i < head_start; i++)
            step(&pair[0], &load, 0);
        int64_t spent = 0;
        for (int hop = 0; hop < HOPS; hop++) {
            spent += load.microseconds[step(&pair[hop % 2], &load, 0)];
            if (copy_policy_invites(&pair[hop % 2]))
                copy_policy_accept(&pair[1 - hop % 2]);
        }
        assert_in_range(spent, 0, HOPS * best_of(&load) * 11 / 10);
    }
}

static void keeps_to_the_paths_allowed(void **state)
{
    (void)state;
    struct copy_policy policy = {0};
    for (int i = 0; i < 1000; i++) {
        unsigned allowed = 1U << PATH_SHARED | 1U << PATH_READ;
        assert_true(allowed >> copy_policy_begin(&policy, allowed, PATH_SHARED, MIB, waits++, now) &
                    1);
        copy_policy_end(&policy, now += unit_random(SECOND));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(stays_near_the_best_path),
                                       cmocka_unit_test(settles_soon_after_a_change),
                                       cmocka_unit_test(two_ranks_do_not_mislead_each_other),
                                       cmocka_unit_test(keeps_to_the_paths_allowed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
