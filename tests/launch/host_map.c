/* Host maps against plain arrays, launchers' own maps, and CPU quotas. */
#include "base/settings_text.h"
#include "boot/cpu_quota.h"
#include "boot/discovery.h"
#include "boot/pmi_wire.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum { MOST_RANKS = 200 };

static void check_against(const struct host_map *map, const int *host_of)
{
    for (int host = 0; host < map->hosts; host++) {
        int expected = -1, seen = 0;
        struct host_walk walk = {.map = map, .host = host};
        for (struct strided_ranks ranks; host_walk_next(&walk, &ranks);) {
            for (int i = 0; i < ranks.count; i++, seen++) {
                while (host_of[++expected] != host)
                    continue;
                assert_int_equal(ranks.first + i * ranks.stride, expected);
                assert_int_equal(host_map_host_of(map, expected), host);
                assert_int_equal(host_map_count_below(map, host, expected), seen);
            }
        }
        while (++expected < map->ranks)
            assert_int_not_equal(host_of[expected], host);
        assert_int_equal(host_map_count_below(map, host, map->ranks), seen);
    }
}

static uint64_t sum_of_checks(const struct host_map *claimed, const int *host_of)
{
    uint64_t sum = 0;
    for (int rank = 0; rank < claimed->ranks; rank++)
        sum ^= discovery_check(claimed, rank, (uint64_t)host_of[rank]);
    return sum;
}

static void any_placement_reads_back(void **state)
{
    (void)state;
    srandom(1);
    for (int trial = 0; trial < 1000; trial++) {
        int host_of[MOST_RANKS], ranks = 1 + (int)random() % MOST_RANKS;
        int width = 1 + (int)random() % 6, hosts = 1 + (int)random() % 9;
        bool regular = trial % 2;
        struct host_map map = {0}, adopted;
        struct table numbers = {0};
        for (int rank = 0; rank < ranks; rank++) {
            long node = regular || random() % 8 ? rank / width % hosts : random() % 12;
            host_of[rank] = host_map_number(&numbers, (uint64_t)node);
            host_map_append(&map, host_of[rank]);
        }
        assert_true(!regular || map.segment_count == 1);
        assert_true(host_map_adopt(&adopted, map.segments,
                                   (size_t)map.segment_count * sizeof *map.segments));
        assert_int_equal(adopted.hosts, numbers.count);
        check_against(&adopted, host_of);

        /* A rank that is not with the others of its claimed host shows in the sum. */
        assert_int_equal(sum_of_checks(&map, host_of), 0);
        int moved = (int)random() % ranks;
        bool had_company = host_map_count_below(&map, host_of[moved], ranks) > 1;
        host_of[moved]++;
        assert_int_equal(sum_of_checks(&map, host_of) != 0, had_company);
        table_clear(&numbers);
        free(map.segments);
    }
}

static void a_short_first_host_costs_one_segment(void **state)
{
    (void)state;
    struct host_map map = {0};
    for (int rank = 0; rank < 100000; rank++)
        host_map_append(&map, (rank + 100) / 128);
    assert_int_equal(map.segment_count, 2);
    free(map.segments);
}

static void a_launchers_map_is_read_or_ignored(void **state)
{
    (void)state;
    struct host_map map;
    pmi_read_mapping("(vector,(4,2,2),(0,1,1))", 8, &map);
    check_against(&map, (int[]){0, 0, 1, 1, 2, 0, 0, 1});
    assert_int_equal(map.ranks, 8);
    free(map.segments);
    const char *const bad[] = {"",
                               "(vector)",
                               "(vector,)",
                               "(vector,(0,1,0))",
                               "(vector,(0,2,1)",
                               "(vector,(0,2",
                               "(vector,(-1,1,1))",
                               "(vector,(0,1,99999999999))"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        pmi_read_mapping(bad[i], 8, &map);
        assert_int_equal(map.ranks, 0);
    }
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_quota_counts(void **state)
{
    (void)state;
    const char *const folders[] = {"cgroups", "cgroups/a", "cgroups/a/b", "cgroups/cpu"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(folders[i], 0777);
    write_file("cgroups/a/b/cpu.max", "max 100000\n");
    write_file("cgroups/a/cpu.max", "250000 100000\n");
    write_file("cgroups/cpu/cpu.cfs_quota_us", "50000\n");
    write_file("cgroups/cpu/cpu.cfs_period_us", "100000\n");
    const struct {
        const char *membership;
        int cpus;
    } cases[] = {{"0::/a/b\n", 2},
                 {"0::/\n", INT_MAX},
                 {"3:cpuset:/a\n", INT_MAX},
                 {"2:cpu,cpuacct:/docker/1f\n0::/a\n", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("cgroups/membership", cases[i].membership);
        assert_int_equal(cpu_quota_read("cgroups/membership", "cgroups"), cases[i].cpus);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_placement_reads_back),
                                       cmocka_unit_test(a_short_first_host_costs_one_segment),
                                       cmocka_unit_test(a_launchers_map_is_read_or_ignored),
                                       cmocka_unit_test(the_tightest_quota_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
