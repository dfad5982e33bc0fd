/* Findings that begin with the ranks at fault.
 *
 * The library has followed each wait to a rank and a stretch. Here a rank's stretches before one
 * place are its work there, and the work of all ranks before one place is one cause. Comparing the
 * ranks tells uneven work from ranks that take turns, and from ranks that lack a core. */
#include "report.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

/* What a cause must cost to be a finding: seconds, and a part of all ranks' time. */
static const double least_cost = 0.1, least_part_of_job = 0.05;
/* What ending the turns must gain, as a part of the run, to be a further finding. */
static const double least_part_gained = 0.01;
/* Work is uneven when it is this much more than the others'. */
static const double least_excess = 0.05;
/* Shorter stretches are the loop around a call, and waiting for them is latency. */
static const double least_step = 5e-6;
/* The library asks how long a rank lacked a core only round stretches that are this long. */
static const double shortest_measured_step = 500e-6;
/* A rank lacks a core when it waits for one for this part of its time. */
static const double least_part_queued = 0.2;
/* That explains taking turns only if it is nearly half, as for two ranks on one core. */
static const double part_queued_in_turns = 0.4;

struct rank_work {
    int rank, before, after; /* `after` is that of its longest stretch */
    double count;            /* of steps, each as long as one pass through that stretch */
    double seconds, queued;
    double longest, seconds_after;           /* all of this rank's time after that place */
    double excess;                           /* over the other ranks' */
    bool alone;                              /* no other rank has such work */
    double cost;                             /* the waiting that it caused */
    const struct report_blame *largest_wait; /* for this rank itself */
};

/* Sums over the ranks, for one place. */
struct place_sum {
    double seconds, queued, ranks;
};

struct cause_search {
    const struct report *report;
    struct findings *findings;
    struct rank_work *works;
    size_t work_count;
    struct place_sum *before, *after; /* by place, from -1 */
    double least;                     /* cost of a finding */
    double core_cost;                 /* of the waits for ranks that lacked a core */
};

/* Adds the work of one rank, whose stretches are from `first` to `end`. `slots` and `seconds_after`
 * are scratch space by place, which is left zero. */
static void add_works(struct cause_search *search, size_t first, size_t end, size_t *work_of,
                      struct rank_work **slots, double *seconds_after)
{
    const struct report_stretch *stretches = search->report->stretches;
    struct rank_work *first_work = search->works + search->work_count;
    for (size_t i = first; i < end; i++) {
        struct rank_work **slot = &slots[stretches[i].before + 1];
        if (!*slot)
            *slot = &search->works[search->work_count++];
        struct rank_work *work = *slot;
        work_of[i] = (size_t)(work - search->works);
        work->rank = stretches[i].rank;
        work->before = stretches[i].before;
        work->seconds += stretches[i].seconds;
        work->queued += stretches[i].queued;
        if (stretches[i].seconds >= work->longest) {
            work->longest = stretches[i].seconds;
            work->after = stretches[i].after;
            work->count = stretches[i].count;
        }
        seconds_after[stretches[i].after + 1] += stretches[i].seconds + 1e-12;
    }
    for (struct rank_work *work = first_work; work < search->works + search->work_count; work++) {
        struct place_sum *sum = &search->before[work->before + 1];
        *sum = (struct place_sum){sum->seconds + work->seconds, sum->queued + work->queued,
                                  sum->ranks + 1};
        work->count *= work->longest > 0 ? work->seconds / work->longest : 1;
        work->seconds_after = seconds_after[work->after + 1];
        slots[work->before + 1] = NULL;
    }
    for (size_t i = first; i < end; i++) {
        double *seconds = &seconds_after[stretches[i].after + 1];
        search->after[stretches[i].after + 1].ranks += *seconds > 0;
        search->after[stretches[i].after + 1].seconds += *seconds;
        *seconds = 0;
    }
}

