#include "diagnose/survey.h"

#include "base/clock.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "diagnose/survivors.h"
#include "diagnose/wire.h"

#include <stdlib.h>
#include <string.h>

#define ASK_AGAIN_AFTER (400 * MILLISECOND)

/* Past this many runs in one state, whom each rank waits for is no longer kept. */
enum { RUNS_WITH_PEERS_MOST = 4096, RANGES_ASKED_AGAIN_MOST = 4 };

static void groups_add(struct survey_groups *all, const void *key, size_t bytes, int rank, int peer)
{
    struct survey_group *group = all->groups, *end = all->groups + all->count;
    while (group < end && (group->bytes != bytes || memcmp(group->key, key, bytes) != 0))
        group++;
    if (group == end && all->count < SURVEY_GROUPS_MOST) {
        all->count++;
        *group = (struct survey_group){.key = memory_copy_of(key, bytes), .bytes = bytes};
    } else if (group == end || (peer >= 0 && group->ranks.count > 2 * RUNS_WITH_PEERS_MOST)) {
        all->left_out++;
        return;
    }
    rank_set_add(&group->ranks, (struct rank_run){rank, 1, peer, 0});
}

static void groups_add_state(struct survey_groups *all, const struct thread_state *state, int rank)
{
    bool peer_is_shown = state->shared.cause != CAUSE_STRAGGLER;
    groups_add(all, &state->shared, sizeof state->shared, rank,
               peer_is_shown || job.size <= RUNS_WITH_PEERS_MOST ? state->peer : -1);
}

#define IS_TEXT(array) (strnlen(array, sizeof(array)) < sizeof(array))

static bool state_is_sound(const struct shared_state *state)
{
    const struct state_communicator *one = &state->communicator, *other = &state->miss_communicator;
    return IS_TEXT(state->call) && IS_TEXT(state->site.module) && IS_TEXT(state->script_place) &&
           IS_TEXT(state->source) && IS_TEXT(one->name) && IS_TEXT(one->made_at.module) &&
           IS_TEXT(other->name) && IS_TEXT(other->made_at.module) &&
           (unsigned)state->cause < CAUSES;
}

static void take_states(struct gather *gather, int rank, const char *text, size_t bytes)
{
    struct survey *survey = CONTAINER_OF(gather, struct survey, gather);
    struct thread_state state;
    if (survey->asked_past.count ||
        settings.fault_tolerance) { /* so this rank may be answering a second time */
        rank_set_tidy(&survey->answered);
        if (rank_set_find(&survey->answered, rank))
            return;
    }
    rank_set_add(&survey->answered, (struct rank_run){rank, 1, -1, 0});
    for (size_t at = 0; at + sizeof state <= bytes; at += state.stack_bytes) {
        memcpy(&state, text + at, sizeof state);
        at += sizeof state;
        if (!state_is_sound(&state.shared) || state.stack_bytes > bytes - at)
            frame_refuse(endpoint_of(rank), "a malformed state");
        groups_add_state(&survey->states, &state, rank);
        if (state.stack_bytes)
            groups_add(&survey->stacks, text + at, state.stack_bytes, rank, -1);
        survey->running += !state.shared.blocked;
        survey->early_bytes_most = MAX(survey->early_bytes_most, state.early_bytes);
        survey->early_budget_least = MIN(survey->early_budget_least, state.early_budget);
        if (rank < SURVEY_PROCESSES)
            survey->pids[rank] = state.pid;
    }
}

void survey_begin(struct survey *survey, enum ending ending, void (*done)(struct gather *gather))
{
    *survey = (struct survey){
        .gather = {.question = QUESTION_STATE,
                   .ending = ending,
                   .piece = take_states,
                   .done = done},
        .states.groups = memory_zeroed(SURVEY_GROUPS_MOST, sizeof(struct survey_group)),
        .stacks.groups = memory_zeroed(SURVEY_GROUPS_MOST, sizeof(struct survey_group)),
        .early_budget_least = INT64_MAX,
        .began_at = clock_now(),
        .asked_at = clock_now()};
    gather_ask(&survey->gather, 0, job.size);
}

static void find_silent(struct survey *survey)
{
    rank_set_tidy(&survey->answered);
    survey->silent.count = 0;
    for (int i = 0, first = 0; i <= survey->answered.count; i++) {
        bool last = i == survey->answered.count;
        int end = last ? job.size : survey->answered.runs[i].first;
        if (first < end)
            rank_set_add(&survey->silent, (struct rank_run){first, end - first, -1, 0});
        first = last ? end : end + survey->answered.runs[i].count;
    }
}

bool survey_is_over(struct survey *survey, int64_t time_allowed)
{
    int64_t now = clock_now();
    if (!survey->gather.unanswered || now - survey->began_at >= time_allowed)
        return true;
    if (now - survey->asked_at < ASK_AGAIN_AFTER)
        return false;
    survey->asked_at = now;
    find_silent(survey);
    for (int i = 0, asked = 0; i < survey->silent.count && asked < RANGES_ASKED_AGAIN_MOST; i++) {
        int first = survey->silent.runs[i].first, end = first + survey->silent.runs[i].count;
        rank_set_tidy(&survey->asked_past);
        while (first < end && rank_set_find(&survey->asked_past, first))
            first++;
        if (end - first < 2)
            continue;
        rank_set_add(&survey->asked_past, (struct rank_run){first, 1, -1, 0});
        gather_ask(&survey->gather, first + 1, end);
        asked++;
    }
    return false;
}

static int group_compare(const void *left, const void *right)
{
    const struct survey_group *a = left, *b = right;
    return a->ranks.runs[0].first - b->ranks.runs[0].first;
}

static void groups_sort(struct survey_groups *all)
{
    for (int i = 0; i < all->count; i++)
        rank_set_tidy(&all->groups[i].ranks);
    qsort(all->groups, (size_t)all->count, sizeof *all->groups, group_compare);
}

void survey_end(struct survey *survey)
{
    survey->whole = !survey->gather.unanswered;
    gather_abandon(&survey->gather);
    survey->dead = dead_ranks();
    for (int i = 0; i < survey->dead.count; i++)
        rank_set_add(&survey->answered, survey->dead.runs[i]);
    find_silent(survey);
    groups_sort(&survey->states);
    groups_sort(&survey->stacks);
}

static void groups_free(struct survey_groups *all)
{
    for (int i = 0; i < all->count; i++) {
        free(all->groups[i].key);
        rank_set_free(&all->groups[i].ranks);
    }
    free(all->groups);
}

void survey_free(struct survey *survey)
{
    groups_free(&survey->states);
    groups_free(&survey->stacks);
    rank_set_free(&survey->answered);
    rank_set_free(&survey->silent);
    rank_set_free(&survey->dead);
    rank_set_free(&survey->asked_past);
}
