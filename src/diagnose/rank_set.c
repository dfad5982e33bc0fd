#include "diagnose/rank_set.h"

#include <stdlib.h>

static int run_compare(const void *left, const void *right)
{
    const struct rank_run *a = left, *b = right;
    return a->first != b->first ? a->first - b->first : a->peer - b->peer;
}

static bool run_join(struct rank_run *run, const struct rank_run *next)
{
    int end = run->first + run->count;
    if (next->first < end && next->peer == run->peer && !next->step && !run->step) {
        run->count = MAX(end, next->first + next->count) - run->first;
        return true;
    }
    int step = next->peer - (run->peer + (run->count - 1) * run->step);
    if (next->first != end || step < 0 || step > (run->peer >= 0) ||
        (run->count > 1 && run->step != step) || (next->count > 1 && next->step != step))
        return false;
    run->count += next->count;
    run->step = step;
    return true;
}

void rank_set_tidy(struct rank_set *set)
{
    if (set->count < 2)
        return;
    qsort(set->runs, (size_t)set->count, sizeof *set->runs, run_compare);
    int kept = 1;
    for (int i = 1; i < set->count; i++)
        if (!run_join(&set->runs[kept - 1], &set->runs[i]))
            set->runs[kept++] = set->runs[i];
    set->count = kept;
}

void rank_set_add(struct rank_set *set, struct rank_run run)
{
    if (set->count == set->capacity) {
        rank_set_tidy(set);
        set->capacity = MAX(set->capacity, 2 * set->count + 16);
        set->runs = memory_resize(set->runs, (size_t)set->capacity * sizeof run);
    }
    set->runs[set->count++] = run;
}

static int rank_compare(const void *key, const void *element)
{
    const struct rank_run *run = element;
    int rank = *(const int *)key;
    return (rank >= run->first + run->count) - (rank < run->first);
}

const struct rank_run *rank_set_find(const struct rank_set *set, int rank)
{
    return set->count
               ? bsearch(&rank, set->runs, (size_t)set->count, sizeof *set->runs, rank_compare)
               : NULL;
}

struct words rank_set_words(const struct rank_set *set)
{
    struct rank_words words = {0};
    for (int i = 0; i < set->count; i++)
        rank_words_add(&words, set->runs[i].first, set->runs[i].count);
    return rank_words_end(&words);
}

void rank_set_free(struct rank_set *set)
{
    free(set->runs);
    *set = (struct rank_set){0};
}
