/* Walks the command line and the files of programs that it names. */
#include "command_line.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "reading.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

struct command_line command_line;

static struct parser {
    char **next;
    const char *flag;             /* as it was typed */
    const char *attached;         /* its value, if that came after '=' and has not been taken */
    const struct text_file *file; /* that the words come from, if any */
    struct program program;       /* what the flags so far have said about the next one */
    struct host_list hosts;
    int word_count; /* of that program, if a flag has said */
    bool read_file;
} parser;

struct program *flag_program(void)
{
    return &parser.program;
}

struct host_list *flag_program_hosts(void)
{
    return &parser.hosts;
}

const char *flag_name(void)
{
    return parser.flag;
}

void flag_refuse(const char *format, ...)
{
    char words[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    if (parser.file)
        fatal("%s, line %d: %s", parser.file->path, parser.file->line_number, words);
    fatal("%s", words);
}

const char *flag_attached_value(void)
{
    const char *value = parser.attached;
    parser.attached = NULL;
    return value;
}

const char *flag_value(void)
{
    if (!parser.attached && !*parser.next)
        flag_refuse("%s needs a value", parser.flag);
    return parser.attached ? flag_attached_value() : *parser.next++;
}

void flag_take_word_count(void)
{
    parser.word_count = count_require(parser.flag, flag_value());
}

static void take_setting(struct setting *setting)
{
    const char *text = setting->kind == SETTING_SWITCH && !parser.attached ? "on" : flag_value();
    const char *objection = setting_assign(setting, text, FROM_FLAG);
    if (objection)
        flag_refuse("--%s (%s) is '%s', but %s", setting->flag, setting->variable, text, objection);
}

static _Noreturn void refuse_unknown(const char *name)
{
    const char *nearest = "";
    int least = INT_MAX;
    for (int i = 0; i < setting_count + flag_count; i++) {
        const char *names =
            i < setting_count ? setting_table[i].flag : flag_table[i - setting_count].names;
        struct strings known = text_split(names ? names : "", " ");
        for (int j = 0; j < known.count; j++) {
            int distance = text_distance(name, known.items[j]);
            if (distance < least) {
                least = distance;
                nearest = known.items[j];
            }
        }
    }
    if (least > 1 + (int)strlen(name) / 4 || strlen(name) < 4)
        flag_refuse("mpiexec has no flag %s; mpiexec --help lists them", parser.flag);
    flag_refuse("mpiexec has no flag %s; the nearest is --%s", parser.flag, nearest);
}

/* Case matters only in a single letter, as in -n and -N. */
static bool answers_to(const struct flag *flag, const char *name)
{
    if (!flag->names || !*name)
        return false;
    if (name[1])
        return text_among(name, flag->names);
    for (const char *at = flag->names; (at = strchr(at, *name)); at++)
        if ((at == flag->names || at[-1] == ' ') && (!at[1] || at[1] == ' '))
            return true;
    return false;
}

static void take_flag(const char *word)
{
    const char *equals = strchr(word, '=');
    parser.attached = equals ? equals + 1 : NULL;
    parser.flag = equals ? text_printf("%.*s", (int)(equals - word), word) : word;
    const char *name = parser.flag + (parser.flag[1] == '-' ? 2 : 1);
    if (text_among(name, "iface"))
        name = "interface";
    for (int i = 0; i < setting_count; i++) {
        if (text_among(name, setting_table[i].flag)) {
            take_setting(&setting_table[i]);
            return;
        }
    }
    const struct flag *flag = flag_table;
    while (!answers_to(flag, name))
        if (++flag == flag_table + flag_count)
            refuse_unknown(name);
    if (flag->text)
        *flag->text = flag->preset ? flag->preset : flag_value();
    if (flag->set)
        *flag->set = true;
    if (flag->take)
        flag->take();
    if (parser.attached)
        flag_refuse("%s takes no value", parser.flag);
}

static void add_program(char **arguments)
{
    size_t count = (size_t)++plan.program_count;
    plan.programs = memory_resize(plan.programs, count * sizeof *plan.programs);
    command_line.own_hosts = memory_resize(command_line.own_hosts, count * sizeof parser.hosts);
    parser.program.arguments = arguments;
    plan.programs[count - 1] = parser.program;
    command_line.own_hosts[count - 1] = parser.hosts;
}

/* The next program starts with a copy of what the flags in `outer` said. */
static void begin_program(const struct parser *outer)
{
    parser.program = outer->program;
    parser.program.variables = (struct strings){0};
    for (int i = 0; i < outer->program.variables.count; i++)
        strings_add(&parser.program.variables, outer->program.variables.items[i]);
    parser.hosts = (struct host_list){0};
}

/* In a file, flags with no program after them carry over to the next line. */
static void take_programs(const struct parser *outer)
{
    for (bool more = true; more;) {
        while (*parser.next && **parser.next == '-' && strcmp(*parser.next++, "--") != 0)
            take_flag(parser.next[-1]);
        char **arguments = parser.next;
        if (!*arguments && (parser.file || parser.read_file))
            return;
        while (*parser.next &&
               (parser.next - arguments < parser.word_count || strcmp(*parser.next, ":") != 0))
            parser.next++;
        parser.word_count = 0;
        if (parser.next == arguments)
            flag_refuse("no program to run; try mpiexec -n 4 PROGRAM, or mpiexec --help");
        more = *parser.next != NULL;
        *parser.next++ = NULL;
        add_program(arguments);
        begin_program(outer);
    }
}

void flag_read_programs(const char *path)
{
    if (parser.file)
        flag_refuse("%s cannot be used inside a file of programs", parser.flag);
    struct text_file file = {.kind = "file of programs", .path = path};
    struct parser outer = parser;
    int programs_before = plan.program_count;
    hosts_append(&command_line.hosts, &parser.hosts);
    parser.file = &file;
    begin_program(&outer);
    struct strings words = {0};
    for (char *line; (line = text_file_next(&file));) {
        enum words_end end = text_split_words(line, &words);
        if (end == WORDS_IN_QUOTE)
            flag_refuse("a quote is not closed");
        if (end == WORDS_CONTINUED || !words.count)
            continue;
        parser.next = words.items;
        take_programs(&outer);
        words = (struct strings){0};
    }
    if (words.count)
        fatal("the last line of %s ends with a backslash, so something is missing", path);
    if (plan.program_count == programs_before)
        fatal("%s names no program; write a line such as -n 4 ./program", path);
    if (parser.program.ranks != outer.program.ranks)
        fatal("%s ends with a number of ranks that no program follows", path);
    parser = (struct parser){.next = outer.next, .read_file = true};
}

void command_line_parse(char **arguments)
{
    parser.next = arguments;
    take_programs(&(struct parser){0});
}
