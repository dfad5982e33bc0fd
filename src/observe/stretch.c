#include "observe/stretch.h"

#include "base/table.h"
#include "observe/blame.h"
#include "observe/hash.h"
#include "observe/json.h"
#include "observe/ticks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* A loop that only polls comes round sooner than this, even in an interpreter. */
#define SPIN_GAP (5 * MICROSECOND)
/* More than a thread needs to yield its core and get it back. */
#define YIELD_CPU_TIME (30 * MICROSECOND)
/* Asking the kernel how long the thread has waited for a core costs under 1% of this. */
#define LONG_STRETCH (500 * MICROSECOND)

/* After this many short gaps in a row, a long one means that the thread lost its core. */
enum { SPINNING_GAPS = 1000 };
/* The kernel is asked what happens between polls only while long gaps are recent, and once the
 * answer was computing, only now and then. */
enum { RECENT_GAPS = 64, POLLS_A_SAMPLE = 16 };

enum { STRETCHES_MOST = 1 << 15 };

struct stretch {
    const struct call_path *after, *before; /* NULL at the start and the end */
    uint32_t id;
    int64_t count, ticks, queued;
};

static struct {
    struct table all;               /* by the indices of the two paths */
    int64_t spin_gap, long_stretch; /* in ticks */
    int schedule_statistics;        /* of the thread that started MPI */
    int64_t queued_at_start;
    char cpus[128];
} stretches;

static THREAD_LOCAL bool started_here;

/* The stretch that is under way. */
static struct {
    struct call_path *after;
    int64_t begin;
    bool open, after_poll;
    const bool *sampled_by; /* the thread that read `usage`, or NULL */
    struct rusage usage;
    int64_t queued; /* or -1 */
} current;

/* The nanoseconds that this thread has been ready to run without a core, or -1. */
static int64_t read_queued(void)
{
    char text[96] = "";
    const char *second = pread(stretches.schedule_statistics, text, sizeof text - 1, 0) > 0
                             ? strchr(text, ' ')
                             : NULL;
    return second ? strtoll(second, NULL, 10) : -1;
}

static void read_cpus(void)
{
    FILE *status = fopen("/proc/thread-self/status", "re");
    char *line = NULL;
    for (size_t room = 0; status && getline(&line, &room, status) > 0;)
        sscanf(line, "Cpus_allowed_list: %127s", stretches.cpus);
    free(line);
    if (status)
        fclose(status);
}

void stretches_start(void)
{
    stretches.spin_gap = ticks_of_span(SPIN_GAP);
    stretches.long_stretch = ticks_of_span(LONG_STRETCH);
    stretches.schedule_statistics = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    stretches.queued_at_start = read_queued();
    started_here = true;
    read_cpus();
    stretch_begin(NULL, false, ticks_now());
}

void stretch_begin(struct call_path *after, bool fruitless, int64_t now)
{
    current.after = after;
    current.begin = now;
    current.open = true;
    current.after_poll = fruitless;
    current.sampled_by = NULL;
    current.queued = -1;
    struct poll_habit *habit = fruitless ? &after->polling : NULL;
    if (habit && (habit->failures++ % POLLS_A_SAMPLE == 0 || !habit->computes_between) &&
        habit->short_gaps < RECENT_GAPS && getrusage(RUSAGE_THREAD, &current.usage) == 0) {
        current.sampled_by = &started_here;
    }
    if (unlikely(!after || after->long_stretch_follows) && started_here)
        current.queued = read_queued();
}

static int64_t cpu_time_of(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECOND +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * MICROSECOND;
}

static bool has_computed_since(const struct rusage *before, int64_t ticks)
{
    struct rusage now;
    getrusage(RUSAGE_THREAD, &now);
    int64_t cpu_time = cpu_time_of(&now) - cpu_time_of(before);
    bool slept = now.ru_nvcsw != before->ru_nvcsw && 2 * cpu_time < ticks_span(ticks);
    bool yielded = now.ru_nivcsw != before->ru_nivcsw && cpu_time < YIELD_CPU_TIME;
    return !slept && !yielded;
}

static bool gap_was_waiting(struct poll_habit *habit, int64_t ticks)
{
    if (ticks < stretches.spin_gap) {
        habit->short_gaps++;
        return true;
    }
    bool spinning = habit->short_gaps >= SPINNING_GAPS;
    bool sampled = current.sampled_by == &started_here;
    habit->short_gaps = 0;
    if (sampled)
        habit->computes_between = has_computed_since(&current.usage, ticks);
    return spinning || (sampled && !habit->computes_between);
}

static OUT_OF_LINE struct stretch *stretch_find(struct call_path *after,
                                                const struct call_path *before)
{
    uint64_t key =
        (uint64_t)(after ? after->index + 1 : 0) << 32 | (uint32_t)(before ? before->index + 1 : 0);
    struct stretch *stretch = table_get(&stretches.all, key);
    if (!stretch && stretches.all.count >= STRETCHES_MOST) {
        after = NULL;
        stretch = table_get(&stretches.all, key = (uint32_t)key);
    }
    if (!stretch) {
        stretch = memory_allocate(sizeof *stretch);
        uint64_t id = hash_word(hash_word(1, after ? after->id : 0), before ? before->id : 0);
        *stretch = (struct stretch){.after = after, .before = before, .id = (uint32_t)id};
        table_put(&stretches.all, key, stretch);
    }
    if (after)
        after->latest_stretch = stretch;
    return stretch;
}

int64_t stretch_end(struct call_path *before, int64_t now)
{
    if (!current.open)
        return 0;
    current.open = false;
    struct call_path *after = current.after;
    int64_t ticks = MAX(now - current.begin, 0);
    if (unlikely(current.after_poll) && before && before->polling.failures &&
        gap_was_waiting(&after->polling, ticks)) {
        after->long_stretch_follows = false;
        return ticks;
    }
    struct stretch *stretch = after ? after->latest_stretch : NULL;
    if (unlikely(!stretch || stretch->before != before))
        stretch = stretch_find(after, before);
    stretch->count++;
    stretch->ticks += ticks;
    if (unlikely(current.queued >= 0) && started_here)
        stretch->queued += MAX(read_queued() - current.queued, 0);
    if (after)
        after->long_stretch_follows = stretch->ticks >= stretch->count * stretches.long_stretch;
    blame_note_stretch(stretch->id, ticks, now);
    return 0;
}

void stretches_write(FILE *out)
{
    const char *comma = "";
    json_write_text(out, "\"cpus\":", stretches.cpus);
    fprintf(out, ",\"queued_ns\":%" PRId64 ",\n \"stretches\":[",
            *stretches.cpus ? MAX(read_queued() - stretches.queued_at_start, 0) : 0);
    TABLE_EACH (entry, &stretches.all) {
        const struct stretch *stretch = entry->value;
        fprintf(out,
                "%s\n  {\"id\":%" PRIu32 ",\"after\":%d,\"before\":%d,\"count\":%" PRId64
                ",\"ns\":%" PRId64 ",\"queued_ns\":%" PRId64 "}",
                comma, stretch->id, stretch->after ? stretch->after->index : -1,
                stretch->before ? stretch->before->index : -1, stretch->count,
                ticks_span(stretch->ticks), stretch->queued);
        comma = ",";
    }
    fputc(']', out);
}
