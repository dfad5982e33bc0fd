#include "base/streaming.h"

#include "base/clock.h"
#include "base/kernel_file.h"
#include "base/processor.h"

#include <stdlib.h>
#include <string.h>

enum {
    TIMED_EVERY = 16,
    SHORT_TIMED_EVERY = 128, /* timing a short copy takes about as long as the copy */
    SHORT_BYTES = 8192,
    TRIAL_COPIES = 4,
    FIRST_PERIOD = 16, /* between trials; it doubles up to the last */
    LAST_PERIOD = 2048
};

#ifdef __x86_64__
#include <immintrin.h>

__attribute__((target("avx"))) static void lines_stream(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE) {
        __m256i low = _mm256_loadu_si256((const void *)(from + at));
        __m256i high = _mm256_loadu_si256((const void *)(from + at + 32));
        _mm256_stream_si256((void *)(to + at), low);
        _mm256_stream_si256((void *)(to + at + 32), high);
    }
}

__attribute__((target("avx"))) static void line_copy(char *to, const char *from)
{
    __m256i low = _mm256_loadu_si256((const void *)from);
    __m256i high = _mm256_loadu_si256((const void *)(from + 32));
    _mm256_storeu_si256((void *)to, low);
    _mm256_storeu_si256((void *)(to + 32), high);
}

/* The first and the last line overlap the others, so that the stores between are aligned. */
__attribute__((target("avx"))) static void lines_copy(char *to, const char *from, size_t bytes)
{
    line_copy(to, from);
    for (size_t at = CACHE_LINE - (uintptr_t)to % CACHE_LINE; at + CACHE_LINE < bytes;
         at += CACHE_LINE) {
        if (at + FETCH_AHEAD < bytes)
            prefetch_for_later(from + at + FETCH_AHEAD);
        line_copy(to + at, from + at);
    }
    line_copy(to + bytes - CACHE_LINE, from + bytes - CACHE_LINE);
}

#define HAS_VECTORS __builtin_cpu_supports("avx")
#else
#define lines_stream memcpy
#define lines_copy memcpy
#define HAS_VECTORS false
#endif

void copy_streaming(void *to, const void *from, size_t bytes)
{
    if (HAS_VECTORS)
        lines_stream(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

/* Now and then two copies in a row are timed, one of each kind, and the quicker kind gets a vote.
 * The period is odd and the order is scrambled, so that no place in a message favours one kind. */
enum { VOTE_PERIOD = 127, VOTES_MOST = 8 };

/* Below this, memcpy() uses vectors itself. */
enum { STRING_COPY_LEAST = 2048 };

bool copy_vote_choose(struct copy_vote *vote, bool *timed)
{
    uint32_t copies = vote->copies++, step = copies % VOTE_PERIOD;
    *timed = step < 2;
    return *timed ? step ^ (copies / VOTE_PERIOD * 0x9e3779b9U) >> 31 : vote->for_vectors >= 0;
}

void copy_vote_note(struct copy_vote *vote, bool by_vectors, int64_t nanoseconds, size_t bytes)
{
    vote->costs[by_vectors] = nanoseconds * 1000 / (int64_t)bytes;
    if (vote->copies % VOTE_PERIOD != 2)
        return;
    vote->for_vectors += vote->costs[true] < vote->costs[false] ? 1 : -1;
    vote->for_vectors = MAX(MIN(vote->for_vectors, VOTES_MOST), -VOTES_MOST);
}

void copy_from_afar(void *to, const void *from, size_t bytes)
{
    static THREAD_LOCAL struct copy_vote vote;
    bool timed = false;
    bool by_vectors = bytes >= STRING_COPY_LEAST && HAS_VECTORS && copy_vote_choose(&vote, &timed);
    int64_t began = timed ? clock_now() : 0;
    if (by_vectors)
        lines_copy(to, from, bytes);
    else
        memcpy(to, from, bytes);
    if (timed)
        copy_vote_note(&vote, by_vectors, clock_now() - began, bytes);
}

bool outgrows_caches(int64_t bytes)
{
    static int64_t last_cache;
    if (bytes <= MIB)
        return false;
    if (!last_cache) {
        /* sysconf() adds up all the last caches of some processors. */
        char text[32];
        kernel_file_read("/sys/devices/system/cpu/cpu0/cache/index3/size", text, sizeof text);
        last_cache = text[0] ? strtol(text, NULL, 10) * KIB : INT64_MAX;
    }
    return bytes >= last_cache;
}

void copy_past_caches(void *to, const void *from, size_t bytes)
{
    size_t head = MIN(-(uintptr_t)to % CACHE_LINE, bytes);
    size_t end = head + (bytes - head) / CACHE_LINE * CACHE_LINE;
    memcpy(to, from, head);
    copy_streaming((char *)to + head, (const char *)from + head, end - head);
    memcpy((char *)to + end, (const char *)from + end, bytes - end);
    streaming_fence();
}

/* The costs are relaxed: they are only hints. */
void copy_cost_note(struct copy_costs *costs, bool streamed, int64_t nanoseconds, size_t bytes)
{
    const int64_t most = INT32_MAX / 2;
    uint32_t cost = (uint32_t)MIN(MIN(nanoseconds, most) * 1000 / (int64_t)bytes + 1, most);
    uint32_t before = costs->latest[streamed];
    costs->latest[streamed] = cost;
    atomic_store_explicit(&costs->usual[streamed], before ? MIN(before, cost) : cost,
                          memory_order_relaxed);
}

/* 0 while either side's is unknown. */
static uint64_t cost_of(struct store_choice *choice, struct copy_costs *reading, bool streamed)
{
    uint64_t write = atomic_load_explicit(&choice->writing.usual[streamed], memory_order_relaxed);
    uint64_t read = atomic_load_explicit(&reading->usual[streamed], memory_order_relaxed);
    return write && read ? write + read : 0;
}

/* The first trials come soon after each other, since early copies pay for page faults. */
static bool is_trial(uint32_t copies)
{
    uint32_t period = copies < LAST_PERIOD ? 1U << (31 - __builtin_clz(copies)) : LAST_PERIOD;
    return period >= FIRST_PERIOD && copies % period < TRIAL_COPIES;
}

/* Streaming has to win by far, as it does between cores that share no cache. It pushes the buffers
 * out of the caches, so a few ordinary copies among streamed ones look slower than they would be.
 */
struct store_plan store_choose(struct store_choice *choice, struct copy_costs *reading,
                               size_t bytes)
{
    uint32_t skipped = (bytes < SHORT_BYTES ? SHORT_TIMED_EVERY : TIMED_EVERY) - 1;
    uint32_t copies = ++choice->copies;
    if (unlikely(!copies))
        copies = choice->copies = LAST_PERIOD;
    if (is_trial(copies))
        return (struct store_plan){!choice->streaming, true};
    if ((copies & skipped) != skipped && copies >= FIRST_PERIOD)
        return (struct store_plan){choice->streaming, false};
    uint64_t kept = cost_of(choice, reading, choice->streaming);
    uint64_t other = cost_of(choice, reading, !choice->streaming);
    if (other && (choice->streaming ? 2 * other < 3 * kept : 2 * other < kept)) {
        choice->streaming = !choice->streaming;
        choice->copies =
            FIRST_PERIOD + TRIAL_COPIES; /* it may have been a fluke: look again soon */
    }
    return (struct store_plan){choice->streaming, true};
}
