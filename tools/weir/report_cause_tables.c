/* The efficiencies, and the tables of time outside MPI: the critical path, stretches and regions.
 */
#include "base/table.h"
#include "report.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

struct efficiencies report_efficiencies(const struct report *report)
{
    double mean = 0, most = 0;
    for (int rank = 0; rank < report->size; rank++) {
        mean += report->ranks[rank].useful / report->ranks_present;
        most = MAX(most, report->ranks[rank].useful);
    }
    if (most <= 0)
        return (struct efficiencies){0};
    double path = MAX(report->critical_path, most), run = MAX(report->elapsed, path);
    bool known = report->critical_path > 0;
    return (struct efficiencies){mean / run, mean / most, known ? most / path : 0,
                                 known ? path / run : 0};
}

char *report_efficiency_text(const struct report *report)
{
    struct efficiencies pop = report_efficiencies(report);
    if (report->version == 1 || pop.parallel <= 0)
        return text_printf("%s", "");
    if (pop.transfer <= 0)
        return text_printf("Parallel efficiency %.0f%%: load balance %.0f%%, communication %.0f%%.",
                           100 * pop.parallel, 100 * pop.load_balance,
                           100 * pop.parallel / pop.load_balance);
    return text_printf("Parallel efficiency %.0f%%: load balance %.0f%%, serialisation %.0f%%, "
                       "transfer %.0f%%. The critical path is %s.",
                       100 * pop.parallel, 100 * pop.load_balance, 100 * pop.serialisation,
                       100 * pop.transfer, words_for_seconds(report->critical_path).text);
}

static char *end_text(const struct report *report, int index, bool with_function, const char *none)
{
    if (index < 0)
        return text_printf("%s", none);
    const struct place *place = &report->places[index];
    return text_printf("%s at %s", place->call,
                       with_function || strstr(place->line, "+0x") ? place->where : place->line);
}

char *stretch_text(const struct report *report, int after, int before, bool with_function)
{
    char *first = end_text(report, after, with_function, "the start");
    char *second = end_text(report, before, with_function, "the end");
    int region = before < 0 ? 1 : report->places[before].region;
    char *text = region == 1
                     ? text_printf("after %s and before %s", first, second)
                     : text_printf("in region %d, after %s and before %s", region, first, second);
    free(second);
    free(first);
    return text;
}

static void write_critical_path(const struct report *report, bool by_rank,
                                const struct table_writer *writer)
{
    struct text_table table =
        by_rank ? text_table_new("The critical path's longest parts, by rank and site", "rrl",
                                 report->part_count, "Time\tRank\tComputing")
                : text_table_new("The critical path's longest parts, by site", "rl",
                                 report->part_count, "Time\tComputing");
    for (const struct report_part *part = report->parts; part < report->parts + report->part_count;
         part++) {
        const struct report_stretch *stretch = &report->stretches[part->stretch];
        if (by_rank != (part->rank >= 0) || part->seconds < report->elapsed / 200)
            continue;
        char *where = stretch_text(report, stretch->after, stretch->before, false);
        if (by_rank)
            text_table_add(&table, "%s\t%d\t%s", words_for_seconds(part->seconds).text, part->rank,
                           where);
        else
            text_table_add(&table, "%s\t%s", words_for_seconds(part->seconds).text, where);
        free(where);
    }
    text_table_end(&table, writer);
}

/* One stretch, over all the ranks that have it. */
struct stretch_sum {
    const struct report_stretch *longest;
    double seconds, ranks, cost;
};

static int sum_compare(const void *left, const void *right)
{
    const struct stretch_sum *a = left, *b = right;
    return (a->seconds + a->cost < b->seconds + b->cost) -
           (a->seconds + a->cost > b->seconds + b->cost);
}

static void write_stretches(const struct report *report, const struct table_writer *writer)
{
    struct stretch_sum *sums = memory_zeroed(report->stretch_count + 1, sizeof *sums);
    struct table by_id = {0};
    for (size_t i = 0; i < report->stretch_count; i++) {
        const struct report_stretch *stretch = &report->stretches[i];
        struct stretch_sum *sum = table_get(&by_id, stretch->id);
        if (!sum) {
            sum = &sums[by_id.count];
            table_put(&by_id, stretch->id, sum);
        }
        sum->seconds += stretch->seconds;
        sum->ranks++;
        if (!sum->longest || stretch->seconds > sum->longest->seconds)
            sum->longest = stretch;
    }
    for (size_t i = 0; i < report->blame_count; i++)
        ((struct stretch_sum *)table_get(&by_id, report->stretches[report->blames[i].stretch].id))
            ->cost += report->blames[i].seconds;
    size_t rows = MIN(by_id.count, writer->row_limit);
    qsort(sums, by_id.count, sizeof *sums, sum_compare);
    struct text_table table =
        text_table_new("Time outside MPI, and the waiting that it caused", "rrrrl", rows,
                       "Mean\tMost\tOn rank\tCaused\tComputing");
    for (const struct stretch_sum *sum = sums; sum < sums + rows; sum++) {
        char *where = stretch_text(report, sum->longest->after, sum->longest->before, false);
        text_table_add(&table, "%s\t%s\t%d\t%s\t%s",
                       words_for_seconds(sum->seconds / sum->ranks).text,
                       words_for_seconds(sum->longest->seconds).text, sum->longest->rank,
                       words_for_seconds(sum->cost).text, where);
        free(where);
    }
    table.left_out = by_id.count - rows;
    text_table_end(&table, writer);
    table_clear(&by_id);
    free(sums);
}

static void write_regions(const struct report *report, const struct table_writer *writer)
{
    size_t rows = report->region_count > 1 ? MIN(report->region_count, writer->row_limit) : 0;
    struct text_table table =
        text_table_new("By MPI_Pcontrol region, the mean of a rank", "rrrrr", rows,
                       "Region\tOutside MPI\tWork\tWaiting\tLoad balance");
    double ranks = report->ranks_present;
    for (const struct report_region *region = report->regions; region < report->regions + rows;
         region++)
        text_table_add(&table, "%d\t%s\t%s\t%s\t%.0f%%", region->level,
                       words_for_seconds(region->useful / ranks).text,
                       words_for_seconds(region->work / ranks).text,
                       words_for_seconds(region->waiting / ranks).text,
                       100 * region->useful / ranks / MAX(region->most_useful, 1e-9));
    table.left_out = report->region_count - rows;
    text_table_end(&table, writer);
}

void report_cause_tables(const struct report *report, const struct table_writer *writer)
{
    write_regions(report, writer);
    write_critical_path(report, false, writer);
    write_critical_path(report, true, writer);
    write_stretches(report, writer);
}