static double mean_without(const struct place_sum *sum, double seconds, double ranks)
{
    return sum->ranks > ranks ? MAX(sum->seconds - seconds, 0) / (sum->ranks - ranks) : 0;
}

/* The same work may end at another call on some ranks, as at the ends of a pipeline. So it is
 * compared both by the call before it and by the call after it. `slow` sums the ranks that are not
 * to count as the others. */
static void measure_excess(const struct cause_search *search, struct rank_work *work,
                           struct place_sum slow)
{
    const struct place_sum *before = &search->before[work->before + 1];
    const struct place_sum *after = &search->after[work->after + 1];
    double by_before = work->seconds - mean_without(before, slow.seconds, slow.ranks);
    double by_after =
        work->seconds_after -
        mean_without(after, slow.seconds - work->seconds + work->seconds_after, slow.ranks);
    /* That covers only the steps that follow the usual call. A loop's first follows another. */
    by_after *= work->longest > 0 ? work->seconds / work->longest : 1;
    work->excess = MAX(MIN(by_before, by_after), 0);
    work->alone = work->excess > 0.99 * work->seconds;
}

/* A stamp names the sender's longest stretch, which need not be the one that is too long. If the
 * rank has one that is, and that can explain the waiting, it takes the blame. */
static void move_blame(const struct cause_search *search, struct rank_work *first,
                       const struct rank_work *end)
{
    struct rank_work *worst = first;
    for (struct rank_work *work = first; work < end; work++)
        worst = work->excess > worst->excess ? work : worst;
    for (struct rank_work *work = first; work < end; work++) {
        if (4 * work->excess >= worst->excess ||
            2 * worst->excess * search->report->size < work->cost)
            continue;
        if (work->cost > worst->cost && work->largest_wait)
            worst->largest_wait = work->largest_wait;
        worst->cost += work->cost;
        work->cost = 0;
    }
}

static double find_works(struct cause_search *search)
{
    const struct report *report = search->report;
    size_t *work_of = memory_zeroed(report->stretch_count + 1, sizeof *work_of);
    struct rank_work **slots = memory_zeroed(report->place_count + 1, sizeof(void *));
    double *seconds_after = memory_zeroed(report->place_count + 1, sizeof *seconds_after),
           blamed = 0;
    for (size_t first = 0, end = 0; first < report->stretch_count; first = end) {
        while (end < report->stretch_count &&
               report->stretches[end].rank == report->stretches[first].rank)
            end++;
        add_works(search, first, end, work_of, slots, seconds_after);
    }
    for (size_t i = 0; i < report->blame_count; i++) {
        const struct report_blame *blame = &report->blames[i];
        struct rank_work *work = &search->works[work_of[blame->stretch]];
        blamed += blame->seconds;
        work->cost += blame->seconds;
        if (blame->place >= 0 &&
            (!work->largest_wait || blame->seconds > work->largest_wait->seconds))
            work->largest_wait = blame;
    }
    struct rank_work *end = search->works, *last = search->works + search->work_count;
    for (struct rank_work *first = end; first < last; first = end) {
        for (; end < last && end->rank == first->rank; end++)
            measure_excess(search, end, (struct place_sum){.seconds = end->seconds, .ranks = 1});
        move_blame(search, first, end);
    }
    free(seconds_after);
    free(slots);
    free(work_of);
    return blamed;
}

/* Some of the ranks that work before one place. */
struct culprits {
    struct rank_words ranks;
    struct place_sum sum;
    double cost, count, excess;
    const struct rank_work *worst;
};

static void culprits_add(struct culprits *culprits, const struct rank_work *work)
{
    rank_words_add(&culprits->ranks, work->rank, 1);
    culprits->sum.seconds += work->seconds;
    culprits->sum.queued += work->queued;
    culprits->sum.ranks++;
    culprits->cost += work->cost;
    culprits->count += work->count;
    culprits->excess += work->excess;
    if (!culprits->worst || work->cost > culprits->worst->cost)
        culprits->worst = work;
}

