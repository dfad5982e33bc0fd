/* Handing data to another core through a shared buffer. Ordinary stores leave it in the writer's
 * cache. Streaming, or non-temporal, stores put it in memory. Between cores that share a cache the
 * first is quicker; between cores that do not, the second can be eight times as quick. A virtual
 * machine hides and changes which it is, so both sides time a few copies of each kind. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* Below this many bytes, a trip through memory is never worth it. */
enum { STREAMING_LEAST = 1024 };

/* Copies whole cache lines to an aligned place. Call streaming_fence() before publishing them. */
void copy_streaming(void *to, const void *from, size_t bytes);

static inline void streaming_fence(void)
{
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

/* For bytes that are in another core's cache or in memory. memcpy() uses string instructions, which
 * with those take twice as long as vectors on some processors, and are quicker on others. So this
 * times both. */
void copy_from_afar(void *to, const void *from, size_t bytes);

/* Its choice, which reads no clock. All zeroes is the state at the start. */
struct copy_vote {
    uint32_t copies;
    int for_vectors;
    int64_t costs[2];
};

/* Whether the next copy is to go by vectors. If it is `timed`, note what it took. */
bool copy_vote_choose(struct copy_vote *vote, bool *timed);
void copy_vote_note(struct copy_vote *vote, bool by_vectors, int64_t nanoseconds, size_t bytes);

/* How far ahead of its loads that copy fetches. Its caller may fetch this much beforehand. */
enum { FETCH_AHEAD = 4096 };

/* What one side's copies have lately cost, by whether they were streamed. All zeroes is unknown.
 * It may lie in shared memory, with one writer. */
struct copy_costs {
    _Atomic uint32_t usual[2]; /* picoseconds a byte: the lesser of the latest two */
    uint32_t latest[2];
};

void copy_cost_note(struct copy_costs *costs, bool streamed, int64_t nanoseconds, size_t bytes);

/* The writer's state for copies of about one size. All zeroes is the state at the start. */
struct store_choice {
    uint32_t copies;
    bool streaming;
    struct copy_costs writing;
};

struct store_plan {
    bool streaming;
    bool timed; /* both sides are to time this copy, and note it */
};

/* For the next copy. This reads no clock, so tests can give it any machine. */
struct store_plan store_choose(struct store_choice *choice, struct copy_costs *reading,
                               size_t bytes);

/* Whether a buffer is so large that it would only push itself out of the last cache. */
bool outgrows_caches(int64_t bytes);

/* For such a buffer: streams what it can to a place of any alignment, and fences. */
void copy_past_caches(void *to, const void *from, size_t bytes);
