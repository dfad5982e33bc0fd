/* Why the ranks of a survey are stuck: a cycle of waits, and sends that count on buffering. */
#include "base/settings.h"
#include "base/table.h"
#include "diagnose/explain.h"
#include "process/jobs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CYCLE_SHOWN = 8, STARTS_TRIED = 1024 };

/* An upper bound on what one stored envelope is charged against the budget. */
enum { ENVELOPE_ALLOWANCE = 512 };

/* A collective may not know whom it waits for; any rank that is elsewhere will do. */
static int rank_elsewhere(const struct survey *survey, const struct shared_state *state)
{
    for (int i = 0; i < survey->states.count; i++) {
        const struct survey_group *group = &survey->states.groups[i];
        if (strcmp(((const struct shared_state *)group->key)->call, state->call) != 0)
            return group->ranks.runs[0].first;
    }
    return -1;
}

/* -1 if it is unknown, or if `rank` is -1. */
static int awaited_by(const struct survey *survey, int rank)
{
    for (int i = 0; i < survey->states.count; i++) {
        const struct shared_state *state = survey->states.groups[i].key;
        const struct rank_run *run = rank_set_find(&survey->states.groups[i].ranks, rank);
        if (!run || !state->blocked || state->cause == CAUSE_PROGRAM)
            continue;
        if (run->peer < 0 && state->cause == CAUSE_STRAGGLER && state->on_world)
            return rank_elsewhere(survey, state);
        return run->peer + (rank - run->first) * run->step;
    }
    return -1;
}

static void write_member(FILE *out, struct process_id member, int position, int length)
{
    if (position >= CYCLE_SHOWN && position < length - 1)
        return;
    fprintf(out, "%s%s%" PRId64, position == length - 1 && position > CYCLE_SHOWN ? " -> ..." : "",
            position ? " -> " : "The cycle: rank ", member.rank);
    int process = process_of_id(member);
    if (member.job != boot_job_id())
        fprintf(out, " of %.40s", process < 0 ? "another job" : job_contact_of(process)->program);
    if (position == length)
        fprintf(out, " (%s).\n", length > 1 ? "each waits for the next" : "it waits for itself");
}

void explain_members(FILE *out, const struct process_id *members, int count)
{
    for (int i = 0; i <= count; i++)
        write_member(out, members[i % count], i, count);
}

/* Follows the waits from `start` at two speeds, which needs no memory. Returns a rank on the cycle
 * that they lead to, or -1. */
static int find_cycle(const struct survey *survey, int start, int64_t *steps_left)
{
    int slow = start, fast = start;
    do {
        slow = awaited_by(survey, slow);
        fast = awaited_by(survey, awaited_by(survey, fast));
    } while (fast >= 0 && slow != fast && --*steps_left > 0);
    return slow == fast ? fast : -1;
}

void explain_cycle(FILE *out, const struct survey *survey)
{
    int64_t steps_left = 4 * (int64_t)job.size + (int64_t)STARTS_TRIED * STARTS_TRIED / 8;
    int member = -1;
    for (int i = 0; i < survey->states.count && member < 0; i++) {
        const struct rank_set *ranks = &survey->states.groups[i].ranks;
        for (int run = 0; run < MIN(ranks->count, STARTS_TRIED) && member < 0; run++)
            member = find_cycle(survey, ranks->runs[run].first, &steps_left);
    }
    if (member < 0)
        return;
    int lowest = member, length = 1;
    for (int rank = awaited_by(survey, member); rank != member; rank = awaited_by(survey, rank)) {
        lowest = MIN(lowest, rank);
        length++;
    }
    for (int i = 0, rank = lowest; i <= length; i++, rank = awaited_by(survey, rank))
        write_member(out, process_id_of(rank), i, length);
}

static bool leans_on_buffering(const struct shared_state *state)
{
    return state->sending && !state->synchronous &&
           (state->cause == CAUSE_LATE_RECEIVER || state->cause == CAUSE_NO_CREDIT);
}

struct stuck_sends {
    int count;
    bool refused;
    int64_t largest;
    int64_t to_each;          /* the bytes of shifts, in which no two ranks have the same peer */
    int64_t to_one;           /* the most bytes that other sends have for one rank */
    struct table by_receiver; /* those bytes, as int64_t */
};

static void add_sends(struct stuck_sends *sends, const struct survey_group *group)
{
    const struct shared_state *state = group->key;
    int64_t each = state->bytes + ENVELOPE_ALLOWANCE;
    bool shifts = false;
    sends->largest = MAX(sends->largest, state->bytes);
    sends->refused |= state->cause == CAUSE_NO_CREDIT;
    for (const struct rank_run *run = group->ranks.runs;
         run < group->ranks.runs + group->ranks.count; run++) {
        sends->count += run->count;
        shifts |= run->step;
        if (run->step)
            continue;
        int64_t *bytes = table_get(&sends->by_receiver, (uint64_t)run->peer);
        if (!bytes)
            table_put(&sends->by_receiver, (uint64_t)run->peer,
                      bytes = memory_zeroed(1, sizeof *bytes));
        *bytes += run->count * each;
        sends->to_one = MAX(sends->to_one, *bytes);
    }
    sends->to_each += shifts * each;
}

void explain_buffering(FILE *out, const struct survey *survey)
{
    struct stuck_sends sends = {0};
    for (int i = 0; i < survey->states.count; i++)
        if (leans_on_buffering(survey->states.groups[i].key))
            add_sends(&sends, &survey->states.groups[i]);
    TABLE_EACH (entry, &sends.by_receiver)
        free(entry->value);
    table_clear(&sends.by_receiver);
    if (!sends.count)
        return;
    fprintf(out,
            "%s on buffering that MPI does not guarantee.\nUse MPI_Sendrecv or post the "
            "receives first",
            sends.count > 1 ? "These sends count" : "This send counts");
    int64_t budget = survey->early_bytes_most + sends.to_each + sends.to_one;
    bool too_large = sends.largest > settings.eager_limit || settings.eager_limit == 0;
    bool over_budget = budget > survey->early_budget_least;
    if (settings.check) {
        fputs(".\n--check turns buffering off to expose this", out);
    } else if (too_large || over_budget) {
        fputs(", or run with", out);
        if (too_large)
            fprintf(out, " --eager-limit %s", words_for_setting(sends.largest).text);
        if (over_budget)
            fprintf(out, " --early-budget %s%s", words_for_setting(budget).text,
                    sends.refused || !too_large ? ", or more if further sends follow" : "");
    }
    fputs(".\n", out);
}
