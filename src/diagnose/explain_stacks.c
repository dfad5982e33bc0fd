/* Merging the ranks' stacks into one tree, with the outermost function at the top. */
#include "diagnose/explain.h"
#include "observe/stack.h"

#include <stdlib.h>
#include <string.h>

enum { DEPTH_MOST = 96, LINES_MOST = 200, INDENT_MOST = 40 };

struct named_stack {
    const char *frames[DEPTH_MOST]; /* the innermost first */
    int depth;
    const struct rank_set *ranks;
};

/* Counted from the outermost. */
static const char *frame_at(const struct named_stack *stack, int level)
{
    return stack->frames[stack->depth - 1 - level];
}

static int levels_shared(const struct named_stack *a, const struct named_stack *b)
{
    int level = 0;
    while (level < MIN(a->depth, b->depth) && strcmp(frame_at(a, level), frame_at(b, level)) == 0)
        level++;
    return level;
}

static int stack_compare(const void *left, const void *right)
{
    const struct named_stack *a = left, *b = right;
    int level = levels_shared(a, b);
    return level < MIN(a->depth, b->depth) ? strverscmp(frame_at(a, level), frame_at(b, level))
                                           : a->depth - b->depth;
}

/* Names all the stacks with one run of the tool. Returns the text that they point into. */
static char *name_stacks(const struct survey_groups *all, struct named_stack *stacks)
{
    size_t bytes = 0;
    for (int i = 0; i < all->count; i++)
        bytes += all->groups[i].bytes + strlen("=\n");
    char *sites = memory_zeroed(bytes + 1, 1), *end = sites;
    for (int i = 0; i < all->count; i++)
        end = stpcpy(mempcpy(end, all->groups[i].key, all->groups[i].bytes), "=\n");
    char *names = stack_name_sites(sites), *rest = names;
    free(sites);
    for (int i = 0; i < all->count; i++) {
        stacks[i].ranks = &all->groups[i].ranks;
        for (const char *name; (name = strsep(&rest, "\t\n")) && *(name += *name == '=');)
            if (stacks[i].depth < DEPTH_MOST)
                stacks[i].frames[stacks[i].depth++] = name;
    }
    return names;
}

/* How many stacks from the first on have the same frames as it, down to `level`. */
static int count_sharing(const struct named_stack *first, const struct named_stack *end, int level)
{
    int count = 1;
    while (first + count < end && levels_shared(first, first + count) > level)
        count++;
    return count;
}

static struct words ranks_of_stacks(const struct named_stack *stacks, int count)
{
    struct rank_set all = {0};
    for (int i = 0; i < count; i++)
        for (int run = 0; run < stacks[i].ranks->count; run++)
            rank_set_add(&all, stacks[i].ranks->runs[run]);
    rank_set_tidy(&all);
    struct words words = rank_set_words(&all);
    rank_set_free(&all);
    return words;
}

/* The ranks are named only where the tree forks. */
static void write_tree(FILE *out, const struct named_stack *stacks, const struct named_stack *end)
{
    int lines = 0;
    fputs("Stacks, with the outermost function first:\n", out);
    for (const struct named_stack *stack = stacks; stack < end; stack++) {
        int level = stack == stacks ? 0 : levels_shared(stack - 1, stack);
        if (lines >= LINES_MOST) {
            fprintf(out, "  and %d more stacks\n", (int)(end - stack));
            return;
        }
        for (int above = 0; level < stack->depth; level++, lines++) {
            int sharing = count_sharing(stack, end, level);
            fprintf(out, "  %*s%s", MIN(level, INDENT_MOST), "", frame_at(stack, level));
            if (sharing != above)
                fprintf(out, "    %s", ranks_of_stacks(stack, sharing).text);
            fputc('\n', out);
            above = sharing;
        }
    }
}

void explain_stacks(FILE *out, const struct survey *survey)
{
    int count = survey->stacks.count, deepest = 0;
    struct named_stack *stacks = memory_zeroed((size_t)count + 1, sizeof *stacks);
    char *names = name_stacks(&survey->stacks, stacks);
    qsort(stacks, (size_t)count, sizeof *stacks, stack_compare);
    for (int i = 0; i < count; i++)
        deepest = MAX(deepest, stacks[i].depth);
    if (deepest > 2) /* the call and its site have been shown already */
        write_tree(out, stacks, stacks + count);
    free(names);
    free(stacks);
}
