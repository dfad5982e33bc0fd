/* Two runs side by side. Times are the mean of a rank, so that the jobs may differ in size. Places
 * are matched by their functions, which outlast an edit that moves the lines. */
#include "report.h"
#include "report_json.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>

struct compared_row {
    char *label;
    double seconds[2];
};

struct comparison {
    struct compared_row *rows;
    size_t count;
    json_t *numbers;
};

/* Takes ownership of `label`. */
static void comparison_add(struct comparison *comparison, char *label, int run, double seconds)
{
    size_t number = number_of(comparison->numbers, label);
    if (number == comparison->count)
        APPEND(comparison->rows, comparison->count, (struct compared_row){.label = label});
    else
        free(label);
    comparison->rows[number].seconds[run] += seconds;
}

static void add_times(struct text_table *table, const char *label, double a, double b)
{
    text_table_add(table, "%s\t%s\t%s%s\t%s", words_for_seconds(a).text, words_for_seconds(b).text,
                   b < a   ? "-"
                   : b > a ? "+"
                           : "",
                   words_for_seconds(fabs(b - a)).text, label);
}

static int row_compare(const void *left, const void *right)
{
    const struct compared_row *a = left, *b = right;
    double first = fabs(a->seconds[1] - a->seconds[0]),
           second = fabs(b->seconds[1] - b->seconds[0]);
    return (first < second) - (first > second);
}

static char *place_label(const struct report *report, int index, const char *doing)
{
    if (index < 0)
        return text_printf("%s the end", doing);
    const struct place *place = &report->places[index];
    return *place->function ? text_printf("%s %s in %s()", doing, place->call, place->function)
                            : text_printf("%s %s at %s", doing, place->call, place->line);
}

static void write_changes(const struct report *const runs[2], const struct table_writer *writer)
{
    struct comparison comparison = {.numbers = json_object()};
    bool stretches_known = runs[0]->version > 1 && runs[1]->version > 1;
    for (int run = 0; run < 2; run++) {
        const struct report *report = runs[run];
        for (const struct share *share = report->shares;
             share < report->shares + report->share_count; share++)
            comparison_add(
                &comparison,
                place_label(report, share->place, share->use < WORKS ? "work in" : "waiting in"),
                run, share->seconds / report->ranks_present);
        for (size_t i = 0; stretches_known && i < report->stretch_count; i++)
            comparison_add(&comparison,
                           place_label(report, report->stretches[i].before, "computing before"),
                           run, report->stretches[i].seconds / report->ranks_present);
    }
    if (comparison.count)
        qsort(comparison.rows, comparison.count, sizeof *comparison.rows, row_compare);
    size_t rows = MIN(comparison.count, writer->row_limit);
    struct text_table table =
        text_table_new("What changed most, the mean of a rank", "rrrl", rows, "A\tB\tChange\tTime");
    for (size_t i = 0; i < comparison.count; i++) {
        const struct compared_row *row = &comparison.rows[i];
        if (i < rows)
            add_times(&table, row->label, row->seconds[0], row->seconds[1]);
        free(row->label);
    }
    table.left_out = comparison.count - rows;
    text_table_end(&table, writer);
    json_decref(comparison.numbers);
    free(comparison.rows);
}

void report_comparison(const struct report *a, const struct report *b,
                       const struct table_writer *writer)
{
    const struct report *const runs[] = {a, b};
    double useful[2] = {0}, work[2] = {0}, waiting[2] = {0};
    for (int run = 0; run < 2; run++) {
        for (const struct rank *rank = runs[run]->ranks; rank < runs[run]->ranks + runs[run]->size;
             rank++) {
            useful[run] += rank->useful / runs[run]->ranks_present;
            work[run] += rank->time.work / runs[run]->ranks_present;
            waiting[run] += rank->time.waiting / runs[run]->ranks_present;
        }
    }
    struct text_table table = text_table_new("The two runs", "rrrl", 5, "A\tB\tChange\tTime");
    add_times(&table, "the run", a->elapsed, b->elapsed);
    if (a->critical_path > 0 && b->critical_path > 0)
        add_times(&table, "the critical path", a->critical_path, b->critical_path);
    add_times(&table, "outside MPI, the mean of a rank", useful[0], useful[1]);
    add_times(&table, "work in MPI, the mean of a rank", work[0], work[1]);
    add_times(&table, "waiting, the mean of a rank", waiting[0], waiting[1]);
    text_table_end(&table, writer);
    write_changes(runs, writer);
}