static double path_length(const struct report *report)
{
    return report->critical_path > 0 ? report->critical_path : report->elapsed;
}

/* Without their excess the run is shorter by that much, until some rank's own work is the limit.
 * The slow ones are those with an excess of at least `least`. */
static double gain_without(const struct report *report, const struct rank_work *work,
                           const struct rank_work *end, double least)
{
    double most_excess = 0, most_useful = 0;
    for (int rank = 0; rank < report->size; rank++) {
        bool here = work < end && work->rank == rank;
        double excess = here && work->excess >= least ? work->excess : 0;
        work += here;
        most_excess = MAX(most_excess, excess);
        most_useful = MAX(most_useful, report->ranks[rank].useful - excess);
    }
    return MIN(most_excess, path_length(report) - most_useful);
}

static char *advice_for_waiter(const struct report *report, const struct rank_work *work)
{
    const struct report_blame *blame = work->largest_wait;
    const struct share *largest = NULL;
    for (const struct share *share = report->shares;
         blame && share < report->shares + report->share_count; share++)
        if (share->place == blame->place && share->rank == blame->waiter &&
            share->use == blame->use && (!largest || share->seconds > largest->seconds))
            largest = share;
    if (!largest)
        return text_printf("%s", "");
    const struct place *place = &report->places[blame->place];
    bool named = *largest->communicator && strcmp(largest->communicator, "MPI_COMM_WORLD") != 0;
    char *more = advice_for_wait(report, largest, words_for_ranks(&work->rank, 1).text);
    char *advice =
        text_printf(" Rank %d waits for it in %s%s%s%s at %s (%s).%s%s", blame->waiter, place->call,
                    named ? " on \"" : "", named ? largest->communicator : "", named ? "\"" : "",
                    place->where, use_name(blame->use), *more ? " " : "", more);
    free(more);
    return advice;
}

static void offer(const struct cause_search *search, const struct culprits *culprits,
                  const char *what, const char *outlook, const char *advice)
{
    const struct report *report = search->report;
    const struct rank_work *worst = culprits->worst;
    char *where = stretch_text(report, worst->after, worst->before, true);
    char *waiter = advice_for_waiter(report, worst);
    findings_offer(search->findings,
                   (struct finding){text_printf("%s %s, %s. The others wait %s for %s%s.",
                                                rank_words_end(&culprits->ranks).text, what, where,
                                                words_for_seconds(culprits->cost).text,
                                                culprits->sum.ranks > 1 ? "them" : "it", outlook),
                                    text_printf("%s%s", advice, waiter),
                                    worst->before < 0 ? "" : report->places[worst->before].path,
                                    culprits->cost});
    free(waiter);
    free(where);
}

static void offer_uneven(const struct cause_search *search, const struct culprits *slow,
                         double gain)
{
    char what[256], outlook[256] = "";
    bool one = slow->sum.ranks == 1, alone = slow->worst->alone;
    snprintf(what, sizeof what, "compute%s %s%s %s", one ? "s" : "",
             words_for_seconds(slow->excess / slow->count).text,
             slow->count > 1.5 * slow->sum.ranks ? " a step" : "",
             alone ? "where the others do not" : "longer than the others");
    if (gain > 0)
        snprintf(outlook, sizeof outlook, "; without that, the run would end %s sooner",
                 words_for_seconds(gain).text);
    offer(search, slow, what, outlook,
          alone ? "Make this work shorter, or share it among the ranks." : "Even out this work.");
}

/* A rank with more work also queues more on a busy host, but then it runs for clearly longer too.
 */
static bool excess_is_queueing(const struct culprits *slow, const struct place_sum *all)
{
    double usual = mean_without(&(struct place_sum){all->queued, 0, all->ranks}, slow->sum.queued,
                                slow->sum.ranks);
    double running = slow->excess - (slow->sum.queued - slow->sum.ranks * usual);
    bool runs_longer = running > least_excess * slow->excess &&
                       running > least_part_queued * (slow->sum.seconds - slow->sum.queued);
    return 2 * running < slow->excess && !runs_longer;
}

