/* The report as one page, with inline drawings and no script. Past a few hundred ranks, neighbours
 * share a bar or a cell, so the page stays small and legible. */
#include "report.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BARS_LIMIT = 256,
    CELLS_LIMIT = 128,
    LEFT = 72,
    RIGHT = 32,
    TOP = 10,
    BOTTOM = 42,
    LABELS_LIMIT = 16
};

static const char style[] =
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1000px;"
    "margin:2em auto;padding:0 1em;overflow-wrap:anywhere}"
    "h1{font-size:1.5em;margin-bottom:0}h2{font-size:1.1em;margin:1.6em 0 .4em}"
    "li{margin:.5em 0}li span,details,.note{color:#556070}li span{display:block}"
    "table{border-collapse:collapse}th,td{padding:.15em .8em .15em 0;text-align:left}"
    "th+th,td+td{padding-left:.8em}th{border-bottom:1px solid #aab}"
    ".r{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}"
    "svg{max-width:100%;height:auto;font-size:12px}svg text{fill:#556070}"
    ".key{margin-right:1.2em;white-space:nowrap}"
    ".key i{display:inline-block;width:.8em;height:.8em;margin-right:.3em}"
    ".pair{display:flex;flex-wrap:wrap;gap:0 2em}.pair>div{flex:1 1 420px}";

/* People with the common kinds of colour blindness can tell these colours apart. */
static const char *const cause_colours[CAUSES] = {"#d55e00", "#e69f00", "#cc79a7", "#7a4b00",
                                                  "#f0d442", "#56b4e9", "#009e73"};
static const char *const protocol_colours[PROTOCOLS] = {"#0072b2", "#e69f00", "#cc79a7"};
static const char work_colour[] = "#0b4f8a", outside_colour[] = "#dde2e8";

/* The plot area of a drawing, divided into `columns`. */
struct plot {
    FILE *out;
    double width, height;
    int columns;
};

static struct plot plot_begin(FILE *out, const char *id, int width, int height, int columns)
{
    int whole_width = LEFT + width + RIGHT, whole_height = TOP + height + BOTTOM;
    fprintf(out,
            "<svg id=\"%s\" role=\"img\" width=\"%d\" height=\"%d\" viewBox=\"%d %d %d %d\">\n", id,
            whole_width, whole_height, -LEFT, -TOP, whole_width, whole_height);
    return (struct plot){out, width, height, columns};
}

static void plot_end(const struct plot *plot, const char *axis)
{
    fprintf(plot->out, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"middle\">%s</text></svg>\n",
            plot->width / 2, plot->height + 36, axis);
}

static void label_column(const struct plot *plot, int column, const char *text)
{
    fprintf(plot->out, "<text x=\"%.1f\" y=\"%.0f\" text-anchor=\"middle\">%s</text>\n",
            (column + 0.5) * plot->width / plot->columns, plot->height + 16, text);
}

/* `level` is from 0 at the bottom to 1 at the top. */
static void label_level(const struct plot *plot, double level, const char *text)
{
    fprintf(plot->out, "<text x=\"-6\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
            (1 - level) * plot->height + 4, text);
}

/* Fills a column from one level to another. Takes the tip, which needs no escaping. */
static void draw_block(const struct plot *plot, int column, double from, double to, double gap,
                       const char *colour, char *tip)
{
    double width = plot->width / plot->columns;
    if (to > from)
        fprintf(plot->out,
                "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\">"
                "<title>%s</title></rect>\n",
                (column + gap / 2) * width, (1 - to) * plot->height, width * (1 - gap),
                (to - from) * plot->height, colour, tip);
    free(tip);
}

static void write_key(FILE *out, const char *colour, const char *prefix, const char *name)
{
    fprintf(out, "<span class=\"key\"><i style=\"background:%s\"></i>%s%s</span>\n", colour, prefix,
            name);
}

static int ranks_in_a_column(const struct report *report, int limit)
{
    return (report->size + limit - 1) / limit;
}

static struct words ranks_of_column(const struct report *report, int column, int each)
{
    struct words words;
    int first = column * each, last = MIN(first + each, report->size) - 1;
    snprintf(words.text, sizeof words.text, first == last ? "rank %d" : "ranks %d-%d", first, last);
    return words;
}

