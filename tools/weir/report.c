#include "report.h"

#include "base/error.h"
#include "commands.h"
#include "report_symbols.h"
#include "text.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { ROWS_SHOWN = 12 };

static const char usage[] =
    "Usage: weir report [--all] [--html] [--region N] [-o OUTPUT] FILE [OTHER]\n"
    "       weir report --line PROGRAM ADDRESS\n"
    "Explains the FILE that mpiexec --report wrote: findings first, then where the time went.\n"
    "With an OTHER report, compares the two runs.\n\n"
    "  --all        show every row of each table, not only the largest\n"
    "  --html       write one self-contained page\n"
    "  --region N   look only at the time after MPI_Pcontrol(N)\n"
    "  -o OUTPUT    write to this file, not to standard output\n"
    "  --line       print the source line of a call site such as halo+0x11d4\n";

static void print_table(const struct text_table *table, FILE *out)
{
    int widths[TABLE_COLUMNS] = {0};
    size_t columns = strlen(table->alignment);
    for (size_t row = 0; row < table->rows; row++)
        for (size_t column = 0; column < columns; column++)
            widths[column] = MAX(widths[column], (int)strlen(table->cells[row][column]));
    fprintf(out, "\n%s\n", table->title);
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            const char *cell = table->cells[row][column];
            bool last = column + 1 == columns, left = table->alignment[column] == 'l';
            if (*cell || !last)
                fprintf(out, "  %*s", !left ? widths[column] : last ? 0 : -widths[column], cell);
        }
        fputc('\n', out);
    }
    if (table->left_out)
        fprintf(out, "  and %zu more, which --all shows\n", table->left_out);
}

static void print_findings(const struct report *report, const char *label, FILE *out)
{
    struct findings findings;
    report_findings(report, &findings);
    char *summary = report_summary(report), *efficiency = report_efficiency_text(report);
    fprintf(out, "%s%s\n%s%s\n%s\n", label, summary, efficiency, *efficiency ? "\n" : "",
            findings.count ? "Findings" : report_no_findings(report));
    for (int i = 0; i < findings.count; i++) {
        const struct finding *finding = &findings.list[i];
        fprintf(out, "  %d. %s\n     %s\n", i + 1, finding->fact, finding->advice);
        if (*finding->path)
            fprintf(out, "     Call path: %s\n", finding->path);
    }
    findings_free(&findings);
    free(efficiency);
    free(summary);
}

static void print_report(const struct report *report, const struct report *other, size_t row_limit,
                         FILE *out)
{
    struct table_writer writer = {print_table, out, row_limit};
    print_findings(report, other ? "A, " : "", out);
    if (other) {
        print_findings(other, "\nB, ", out);
        report_comparison(report, other, &writer);
    } else {
        report_cause_tables(report, &writer);
        report_tables(report, &writer);
    }
    size_t shown = other ? 0 : MIN(report->spawned_count, row_limit);
    for (size_t i = 0; i < shown; i++) {
        print_findings(&report->spawned[i], "\nSpawned job, ", out);
        if (row_limit == SIZE_MAX) {
            report_cause_tables(&report->spawned[i], &writer);
            report_tables(&report->spawned[i], &writer);
        }
    }
}

static int region_argument(const char *text)
{
    char *end;
    long level = strtol(text, &end, 10);
    if (*end || end == text || level != (int)level)
        fatal("--region is '%s', but must be a level that the program gave MPI_Pcontrol", text);
    return (int)level;
}

static int print_line(const char *module, const char *address)
{
    char *end;
    uint64_t value = strtoull(address, &end, 16);
    if (*end || end == address)
        fatal("the address is '%s', but must be hexadecimal, such as 0x11d4", address);
    char *place = symbol_place(json_array_get(symbol_lines(module, value, -1), 0), module, value);
    puts(place);
    free(place);
    return 0;
}

static bool same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

int command_report(int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'},          {"html", no_argument, NULL, 'p'},
        {"line", no_argument, NULL, 'l'},         {"output", required_argument, NULL, 'o'},
        {"region", required_argument, NULL, 'g'}, {"resolve", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},         {0}};
    bool all = false, page = false, line = false;
    const char *output = NULL, *region = NULL;
    for (int option; (option = getopt_long(argc, argv, "ho:", options, NULL)) != -1;) {
        if (option == 'h' || option == '?') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == '?';
        }
        if (option == 'r')
            return symbols_resolve_input(optarg);
        all |= option == 'a';
        page |= option == 'p';
        line |= option == 'l';
        region = option == 'g' ? optarg : region;
        output = option == 'o' ? optarg : output;
    }
    if (line && argc - optind == 2)
        return print_line(argv[optind], argv[optind + 1]);
    if (line)
        fatal("weir report --line takes a program and an address");
    int count = argc - optind;
    if (count != 1 && count != 2)
        fatal("weir report takes one or two files, made by mpiexec --report; name the output with "
              "-o");
    static struct report reports[2];
    for (int i = 0; i < count; i++) {
        if (output && same_file(output, argv[optind + i]))
            fatal("the output '%s' is the report itself; choose another name", output);
        report_read(argv[optind + i], region ? &(int){region_argument(region)} : NULL, &reports[i]);
    }
    FILE *out = output ? output_open(output) : stdout;
    (page ? report_write_page : print_report)(reports, count == 2 ? &reports[1] : NULL,
                                              all ? SIZE_MAX : ROWS_SHOWN, out);
    output_close(out, output ? output : "standard output");
    return 0;
}
