/* Jobs' claims on CPUs. Each claims_open() begins another job, and these CPUs are numbered beyond
 * those of the jobs that other tests run. */
#include "../../tools/mpiexec/plan/claims.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { CPUS = 256, FIRST = CPU_LIMIT - CPUS, JOBS = 7 };

static void counts_every_job_on_every_cpu(void **state)
{
    (void)state;
    int jobs_on[CPUS] = {0};
    unsigned seed = 1;
    for (int job = 0; job <= JOBS; job++) {
        struct cpus ours = {0};
        claims_open();
        for (int i = 0; i < CPUS; i++) {
            struct cpus one = {0};
            cpus_add(&one, FIRST + i);
            /* This test may be running in another build too. */
            assert_true(claims_count(&one) >= jobs_on[i]);
            if (rand_r(&seed) % 4 >= job % 4) {
                cpus_add(&ours, FIRST + i);
                jobs_on[i]++;
            }
        }
        struct cpus unclaimed = {0};
        cpus_add(&unclaimed, FIRST - 1);
        assert_int_equal(claims_count(&unclaimed), 0);
        claims_close(&ours);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_every_job_on_every_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
