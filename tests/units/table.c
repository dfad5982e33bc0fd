/* The sparse table agrees with a plain array, and its memory follows its entries. */
#include "unit.h"

#include "base/table.h"

enum { KEYS = 3000 };

static void agrees_with_an_array(void **state)
{
    (void)state;
    static char *expected[KEYS], places[KEYS];
    struct table table = {0};
    for (int step = 0; step < 400000; step++) {
        int64_t index = unit_random(KEYS);
        uint64_t key = (uint64_t)index * 128;
        assert_ptr_equal(table_get(&table, key), expected[index]);
        if (unit_random(100) < step / 20000 % 2 * 98 + 1) {
            expected[index] = &places[unit_random(KEYS)];
            table_put(&table, key, expected[index]);
        } else {
            assert_ptr_equal(table_remove(&table, key), expected[index]);
            expected[index] = NULL;
        }
        assert_true(table.mask < 8 * table.count + 8);
    }
    size_t visited = 0;
    TABLE_EACH (entry, &table)
        visited += entry->value == expected[entry->key / 128];
    assert_int_equal(visited, table.count);
    table_clear(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