/* Judges the ranks that have clearly more work here than the others, and takes their cost. */
static void judge_uneven(struct cause_search *search, struct rank_work *first,
                         struct rank_work *end)
{
    const struct rank_work *worst = first;
    for (const struct rank_work *work = first; work < end; work++)
        worst = MIN(work->excess * search->report->size, work->cost) >
                        MIN(worst->excess * search->report->size, worst->cost)
                    ? work
                    : worst;
    if (worst->excess <= least_excess * worst->seconds)
        return;
    struct culprits rough = {0}, slow = {0};
    for (const struct rank_work *work = first; work < end; work++)
        if (2 * work->excess >= worst->excess)
            culprits_add(&rough, work);
    for (struct rank_work *work = first; work < end; work++)
        measure_excess(search, work, rough.sum);
    double least = worst->excess / 2;
    for (const struct rank_work *work = first; work < end; work++)
        if (work->excess >= least)
            culprits_add(&slow, work);
    /* An excess can hold up each other rank only by as much. */
    if (slow.cost < search->least || 4 * slow.excess * search->report->size < slow.cost ||
        slow.sum.seconds < least_step * slow.count)
        return;
    if (excess_is_queueing(&slow, &search->before[first->before + 1]))
        search->core_cost += slow.cost;
    else
        offer_uneven(search, &slow, gain_without(search->report, first, end, least));
    for (struct rank_work *work = first; work < end; work++)
        work->cost = work->excess >= least ? 0 : work->cost;
}

static int cpus_in(const char *list)
{
    long count = 0;
    for (char *end; *list; list = end + (*end != '\0')) {
        long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        count += first >= 0 && last >= first ? MIN(last - first, 1 << 16) + 1 : 0;
    }
    return (int)MIN(count, 1 << 16);
}

/* The ranks of its host that may run on just the same CPUs, itself included. */
static int ranks_on_cpus_of(const struct report *report, const struct rank *rank)
{
    int count = 0;
    for (const struct rank *other = report->ranks; other < report->ranks + report->size; other++)
        count += other->host && strcmp(other->host, rank->host) == 0 &&
                 strcmp(other->cpus, rank->cpus) == 0;
    return count;
}

/* No rank is the slowest throughout. Ranks that share a core look like that too. */
static void judge_turns(struct cause_search *search, const struct rank_work *first,
                        const struct rank_work *end)
{
    const struct report *report = search->report;
    struct culprits all = {0}, late = {0};
    for (const struct rank_work *work = first; work < end; work++)
        culprits_add(&all, work);
    if (all.cost < search->least || all.sum.seconds < least_step * all.count)
        return;
    const struct rank *rank = &report->ranks[all.worst->rank];
    if (all.sum.queued > part_queued_in_turns * all.sum.seconds ||
        (all.sum.seconds < shortest_measured_step * all.count &&
         rank->queued > least_part_queued * rank->elapsed &&
         ranks_on_cpus_of(report, rank) > cpus_in(rank->cpus))) {
        search->core_cost += all.cost;
        return;
    }
    for (const struct rank_work *work = first; work < end; work++)
        if (8 * work->cost >= all.worst->cost)
            culprits_add(&late, work);
    char what[256], outlook[256] = "";
    double gain =
        MIN(path_length(report) - report_efficiencies(report).serialisation * report->critical_path,
            late.cost);
    /* Beside a larger cause, the turns may be off the critical path. */
    if (search->findings->count && gain < least_part_gained * report->elapsed)
        return;
    snprintf(what, sizeof what,
             late.sum.ranks > 1 ? "are late in turns, computing %s a step"
                                : "is late, computing %s a step",
             words_for_seconds(late.sum.seconds / late.count).text);
    if (gain > 0)
        snprintf(outlook, sizeof outlook,
                 "; if all computed at the same time, the run would end up to %s sooner",
                 words_for_seconds(gain).text);
    offer(search, &late, what, outlook,
          "The totals are even, so either the work varies from step to step, or each rank needs "
          "another's result before it can begin. Synchronize less often, or pass results on in "
          "smaller pieces.");
}