static void label_ranks(const struct plot *plot, int each, bool rows_too)
{
    int step = 1;
    while (plot->columns > step * (rows_too ? LABELS_LIMIT / 2 : LABELS_LIMIT))
        step *= 2;
    for (int column = 0; column < plot->columns; column += step) {
        char number[16];
        snprintf(number, sizeof number, "%d", column * each);
        label_column(plot, column, number);
        if (rows_too)
            label_level(plot, 1 - (column + 0.5) / plot->columns, number);
    }
}

static void draw_bar(const struct plot *plot, const struct report *report, int column, int each)
{
    double seconds[CAUSES + 2] = {0}, present = 0, level = 0;
    for (int i = column * each; i < MIN((column + 1) * each, report->size); i++) {
        const struct rank *rank = &report->ranks[i];
        present += rank->host != NULL;
        seconds[0] += rank->time.work;
        for (int cause = 0; cause < CAUSES; cause++)
            seconds[1 + cause] += rank->time.by_use[WORKS + cause];
        seconds[CAUSES + 1] += rank->elapsed - rank->time.work - rank->time.waiting;
    }
    for (int part = 0; part < CAUSES + 2 && present > 0; part++) {
        bool waiting = part > 0 && part <= CAUSES;
        const char *name = waiting ? use_name(WORKS + part - 1) : part ? "outside MPI" : "work";
        const char *colour = waiting ? cause_colours[part - 1]
                             : part  ? outside_colour
                                     : work_colour;
        double mean = seconds[part] / present,
               top = MIN(1, level + mean / MAX(report->elapsed, 1e-9));
        draw_block(plot, column, level, top, plot->columns > 64 ? 0 : 0.2, colour,
                   text_printf("%s, %s: %s", ranks_of_column(report, column, each).text, name,
                               words_for_seconds(mean).text));
        level = top;
    }
}

static void write_bars(const struct report *report, FILE *out)
{
    int each = ranks_in_a_column(report, BARS_LIMIT), columns = (report->size + each - 1) / each;
    fputs("<h2>Work and waiting of each rank</h2>\n<p>", out);
    write_key(out, work_colour, "", "work in MPI");
    for (int cause = 0; cause < CAUSES; cause++) {
        double seconds = 0;
        for (int rank = 0; rank < report->size; rank++)
            seconds += report->ranks[rank].time.by_use[WORKS + cause];
        if (seconds > 0)
            write_key(out, cause_colours[cause], "waiting: ", use_name(WORKS + cause));
    }
    write_key(out, outside_colour, "", "outside MPI");
    fputs("</p>\n", out);
    struct plot plot = plot_begin(out, "ranks", MIN(880, 80 * columns), 220, columns);
    fputs("<g shape-rendering=\"crispEdges\">", out);
    for (int column = 0; column < columns; column++)
        draw_bar(&plot, report, column, each);
    fputs("</g>", out);
    for (int quarter = 0; quarter <= 4; quarter++)
        label_level(&plot, quarter / 4.0, words_for_seconds(report->elapsed * quarter / 4).text);
    label_ranks(&plot, each, false);
    plot_end(&plot, each > 1 ? "rank (a bar is the mean of its neighbours)" : "rank");
}

static struct words words_for_many_bytes(double bytes)
{
    return words_for_bytes((int64_t)MIN(bytes, 9e18));
}

/* A square of rank by rank. */
struct rank_matrix {
    const char *id, *title, *row_axis, *column_axis;
    int hue;
    struct words (*amount)(double amount);
    const char *verb; /* between the row's ranks and the column's */
    int each, side;
    struct traffic *cells; /* `bytes` is the amount */
};

static void matrix_begin(struct rank_matrix *matrix, const struct report *report)
{
    matrix->each = ranks_in_a_column(report, CELLS_LIMIT);
    matrix->side = (report->size + matrix->each - 1) / matrix->each;
    matrix->cells =
        memory_zeroed((size_t)matrix->side * (size_t)matrix->side, sizeof *matrix->cells);
}

static struct traffic *matrix_cell(const struct rank_matrix *matrix, int row, int column)
{
    return &matrix->cells[row / matrix->each * matrix->side + column / matrix->each];
}

