/* A map of ranks gives back what a plain array does, and keeps regular sequences as ranges. */
#include "process/rank_map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST = 100000 };
static int values[MOST];

static void compare(struct rank_map *map, int size)
{
    assert_int_equal(map->size, size);
    for (int i = 0; i < size; i++)
        assert_int_equal(rank_map_at(map, i), values[i]);
    for (int i = 0; i < size; i += 1 + size / 1000) {
        assert_int_equal(rank_map_find(map, values[i]), i);
        assert_int_equal(rank_map_find(map, values[i] + 1), -1);
        if (!map->unordered)
            assert_int_equal(rank_map_floor(map, values[i] + 1), i);
    }
    rank_map_clear(map);
}

/* Runs of even numbers, each in a span of its own. The longest maps have over ten times as many
 * runs as a map keeps. */
static void random_runs(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int trial = 0; trial < 300; trial++) {
        int size = trial < 8 ? MOST : rand_r(&seed) % 200;
        int longest = trial % 4 < 2 ? 3 : 40;
        bool rising = trial % 2;
        struct rank_map map = {0};
        for (int run = 0; map.size < size; run++) {
            int span = rising ? run : run * 7919 % 100003;
            int stride = 2 * (1 + rand_r(&seed) % 3) * (rising || rand_r(&seed) % 2 ? 1 : -1);
            for (int i = rand_r(&seed) % longest, value = 1000 * span + 500;
                 i >= 0 && map.size < size; i--, value += stride) {
                values[map.size] = value;
                rank_map_append(&map, value);
            }
        }
        compare(&map, size);
    }
}

static void regular_sequences(void **state)
{
    (void)state;
    struct rank_map map = {0};
    for (int i = 0; i < MOST; i++)
        rank_map_append(&map, values[i] = 6 * (MOST - i));
    assert_false(map.scattered);
    compare(&map, MOST);
    for (int i = 0; i < MOST; i++)
        rank_map_append(&map, values[i] = 2 * (i % 100 * 1000 + i / 100));
    assert_int_equal(map.range_count, 1000);
    compare(&map, MOST);
}

static void extreme_values(void **state)
{
    (void)state;
    const int keys[] = {INT32_MIN, INT32_MAX, INT32_MAX, 0, -INT32_MAX, INT32_MIN};
    struct rank_map map = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        rank_map_append(&map, keys[i]);
    for (int i = 0; i < map.size; i++)
        assert_int_equal(rank_map_at(&map, i), keys[i]);
    rank_map_clear(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_runs),
                                       cmocka_unit_test(regular_sequences),
                                       cmocka_unit_test(extreme_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
