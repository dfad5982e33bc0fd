/* Damaged port names and contacts are refused, or else understood in a way that is sound.
 * $TEST_SEED changes the inputs, and $FUZZ_ROUNDS their number. */
#include "dynamic/port_name.h"
#include "process/jobs.h"

#include <mpi.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static long rounds = 100000;

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static void damage_text(char *text, size_t room)
{
    static const char likely_letters[] = ",,,//::..0123456789abcdef- \n";
    size_t length = strlen(text), at = below(length + 1), from = below(length + 1);
    size_t run = below(MIN(40, length - from + 1));
    char piece[40];
    memcpy(piece, text + from, run);
    switch (below(4)) {
    case 0:
        if (at < length)
            text[at] = below(4) ? likely_letters[below(sizeof likely_letters)] : (char)random();
        break;
    case 1:
        memmove(text + from, text + from + run, length - from - run + 1);
        break;
    default:
        if (length + run < room) {
            memmove(text + at + run, text + at, length - at + 1);
            memcpy(text + at, piece, run);
        }
    }
}

static void port_names(void **unused)
{
    (void)unused;
    for (long round = 0; round < rounds; round++) {
        struct port_name name = {.host = (uint64_t)random() << 33, .socket = "00a1f"}, read, again;
        for (size_t i = 0; i < sizeof name.secret; i++)
            name.secret[i] = (uint8_t)random();
        name.address_count = (int)below(PORT_ADDRESSES_LIMIT + 1);
        for (int i = 0; i < name.address_count; i++) {
            subnet_parse(below(2) ? "203.0.113.1" : "2001:db8::7", &name.addresses[i].address,
                         &(int){0});
            name.addresses[i].number = (uint16_t)(1 + below(UINT16_MAX));
        }
        char text[2048];
        assert_true(port_name_format(&name, text));
        assert_int_equal(port_name_parse(text, &read), MPI_SUCCESS);
        assert_memory_equal(read.secret, name.secret, sizeof name.secret);
        assert_memory_equal(read.addresses, name.addresses, sizeof name.addresses);
        for (size_t changes = 1 + below(below(20) ? 3 : 200); changes; changes--)
            damage_text(text, sizeof text);
        if (port_name_parse(text, &read) != MPI_SUCCESS || !port_name_format(&read, text))
            continue;
        assert_int_equal(port_name_parse(text, &again), MPI_SUCCESS);
        assert_memory_equal(read.addresses, again.addresses, sizeof read.addresses);
    }
}

static void contacts(void **unused)
{
    (void)unused;
    enum { BYTES = sizeof(struct process_contact) + 16 };
    int learnt = 0;
    for (long round = 0; round < rounds; round++) {
        size_t bytes = below(8) ? BYTES : 1 + below(BYTES);
        struct process_contact *whole = calloc(1, BYTES), *contact = malloc(bytes);
        *whole = (struct process_contact){
            .id = {1 + below(3), (int64_t)below(4)}, .job_size = 4, .address_bytes = 16};
        for (size_t changes = below(4); changes; changes--) {
            size_t at = below(BYTES);
            memset((char *)whole + at, (int)random(), 1 + below(below(4) ? 1 : BYTES - at));
        }
        int process;
        if (jobs_learn(memcpy(contact, whole, bytes), bytes, MPI_ERR_PORT, &process) ==
            MPI_SUCCESS) {
            assert_int_equal(process_of_id(whole->id), process);
            assert_int_equal(process_id_of(process).rank, whole->id.rank);
            assert_false(process_seat(process, &(struct host_seat){0}));
            assert_true(strlen(process_name(process)) > 0);
            learnt++;
        }
        while (other_jobs.count > 5)
            job_forget(other_jobs.by_number[below(5)]);
        free(whole);
        free(contact);
    }
    assert_true(learnt > rounds / 10);
    while (other_jobs.count)
        job_forget(other_jobs.by_number[0]);
}

/* Ten times as many ranks as there are numbers pass through, while one job stays. */
static void numbers_are_used_again(void **unused)
{
    (void)unused;
    struct process_contact contact = {.id.job = 100, .job_size = 1 << 24};
    int kept, process, error;
    assert_int_equal(jobs_learn(&contact, sizeof contact, MPI_ERR_PORT, &kept), MPI_SUCCESS);
    for (contact.id.job++; contact.id.job < 100 + 1280; contact.id.job++) {
        assert_int_equal(jobs_learn(&contact, sizeof contact, MPI_ERR_PORT, &process), MPI_SUCCESS);
        assert_true(abs(process - kept) >= 1 << 24);
        job_forget(job_of_process(process));
    }
    while ((error = jobs_learn(&contact, sizeof contact, MPI_ERR_PORT, &process)) == MPI_SUCCESS)
        contact.id.job++;
    assert_int_equal(error, MPI_ERR_PORT);
    assert_int_equal(process_id_of(kept).job, 100);
}

int main(void)
{
    const char *seed = getenv("TEST_SEED"), *count = getenv("FUZZ_ROUNDS");
    srandom(seed ? (unsigned)strtoul(seed, NULL, 0) : 1);
    rounds = count ? strtol(count, NULL, 10) : rounds;
    boot_start();
    const struct CMUnitTest tests[] = {cmocka_unit_test(port_names), cmocka_unit_test(contacts),
                                       cmocka_unit_test(numbers_are_used_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
