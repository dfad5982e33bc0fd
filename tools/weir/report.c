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
    "Usage: weir report [--all] [--html] [-o OUTPUT] FILE\n"
    "       weir report --line PROGRAM ADDRESS\n"
    "Explains the FILE that mpiexec --report wrote: findings first, then where the time went.\n\n"
    "  --all        show every row of each table, not only the largest\n"
    "  --html       write one self-contained page\n"
    "  -o OUTPUT    write to this file, not to standard output\n"
    "  --line       print the source line of a call site such as halo+0x11d4\n";

static void print_table(const struct table *table, FILE *out)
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

static void print_report(const struct report *report, size_t row_limit, FILE *out)
{
    struct finding findings[FINDINGS_SHOWN];
    int count = report_findings(report, findings);
    char *summary = report_summary(report);
    fprintf(out, "%s\n\n%s\n", summary, count ? "Findings" : "No findings.");
    free(summary);
    for (int i = 0; i < count; i++) {
        fprintf(out, "  %d. %s\n     %s\n", i + 1, findings[i].fact, findings[i].advice);
        free(findings[i].fact);
        free(findings[i].advice);
    }
    report_tables(report, row_limit, print_table, out);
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
    static const struct option options[] = {{"all", no_argument, NULL, 'a'},
                                            {"html", no_argument, NULL, 'p'},
                                            {"line", no_argument, NULL, 'l'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"resolve", required_argument, NULL, 'r'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool all = false, page = false, line = false;
    const char *output = NULL;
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
        output = option == 'o' ? optarg : output;
    }
    if (line && argc - optind == 2)
        return print_line(argv[optind], argv[optind + 1]);
    if (line)
        fatal("weir report --line takes a program and an address");
    if (argc - optind != 1)
        fatal("weir report takes one file, made by mpiexec --report; name the output with -o");
    if (output && same_file(output, argv[optind]))
        fatal("the output '%s' is the report itself; choose another name", output);
    static struct report report;
    report_read(argv[optind], &report);
    FILE *out = output ? output_open(output) : stdout;
    (page ? report_write_page : print_report)(&report, all ? SIZE_MAX : ROWS_SHOWN, out);
    output_close(out, output ? output : "standard output");
    return 0;
}