static void matrix_draw(const struct rank_matrix *matrix, const struct report *report, double most,
                        FILE *out)
{
    int side = matrix->side;
    fprintf(out, "<div><h2>%s</h2>\n<p class=\"note\">Darker is more, up to %s a cell.</p>\n",
            matrix->title, matrix->amount(most).text);
    struct plot plot = plot_begin(out, matrix->id, 384, 384, side);
    fprintf(out,
            "<path d=\"M0 0h384v384H0z\" fill=\"none\" stroke=\"#aab\"/>\n"
            "<text transform=\"translate(-56 192) rotate(-90)\" text-anchor=\"middle\">%s</text>\n"
            "<g shape-rendering=\"crispEdges\">",
            matrix->row_axis);
    for (int i = 0; i < side * side; i++) {
        const struct traffic *cell = &matrix->cells[i];
        int row = i / side, column = i % side;
        if (cell->messages == 0 && cell->bytes < most / 200)
            continue;
        char colour[32], count[48] = "";
        snprintf(colour, sizeof colour, "hsl(%d,75%%,%.0f%%)", matrix->hue,
                 92 - 66 * sqrt(cell->bytes / MAX(most, 1e-9)));
        if (cell->messages > 0)
            snprintf(count, sizeof count, " in %.0f messages", cell->messages);
        draw_block(&plot, column, 1 - (row + 1.0) / side, 1 - (double)row / side, 0, colour,
                   text_printf("%s %s %s: %s%s", ranks_of_column(report, row, matrix->each).text,
                               matrix->verb, ranks_of_column(report, column, matrix->each).text,
                               matrix->amount(cell->bytes).text, count));
    }
    fputs("</g>", out);
    label_ranks(&plot, matrix->each, true);
    plot_end(&plot, matrix->column_axis);
    fputs("</div>\n", out);
}

static void matrix_end(struct rank_matrix *matrix, const struct report *report, FILE *out)
{
    double most = 0;
    for (int i = 0; i < matrix->side * matrix->side; i++)
        most = MAX(most, MAX(matrix->cells[i].bytes, matrix->cells[i].messages > 0));
    if (most > 0)
        matrix_draw(matrix, report, most, out);
    free(matrix->cells);
}

static void write_delays(const struct report *report, FILE *out)
{
    struct rank_matrix matrix = {.id = "delays",
                                 .title = "Who delays whom",
                                 .row_axis = "rank that waits",
                                 .column_axis = "rank at fault",
                                 .hue = 18,
                                 .amount = words_for_seconds,
                                 .verb = "held up by"};
    matrix_begin(&matrix, report);
    for (const struct report_blame *blame = report->blames;
         blame < report->blames + report->blame_count; blame++)
        matrix_cell(&matrix, blame->waiter, report->stretches[blame->stretch].rank)->bytes +=
            blame->seconds;
    matrix_end(&matrix, report, out);
}

static void write_traffic(const struct report *report, FILE *out)
{
    struct rank_matrix matrix = {.id = "traffic",
                                 .title = "Traffic",
                                 .row_axis = "sender",
                                 .column_axis = "receiver",
                                 .hue = 208,
                                 .amount = words_for_many_bytes,
                                 .verb = "to"};
    matrix_begin(&matrix, report);
    for (size_t i = 0; i < report->traffic_count; i++) {
        const struct traffic *sent = &report->traffic[i];
        struct traffic *cell = matrix_cell(&matrix, sent->from, sent->to);
        cell->messages += sent->messages;
        cell->bytes += sent->bytes;
    }
    matrix_end(&matrix, report, out);
}