static char *advice_for_cores(const struct report *report, const struct rank *rank)
{
    int cpus = cpus_in(rank->cpus), ranks = ranks_on_cpus_of(report, rank);
    const char *plural = cpus == 1 ? "" : "s";
    if (ranks > cpus)
        return text_printf("%d ranks on %s may run only on CPU%s %s. Give each a core of its own: "
                           "see --bind-to, or run fewer ranks there.",
                           ranks, rank->host, plural, rank->cpus);
    return text_printf(
        "Rank %d may run on CPU%s %s of %s, and other threads or processes ran there "
        "too. Bind a rank to as many cores as it has threads, and look for other "
        "programs on that host.",
        rank->rank, plural, rank->cpus, rank->host);
}

/* Short stretches are not measured one by one, and then the whole run's figure must do. */
static void judge_cores(const struct cause_search *search)
{
    const struct report *report = search->report;
    double *queued = memory_zeroed((size_t)report->size, sizeof *queued), total = 0, elapsed = 0;
    for (size_t i = 0; i < report->stretch_count; i++) {
        queued[report->stretches[i].rank] += report->stretches[i].queued;
        total += report->stretches[i].queued;
    }
    int worst = report->stretches[0].rank, count = 0;
    for (int rank = 0; rank < report->size; rank++) {
        elapsed += report->ranks[rank].elapsed;
        if (total < search->core_cost / report->size / 2)
            queued[rank] = report->ranks[rank].queued;
        worst = queued[rank] > queued[worst] ? rank : worst;
    }
    struct rank_words ranks = {0};
    for (int rank = 0; rank < report->size; rank++) {
        if (2 * queued[rank] < queued[worst])
            continue;
        rank_words_add(&ranks, rank, 1);
        count++;
    }
    if (search->core_cost > 0 || total > MAX(least_cost, least_part_queued * elapsed))
        findings_offer(
            search->findings,
            (struct finding){
                text_printf(
                    "%s %s a core, and %s ready to run without one for up to %s. That is not "
                    "uneven work. The others wait %s for it.",
                    rank_words_end(&ranks).text, count > 1 ? "lack" : "lacks",
                    count > 1 ? "are" : "is", words_for_seconds(queued[worst]).text,
                    words_for_seconds(search->core_cost).text),
                advice_for_cores(report, &report->ranks[worst]), "", search->core_cost + total});
    free(queued);
}

static int work_compare(const void *left, const void *right)
{
    const struct rank_work *a = left, *b = right;
    return a->before != b->before ? a->before - b->before : a->rank - b->rank;
}

double report_find_causes(const struct report *report, struct findings *findings)
{
    if (!report->stretch_count)
        return 0;
    struct cause_search search = {
        .report = report,
        .findings = findings,
        .works = memory_zeroed(report->stretch_count, sizeof *search.works),
        .before = memory_zeroed(report->place_count + 1, sizeof *search.before),
        .after = memory_zeroed(report->place_count + 1, sizeof *search.after)};
    for (int rank = 0; rank < report->size; rank++)
        search.least += least_part_of_job * report->ranks[rank].elapsed;
    search.least = MAX(search.least, least_cost);
    double blamed = find_works(&search);
    qsort(search.works, search.work_count, sizeof *search.works, work_compare);
    struct rank_work *end = search.works, *last = search.works + search.work_count;
    for (struct rank_work *first = end; first < last; first = end) {
        while (end < last && end->before == first->before)
            end++;
        judge_uneven(&search, first, end);
        judge_turns(&search, first, end);
    }
    judge_cores(&search);
    free(search.after);
    free(search.before);
    free(search.works);
    return blamed;
}
