#include "base/error.h"
#include "base/settings_text.h"
#include "commands.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
} commands[] = {
    {"info", command_info, "show each setting, its value and where that came from"},
    {"run", command_run, "run a program that was built for another MPI on Weir"},
    {"report", command_report, "print a job's profile, or make a page of it"},
    {"status", command_status, "ask a running job what each rank is waiting for"},
    {"measure", command_measure, "time the ways to send the same data on this machine"},
};

const char *command_prefix(void)
{
    static char path[PATH_MAX];
    static const char *prefix;
    if (!prefix && !realpath("/proc/self/exe", path))
        fatal("cannot find where Weir is installed: /proc/self/exe: %s", strerror(errno));
    if (!prefix)
        prefix = dirname(dirname(path));
    return prefix;
}

static void print_help(FILE *to)
{
    fprintf(to, "Usage: weir COMMAND [ARGUMENT]...\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-10s%s\n", commands[i].name, commands[i].help);
    fprintf(to, "\nweir COMMAND --help says more, and weir --version prints the version.\n");
}

static const struct command *find_command(const char *name)
{
    const struct command *nearest = commands;
    for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
        if (text_distance(name, each->name) < text_distance(name, nearest->name))
            nearest = each;
    if (text_distance(name, nearest->name) > 2)
        fatal("there is no command '%s'; weir --help lists them", name);
    if (text_distance(name, nearest->name) > 0)
        fatal("there is no command '%s'; the nearest is '%s'", name, nearest->name);
    return nearest;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return 1;
    }
    if (text_among(argv[1], "--help -h help")) {
        if (argc > 2)
            return find_command(argv[2])->run(2, (char *[]){argv[2], "--help", NULL});
        print_help(stdout);
        return 0;
    }
    if (text_among(argv[1], "--version -V version") ||
        (argc == 3 && strcmp(argv[2], "--version") == 0)) {
        printf("weir (Weir) %s\n", WEIR_VERSION);
        return 0;
    }
    return find_command(argv[1])->run(argc - 1, argv + 1);
}
