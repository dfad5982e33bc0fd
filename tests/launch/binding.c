/* Binding on a made-up machine: two sockets of four cores, each core with two CPUs in a row. */
#include "../../tools/mpiexec/plan/binding.h"
#include "../../tools/mpiexec/plan.h"
#include "../../tools/mpiexec/plan/claims.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { CPUS = 16 };

/* In place of the real claims, which the jobs of other tests would disturb. */
static unsigned claimed_by_others, claimed_by_us;

static unsigned mask_of(const struct cpus *cpus)
{
    unsigned mask = 0;
    for (int cpu = 0; cpu < CPUS; cpu++)
        mask |= (unsigned)cpus_has(cpus, cpu) << cpu;
    return mask;
}

void claims_open(void)
{
}

int claims_count(const struct cpus *cpus)
{
    return __builtin_popcount(mask_of(cpus) & claimed_by_others);
}

void claims_close(const struct cpus *ours)
{
    claimed_by_us = mask_of(ours);
}

/* Returns all the CPUs that ranks were bound to. */
static unsigned apply(struct binding_policy policy, unsigned mask, int ranks, unsigned *masks)
{
    struct cpus allowed = {0};
    for (int cpu = 0; cpu < CPUS; cpu++)
        if (mask >> cpu & 1)
            cpus_add(&allowed, cpu);
    char *text = binding_encode(&policy);
    struct cpus *bound = binding_apply(text, ranks, &allowed);
    assert_non_null(bound);
    unsigned all = 0;
    for (int rank = 0; rank < ranks; rank++)
        all |= masks[rank] = mask_of(&bound[rank]);
    free(bound);
    free(text);
    return all;
}

#define TO(what) .kind = BIND_PARTS, .level = LEVEL_##what

static void plans(void **unused)
{
    (void)unused;
    static const struct {
        struct binding_policy policy;
        unsigned allowed, claimed, expected[5];
    } cases[] = {
        {{.kind = BIND_AUTO}, 0xffff, 0, {0x00ff, 0xff00}},
        {{.kind = BIND_AUTO}, 0xffff, 0, {0x000f, 0x00f0, 0x3c00}},
        {{.kind = BIND_AUTO}, 0x5500, 0, {0x0500, 0x5000}},
        {{.kind = BIND_AUTO}, 0x003f, 0, {0x0001, 0x0002, 0x0008, 0x0010}},
        {{.kind = BIND_AUTO}, 0xffff, 0x00ff, {0x0f00, 0xf000}},
        {{.kind = BIND_AUTO, .cores = "1,6"}, 0xffff, 0, {0x300c}},
        {{TO(CORE)}, 0xfffe, 0, {0x0002, 0x000c, 0x0030}},
        {{TO(CORE)}, 0xffff, 0x0033, {0x000c, 0x00c0}},
        {{TO(CORE)}, 0x00ff, 0x003f, {0x0003, 0x00c0}},
        {{TO(CORE), .width = 3}, 0xffff, 0, {0x003f, 0x0fc0}},
        {{TO(CORE), .width = 2, .spread = LEVEL_CORE}, 0xffff, 0, {0x000f, 0x00f0}},
        {{TO(CORE), .spread = LEVEL_CORE, .spread_width = 2}, 0xffff, 0, {0x0003, 0x0030}},
        {{TO(CORE), .spread = LEVEL_SOCKET}, 0xffff, 0, {0x0003, 0x0300, 0x000c}},
        {{TO(CORE), .spread = LEVEL_SOCKET, .fills = true}, 0xffff, 0, {0x0003, 0x000c, 0x0300}},
        {{TO(CORE), .width = 2, .spread = LEVEL_SOCKET, .ranks_per_part = 2},
         0xffff,
         0,
         {0x000f, 0x00f0, 0x0f00}},
        {{TO(SOCKET)}, 0x0ff0, 0, {0x00f0, 0x0f00, 0x00f0}},
        {{TO(SOCKET), .spread = LEVEL_CORE}, 0xffff, 0, {0x00ff, 0x00ff}},
        {{TO(SOCKET), .spread = LEVEL_SOCKET}, 0xffff, 0x0003, {0xff00}},
        {{.kind = BIND_CPUS, .list = "3/0+9/"}, 0xffff, 0, {0x0008, 0x0201, 0x0008}},
        {{.kind = BIND_SLOTS, .list = "2/1:0-1/0:*/0:3;1:3/"},
         0xffff,
         0,
         {0x0030, 0x0f00, 0x00ff, 0xc0c0}},
        {{.kind = BIND_SLOTS, .counts_threads = true, .list = "2/"}, 0xffff, 0, {0x0004}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unsigned masks[5] = {0};
        int ranks = 0;
        while (cases[i].expected[ranks])
            ranks++;
        claimed_by_others = cases[i].claimed;
        apply(cases[i].policy, cases[i].allowed, ranks, masks);
        if (memcmp(masks, cases[i].expected, sizeof masks) != 0)
            fail_msg("case %zu: %x %x %x %x", i, masks[0], masks[1], masks[2], masks[3]);
    }
}

static void a_second_job_shares_no_core_while_one_is_free(void **unused)
{
    (void)unused;
    const struct binding_policy policies[] = {{.kind = BIND_AUTO}, {TO(CORE)}};
    for (int choice = 0; choice < 4; choice++) {
        for (int first = 2; first <= 8; first++) {
            for (int second = 2; second <= 8; second++) {
                unsigned masks[8];
                claimed_by_others = 0;
                apply(policies[choice % 2], 0xffff, first, masks);
                claimed_by_others = claimed_by_us;
                unsigned used = apply(policies[choice / 2], 0xffff, second, masks);
                assert_true(!(used & claimed_by_others) || (used | claimed_by_others) == 0xffff);
            }
        }
    }
}

int main(void)
{
    setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans), cmocka_unit_test(a_second_job_shares_no_core_while_one_is_free)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