static void write_histogram(const struct report *report, FILE *out)
{
    int first = SIZE_CLASSES, last = -1;
    double most = 0;
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
        const double *row = report->messages[size_class];
        double messages = row[PROTOCOL_EAGER] + row[PROTOCOL_RENDEZVOUS] + row[PROTOCOL_HELD];
        if (messages > 0) {
            first = MIN(first, size_class);
            last = size_class;
            most = MAX(most, messages);
        }
    }
    if (last < 0)
        return;
    fputs("<div><h2>Message sizes</h2>\n<p>", out);
    for (int protocol = 0; protocol < PROTOCOLS; protocol++)
        write_key(out, protocol_colours[protocol], "", protocol_name(protocol));
    fputs("</p>\n", out);
    int columns = last - first + 1;
    struct plot plot = plot_begin(out, "sizes", 384, 384, columns);
    for (int column = 0; column < columns; column++) {
        struct words size = words_for_bytes(size_class_limit(first + column));
        double below = 0;
        for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
            double messages = report->messages[first + column][protocol];
            double top = below + (messages > 0 ? MAX(messages / most, 0.003) : 0);
            draw_block(&plot, column, below, top, 0.2, protocol_colours[protocol],
                       text_printf("up to %s, %s: %.0f messages", size.text,
                                   protocol_name(protocol), messages));
            below = top;
        }
        if ((columns - 1 - column) % ((columns + 5) / 6) == 0)
            label_column(&plot, column, size.text);
    }
    for (int half = 0; half <= 2; half++) {
        char number[32];
        snprintf(number, sizeof number, most < 1e7 ? "%.0f" : "%.2g", floor(most * half / 2));
        label_level(&plot, floor(most * half / 2) / most, number);
    }
    plot_end(&plot, "messages by size, up to");
    fputs("</div>\n", out);
}

static void write_element(FILE *out, const char *opening, const char *text, const char *closing)
{
    fputs(opening, out);
    markup_write(out, text);
    fputs(closing, out);
}

static void write_table(const struct text_table *table, FILE *out)
{
    write_element(out, "<h2>", table->title, "</h2>\n<table>\n");
    for (size_t row = 0; row < table->rows; row++) {
        fputs("<tr>", out);
        for (size_t column = 0; table->alignment[column]; column++) {
            fprintf(out, "<t%c class=\"%c\"", row ? 'd' : 'h', table->alignment[column]);
            write_element(out, ">", table->cells[row][column], row ? "</td>" : "</th>");
        }
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
    if (table->left_out)
        fprintf(out, "<p class=\"note\">and %zu more, which --all shows</p>\n", table->left_out);
}

static void write_findings(const struct report *report, const char *opening, FILE *out)
{
    struct findings findings;
    report_findings(report, &findings);
    char *summary = report_summary(report), *efficiency = report_efficiency_text(report);
    write_element(out, opening, summary, "<br>\n");
    write_element(out, "", efficiency, "</p>\n");
    if (!findings.count)
        write_element(out, "<p>", report_no_findings(report), "</p>\n");
    fputs(findings.count ? "<h2>Findings</h2>\n<ol>\n" : "", out);
    for (const struct finding *finding = findings.list; finding < findings.list + findings.count;
         finding++) {
        write_element(out, "<li>", finding->fact, "\n");
        write_element(out, "<span>", finding->advice, "</span>");
        if (*finding->path)
            write_element(out, "<details><summary>Call path</summary>", finding->path,
                          "</details>");
        fputs("</li>\n", out);
    }
    fputs(findings.count ? "</ol>\n" : "", out);
    findings_free(&findings);
    free(efficiency);
    free(summary);
}

void report_write_page(const struct report *report, const struct report *other, size_t row_limit,
                       FILE *out)
{
    struct table_writer writer = {write_table, out, row_limit};
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n",
          out);
    write_element(out, "<title>Weir report: ", report->program, "</title>\n");
    fprintf(out, "<style>%s</style></head><body>\n<h1>Weir report</h1>\n", style);
    write_findings(report, other ? "<p>A, " : "<p>", out);
    if (other) {
        write_findings(other, "<p>B, ", out);
        report_comparison(report, other, &writer);
    } else {
        for (size_t i = 0; i < MIN(report->spawned_count, row_limit); i++)
            write_findings(&report->spawned[i], "<p>Spawned job, ", out);
        fputs("<div class=\"pair\">\n", out);
        write_delays(report, out);
        write_traffic(report, out);
        fputs("</div>\n", out);
        write_bars(report, out);
        report_cause_tables(report, &writer);
        report_tables(report, &writer);
        write_histogram(report, out);
    }
    fputs("</body></html>\n", out);
}
