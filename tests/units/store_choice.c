/* Choosing between ordinary and streaming stores, and the copies themselves. */
#include "unit.h"

#include "base/streaming.h"

#include <string.h>

enum { BYTES = 16 * 1024 };

/* Nanoseconds for a frame: to write and to read, by whether it is streamed. */
struct machine {
    int64_t writing[2], reading[2];
};

static const struct machine near = {{500, 800}, {600, 1100}}, far = {{600, 800}, {7000, 900}};

static struct store_choice choice;
static struct copy_costs reading;

static int64_t copies_cost(const struct machine *machine, int count)
{
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        struct store_plan plan = store_choose(&choice, &reading, BYTES);
        int64_t write = machine->writing[plan.streaming], read = machine->reading[plan.streaming];
        int64_t interruption = unit_random(100) ? 0 : 50000;
        if (plan.timed) {
            copy_cost_note(&choice.writing, plan.streaming, write, BYTES);
            copy_cost_note(&reading, plan.streaming, read + interruption, BYTES);
        }
        total += write + read;
    }
    return total;
}

static void follows_the_cores_as_they_move(void **state)
{
    (void)state;
    enum { COPIES = 50000 };
    for (int move = 0; move < 4; move++) {
        assert_in_range(copies_cost(&near, COPIES), 0, (int64_t)COPIES * 1100 * 11 / 10);
        copies_cost(&far, 64);
        assert_true(choice.streaming);
        assert_in_range(copies_cost(&far, COPIES), 0, (int64_t)COPIES * 1700 * 11 / 10);
    }
}

static void a_slight_lead_does_not_start_streaming(void **state)
{
    (void)state;
    copies_cost(&near, 10000);
    copies_cost(&(struct machine){{900, 700}, {900, 700}}, 10000);
    assert_false(choice.streaming);
}

/* The first piece of each message of four is slow, whichever way it is copied. */
static void the_quicker_instruction_wins_the_vote(void **state)
{
    (void)state;
    struct copy_vote vote = {0};
    for (int phase = 0; phase < 4; phase++) {
        bool vectors_lead = phase % 2;
        int wrong = 0;
        for (int i = 0; i < 20000; i++) {
            bool timed, by_vectors = copy_vote_choose(&vote, &timed);
            int64_t took = (by_vectors == vectors_lead ? 900 : 1000) + (i % 4 ? 0 : 500);
            if (timed)
                copy_vote_note(&vote, by_vectors, took, BYTES);
            wrong += i >= 10000 && by_vectors != vectors_lead;
        }
        assert_in_range(wrong, 0, 100);
    }
}

static void copies_are_exact(void **state)
{
    (void)state;
    static _Alignas(CACHE_LINE) char from[8192], to[8192], expected[8192];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)unit_random(255);
    for (int trial = 0; trial < 20000; trial++) {
        bool streaming = trial % 2;
        size_t unit = streaming ? CACHE_LINE : 1, source = (size_t)unit_random(200);
        size_t at = (size_t)unit_random(200) / unit * unit;
        size_t bytes = (size_t)unit_random(trial % 4 < 2 ? 300 : 7000) / unit * unit;
        (streaming   ? copy_streaming
         : trial % 3 ? copy_from_afar
                     : copy_past_caches)(to + at, from + source, bytes);
        memcpy(expected + at, from + source, bytes);
        assert_true(memcmp(to, expected, sizeof to) == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(follows_the_cores_as_they_move),
                                       cmocka_unit_test(a_slight_lead_does_not_start_streaming),
                                       cmocka_unit_test(the_quicker_instruction_wins_the_vote),
                                       cmocka_unit_test(copies_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
