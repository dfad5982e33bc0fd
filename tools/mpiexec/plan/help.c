/* Writes the tables of flags and settings as --help, or as part of the manual page. */
#include "base/settings.h"
#include "base/settings_text.h"
#include "command_line.h"
#include "reading.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 100, HELP_COLUMN = 30 };

struct help_format {
    void (*heading)(const char *words);
    void (*entry)(const char *usage, const char *help);
};

/* Adds "-n, --np N" to the usage so far. */
static const char *add_usage(const char *usage, const struct flag *flag)
{
    struct strings names = text_split(flag->names, " ");
    for (int i = 0; i < names.count; i++)
        usage = text_printf("%s%s%s%s", usage, *usage ? ", " : "", names.items[i][1] ? "--" : "-",
                            names.items[i]);
    return text_printf("%s%s%s", usage, *flag->operands ? " " : "", flag->operands);
}

static void write_setting(const struct help_format *format, const struct setting *setting)
{
    static const char *const operands[] = {
        [SETTING_SIZE] = " SIZE", [SETTING_TIME] = " TIME", [SETTING_CHOICE] = " MODE",
        [SETTING_SWITCH] = "",    [SETTING_TEXT] = " NAME", [SETTING_FILE] = " FILE"};
    const char *help = text_printf("%s; %s=%s", setting->help, setting->variable, setting->initial);
    for (int i = 1; setting->choices && setting->choices[i]; i++)
        help = text_printf("%s%s %s", help, setting->choices[i + 1] ? "," : " or",
                           setting->choices[i]);
    const char *alias = strcmp(setting->flag, "interface") == 0 ? ", --iface" : "";
    format->entry(text_printf("--%s%s%s", setting->flag, alias, operands[setting->kind]), help);
}

static _Noreturn void write_all(const struct help_format *format)
{
    const char *usage = "";
    for (const struct flag *flag = flag_table; flag < flag_table + flag_count; flag++) {
        if (!flag->names) {
            format->heading(flag->help);
            continue;
        }
        usage = add_usage(usage, flag);
        if (flag->help) {
            format->entry(usage, flag->help);
            usage = "";
        }
    }
    format->heading("Settings, each with its variable and default");
    for (int i = 0; i < setting_count; i++)
        write_setting(format, &setting_table[i]);
    exit(0);
}

/* Starts at `column`, and returns the one that it ends in. */
static int print_wrapped(const char *text, int column, int indent)
{
    struct strings words = text_split(text, " ");
    for (int i = 0; i < words.count; i++) {
        if (i ? column + 1 + (int)strlen(words.items[i]) > WIDTH : column >= indent) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%s", MAX(indent - column, 1), "", words.items[i]);
    }
    return column;
}

static void print_heading(const char *words)
{
    printf("\n%s:\n", words);
}

static void print_entry(const char *usage, const char *help)
{
    print_wrapped(help, print_wrapped(usage, 0, 2), HELP_COLUMN);
    putchar('\n');
}

void help_print(void)
{
    printf("Usage: mpiexec [FLAG]... PROGRAM [ARGUMENT]... [: [FLAG]... PROGRAM [ARGUMENT]...]...\n"
           "Runs an MPI job. Every flag takes one dash or two.\n");
    write_all(&(struct help_format){print_heading, print_entry});
}

static void print_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++)
        printf(*text == '-' ? "\\%c" : "%c", *text);
    puts(after);
}

static void print_roff_heading(const char *words)
{
    print_roff(".SS ", words, "");
}

static void print_roff_entry(const char *usage, const char *help)
{
    print_roff(".TP\n\\fB", usage, "\\fR");
    print_roff("", help, "");
}

void help_print_manual(void)
{
    write_all(&(struct help_format){print_roff_heading, print_roff_entry});
}
