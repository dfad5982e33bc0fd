/* Sizes and sets of ranks as people read them, in the library's messages and the tools' alike. */
#pragma once

#include "base/base.h"

#include <stdio.h>

/* Returned by value, so that a call can be an argument of printf. */
struct words {
    char text[128];
};

/* "400 bytes", "64 KiB", "1.5 MiB". */
static inline struct words words_for_bytes(int64_t bytes)
{
    struct words words;
    double value = (double)bytes;
    int unit = -1;
    for (; value >= 1024; unit++)
        value /= 1024;
    if (unit < 0)
        snprintf(words.text, sizeof words.text, "%d byte%s", (int)bytes, bytes == 1 ? "" : "s");
    else
        snprintf(words.text, sizeof words.text, "%.*g %ciB", value < 999 ? 3 : 4, value,
                 "KMGTPE"[unit]);
    return words;
}

/* The least whole number of M, or else of K, that holds `bytes`, as a setting takes it. */
static inline struct words words_for_setting(int64_t bytes)
{
    struct words words;
    int64_t unit = bytes >= MIB ? MIB : KIB;
    long long count = (MAX(bytes, 1) - 1) / unit + 1;
    snprintf(words.text, sizeof words.text, "%lld%c", count, unit == MIB ? 'M' : 'K');
    return words;
}

/* Builds "rank 3", "ranks 0-2, 7" or "ranks 0, 2, 4, 6 and 60 more" from runs of ranks in ascending
 * order. It starts as all zeroes. */
enum { RUNS_SHOWN = 4 };
struct rank_words {
    int firsts[RUNS_SHOWN], ends[RUNS_SHOWN], runs;
    int more; /* ranks after those runs */
};

static inline void rank_words_add(struct rank_words *words, int first, int count)
{
    if (words->runs && first <= words->ends[words->runs - 1]) {
        words->ends[words->runs - 1] = MAX(words->ends[words->runs - 1], first + count);
    } else if (words->runs < RUNS_SHOWN) {
        words->firsts[words->runs] = first;
        words->ends[words->runs++] = first + count;
    } else {
        words->more += count;
    }
}

static inline struct words rank_words_end(const struct rank_words *runs)
{
    struct words words;
    bool one = runs->runs == 1 && runs->ends[0] == runs->firsts[0] + 1;
    size_t length = (size_t)snprintf(words.text, sizeof words.text, one ? "rank" : "ranks");
    for (int i = 0; i < runs->runs; i++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length,
                                   runs->ends[i] == runs->firsts[i] + 1 ? "%s %d" : "%s %d-%d",
                                   i ? "," : "", runs->firsts[i], runs->ends[i] - 1);
    if (runs->more)
        snprintf(words.text + length, sizeof words.text - length, " and %d more", runs->more);
    return words;
}

/* The same for an array of ranks in ascending order. */
static inline struct words words_for_ranks(const int *ranks, int count)
{
    struct rank_words words = {0};
    for (int i = 0; i < count; i++)
        rank_words_add(&words, ranks[i], 1);
    return rank_words_end(&words);
}
