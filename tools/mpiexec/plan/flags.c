/* Every flag of mpiexec but the settings, and what each does. */
#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "command_line.h"
#include "reading.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void take_ranks(void)
{
    const char *text = flag_value();
    flag_program()->ranks = count_parse(text);
    if (!flag_program()->ranks)
        flag_refuse("%s is '%s', but it must be a number from 1 to %d", flag_name(), text,
                    RANK_LIMIT);
}

/* Takes NAME=VALUE, or else NAME and the value that `value_follows` says where to find. */
static void take_variable(struct strings *variables, bool value_follows)
{
    const char *entry = flag_value();
    if (!*entry || *entry == '=' || *entry == '-')
        flag_refuse("%s needs the name of a variable, not '%s'", flag_name(), entry);
    size_t length = strlen(entry);
    if (strchr(entry, '=')) {
        strings_add(variables, entry);
    } else if (value_follows) {
        strings_add(variables, text_printf("%s=%s", entry, flag_value()));
    } else if (entry[length - 1] == '*') {
        for (char **each = environ; *each; each++)
            if (strncmp(*each, entry, length - 1) == 0)
                strings_add(variables, *each);
    } else if (getenv(entry)) {
        strings_add(variables, text_printf("%s=%s", entry, getenv(entry)));
    } else {
        warn("%s %s has no effect, since that variable is not set", flag_name(), entry);
    }
}

static void take_variable_list(struct strings *variables)
{
    struct strings names = text_split(flag_value(), ",");
    for (int i = 0; i < names.count; i++)
        if (getenv(names.items[i]))
            strings_add(variables, text_printf("%s=%s", names.items[i], getenv(names.items[i])));
}

static void take_export(void)
{
    take_variable(&plan.variables, false);
}

static void take_job_variable(void)
{
    take_variable(&plan.variables, true);
}

static void take_job_variable_list(void)
{
    take_variable_list(&plan.variables);
}

static void take_own_variable(void)
{
    take_variable(&flag_program()->variables, true);
}

static void take_no_variables(void)
{
    flag_program()->withholds_environment = true;
}

static void take_own_variable_list(void)
{
    take_variable_list(&flag_program()->variables);
    take_no_variables();
}

static void take_directory(void)
{
    flag_program()->directory = flag_value();
}

static void take_path(void)
{
    flag_program()->path = flag_value();
}

static void take_own_hosts(void)
{
    hosts_add_list(flag_program_hosts(), flag_value(), flag_name());
}

static struct host_list *job_or_own_hosts(void)
{
    return plan.program_count ? flag_program_hosts() : &command_line.hosts;
}

static void take_hosts(void)
{
    hosts_add_list(job_or_own_hosts(), flag_value(), flag_name());
}

static void take_host_file(void)
{
    hosts_add_file(job_or_own_hosts(), flag_value());
}

static void take_program_file(void)
{
    flag_read_programs(flag_value());
}

static void take_input(void)
{
    const char *text = flag_value();
    plan.input_rank = text_among(text, "none")  ? INPUT_TO_NONE
                      : text_among(text, "all") ? INPUT_TO_ALL
                                                : count_parse(text);
    if (!plan.input_rank && strcmp(text, "0") != 0)
        flag_refuse("%s is '%s', but it must be a rank, all or none", flag_name(), text);
}

static void ignore(const char *words)
{
    strings_add(&command_line.ignored, words);
}

static void ignore_flag(void)
{
    ignore(flag_name());
}

static void ignore_flag_and_value(void)
{
    ignore(text_printf("%s %s", flag_name(), flag_value()));
}

static void take_parameter(void)
{
    const char *name = flag_value();
    translate_add_parameter(name, flag_value());
}

static void take_fault_tolerance(void)
{
    const char *text = flag_value();
    bool wanted = text_among(text, "ulfm mpi yes true on 1");
    if (!wanted && !text_among(text, "no false off 0"))
        flag_refuse("%s is '%s', but it must be ulfm, mpi, yes or no", flag_name(), text);
    for (struct setting *each = setting_table; each < setting_table + setting_count; each++)
        if (strcmp(each->flag, "fault-tolerance") == 0)
            setting_assign(each, wanted ? "on" : "off", FROM_FLAG);
}

/* Cuts Open MPI's qualifiers off the end of a name. Returns whether `wanted` was among them. */
static bool cut_qualifiers(char *name, const char *wanted)
{
    bool found = false;
    for (char *at; (at = strrchr(name, ':'));) {
        struct strings words = text_split(at + 1, ",");
        for (int i = 0; i < words.count; i++) {
            if (!text_among(words.items[i], "copy nocopy nojobid raw"))
                return found;
            found |= text_among(words.items[i], wanted);
        }
        *at = '\0';
    }
    return found;
}

static void send_output_to(const char *text, bool directory)
{
    char *name = text_printf("%s", text), *pattern = memory_zeroed(2 * strlen(text) + 1, 1);
    const char *job = cut_qualifiers(text_printf("%s", text), "nojobid") ? "" : "/1";
    plan.output.also_shown = !cut_qualifiers(name, "nocopy");
    if (!*name)
        flag_refuse("%s needs the name of a %s", flag_name(), directory ? "directory" : "file");
    for (char *out = pattern; *name; *out++ = *name++)
        if (*name == '%')
            *out++ = '%';
    for (int i = 0; i < 2; i++)
        plan.output.files[i] =
            directory ? text_printf("%s%s/rank.%%R/std%s", pattern, job, i ? "err" : "out")
                      : text_printf("%s.%%R.%s", pattern, i ? "err" : "out");
}

static void take_output_directory(void)
{
    send_output_to(flag_value(), true);
}

static void take_output_list(void)
{
    struct strings words = text_split(flag_value(), ",");
    for (int i = 0; i < words.count; i++) {
        char *value = words.items[i], *word = strsep(&value, "=");
        cut_qualifiers(word, "");
        if (value && text_among(word, "dir directory file filename"))
            send_output_to(value, text_among(word, "dir directory"));
        else if (text_among(word, "tag rank tag-detailed tag-fullname"))
            plan.output.prefix = text_among(word, "tag rank") ? "[%r] " : "[%r on %h] ";
        else if (text_among(word, "timestamp"))
            plan.output.timestamps = true;
        else if (text_among(word, "merge merge-stderr-to-stdout"))
            plan.output.merged = true;
        else if (text_among(word, "xml"))
            ignore("--output xml");
        else if (*word)
            flag_refuse("%s has '%s', but it takes tag, timestamp, merge, dir=NAME and file=NAME",
                        flag_name(), word);
    }
}

static void take_display_list(void)
{
    struct strings words = text_split(flag_value(), ",");
    for (int i = 0; i < words.count; i++) {
        if (text_among(words.items[i], "bind binding bindings"))
            plan.report_bindings = true;
        else if (text_among(words.items[i], "map map-devel alloc allocation"))
            command_line.shows_map = true;
        else
            ignore(text_printf("%s %s", flag_name(), words.items[i]));
    }
}

/* The spawning process's sockets and pipes must close when it closes them. */
static void close_inherited_files(void)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return;
    for (const struct dirent *each; (each = readdir(files));) {
        int descriptor = count_parse(each->d_name);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(files))
            close(descriptor);
    }
    closedir(files);
}

static void take_freed_slot(void)
{
    strings_add(&command_line.freed_slots, flag_value());
}

static void take_lost_host(void)
{
    strings_add(&command_line.lost_hosts, flag_value());
}

static void take_help(void)
{
    const char *form = flag_attached_value();
    if (form && text_among(form, "man"))
        help_print_manual();
    help_print();
}

static void take_version(void)
{
    printf("mpiexec (Weir) %s\n", WEIR_VERSION);
    exit(0);
}

#define HEADING(words)                                                                             \
    {                                                                                              \
        .help = (words)                                                                            \
    }
#define TEXT(field) .text = &command_line.field
#define SET(field) .set = &command_line.field

const struct flag flag_table[] = {
    HEADING("For the program that follows"),
    {"n np c", "N", "Start N ranks. The default is one for each slot of the hosts, or 1.",
     .take = take_ranks},
    {"host H", "HOST[:N],...", "Run it on these hosts.", .take = take_own_hosts},
    {"wdir wd", "DIRECTORY", "Run it there.", .take = take_directory},
    {"path", "DIRECTORIES", "Look for it there before PATH.", .take = take_path},
    {"env", "NAME VALUE", "Set a variable.", .take = take_own_variable},
    {"envlist", "NAME,...", "Send only these of your variables to other hosts.",
     .take = take_own_variable_list},
    {"envnone", "", "Send none of your variables to other hosts.", .take = take_no_variables},

    HEADING("Programs and variables"),
    {"app configfile", "FILE", "Read programs and their flags from this file, one on each line.",
     .take = take_program_file},
    {"x", "NAME[=VALUE]", "Set a variable for every program.", .take = take_export},
    {"genv", "NAME VALUE", "Set a variable for every program.", .take = take_job_variable},
    {"genvlist", "NAME,...", "As --envlist, for every program.", SET(withholds_environment),
     .take = take_job_variable_list},
    {"genvnone", "", "As --envnone, for every program.", SET(withholds_environment)},

    HEADING("Hosts"),
    {"hosts hostlist", "[USER@]HOST[:N],...", "Run on these hosts, which have N slots each, or 1.",
     .take = take_hosts},
    {"hostfile machinefile machine f", "FILE", "Run on the hosts in this file.",
     .take = take_host_file},
    {"default-hostfile", "FILE", "The same, unless a flag or a scheduler gives other hosts.",
     TEXT(default_host_file)},
    {"ppn N npernode perhost grr", "N", "Give each host N slots.", TEXT(ranks_per_host)},
    {"pernode", "", "Give each host one slot.", TEXT(ranks_per_host), .preset = "1"},
    {"nolocal skip-launch-node", "", "Run no rank on this host.", SET(avoids_this_host)},
    {"nooversubscribe", "", "Refuse to start more ranks than there are slots.",
     SET(refuses_oversubscription)},
    {"usize", "N", "Set MPI_UNIVERSE_SIZE, which otherwise counts the slots.", TEXT(universe_size)},
    {"launcher bootstrap", "NAME",
     "Reach other hosts by ssh or slurm; take every host for this one (fork); or hand the job "
     "over to hydra, prterun or srun.",
     TEXT(launcher)},
    {"ssh launcher-exec bootstrap-exec", "COMMAND", "Log in with this command in place of ssh.",
     TEXT(ssh)},

    HEADING("Placing and binding"),
    {"map-by", "WHAT[:PE=N]",
     "Deal ranks out by slot, node, seq, ppr:N:PART or a PART, and give each N cores. A PART is "
     "hwthread, core, l1cache, l2cache, l3cache, numa or socket.",
     TEXT(map_by)},
    {"rank-by", "WHAT", "Number the ranks by slot, node, fill, span or a PART.", TEXT(rank_by)},
    {"bind-to", "WHAT", "Bind each rank: auto, none, a PART, PART:N, or user:CPU,CPU+CPU,...",
     TEXT(bind_to)},
    {"rankfile rf", "FILE", "Place each rank by a line such as: rank 0=HOST slot=0-1",
     TEXT(rank_file)},
    {"cpus-per-proc cpus-per-rank", "N", "Give each rank N cores.", TEXT(cores_per_rank)},
    {"npersocket", "N", "As --map-by ppr:N:socket.", TEXT(ranks_per_socket)},
    {"cpu-set cpu-list", "LIST", "Use only these cores of each host, such as 0,2-5.",
     TEXT(cpu_set)},
    {"use-hwthread-cpus", "", "Count hardware threads wherever cores are counted.",
     SET(counts_threads)},
    {"bynode rr", "", NULL, TEXT(map_by), .preset = "node"},
    {"byslot", "", NULL, TEXT(map_by), .preset = "slot"},
    {"bycore", "", NULL, TEXT(map_by), .preset = "core"},
    {"bysocket", "", NULL, TEXT(map_by), .preset = "socket"},
    {"bind-to-core", "", NULL, TEXT(bind_to), .preset = "core"},
    {"bind-to-socket", "", NULL, TEXT(bind_to), .preset = "socket"},
    {"bind-to-none", "", "Older spellings of --map-by and --bind-to.", TEXT(bind_to),
     .preset = "none"},

    HEADING("Input and output"),
    {"stdin s", "RANK", "Give standard input to this rank, to all or to none. The default is 0.",
     .take = take_input},
    {"tag-output prepend-rank l", "", "Begin each line with [RANK].", .text = &plan.output.prefix,
     .preset = "[%r] "},
    {"prepend-pattern", "PATTERN",
     "Begin each line with this, where %r is the rank and %h its host.",
     .text = &plan.output.prefix},
    {"timestamp-output", "", "Begin each line with the time.", .set = &plan.output.timestamps},
    {"merge-stderr-to-stdout", "", "Send standard error to standard output.",
     .set = &plan.output.merged},
    {"outfile-pattern", "PATTERN", "Write standard output to these files instead.",
     .text = &plan.output.files[0]},
    {"errfile-pattern", "PATTERN", "Write standard error to these files instead.",
     .text = &plan.output.files[1]},
    {"output-filename output-directory", "DIRECTORY[:nocopy]",
     "Also write output to DIRECTORY/1/rank.RANK/stdout and stderr, or with nocopy only there.",
     .take = take_output_directory},
    {"output", "LIST", "Any of tag, timestamp, merge, dir=DIRECTORY and file=PREFIX.",
     .take = take_output_list},

    HEADING("Watching the job"),
    {"timeout", "TIME", "End the job, with status 124, after this time, such as 90 or 10min.",
     TEXT(time_limit)},
    {"with-ft", "ulfm|no",
     "With ulfm, mpi or yes, go on when a rank dies, as --fault-tolerance does.",
     .take = take_fault_tolerance},
    {"report-bindings", "", "Print each rank's CPUs.", .set = &plan.report_bindings},
    {"display-map display-allocation display-devel-map print-rank-map", "",
     "Print which ranks run on each host.", SET(shows_map)},
    {"display", "LIST", "Either or both of map and bind.", .take = take_display_list},
    {"do-not-launch", "", "Print which ranks would run on each host, and stop.", SET(stops_early)},
    {"print-all-exitcodes", "", "Print every rank's exit status at the end.",
     .set = &plan.output.exit_codes},
    {"v verbose", "", "Print the placement and the commands that reach other hosts.",
     .set = &plan.verbose},
    {"q quiet", "", "Give no notice of flags and variables that have no effect.", SET(quiet)},
    {"h help", "", "Print the flags.", .take = take_help},
    {"V version info", "", "Print the version.", .take = take_version},

    HEADING("For job scripts that were written for other MPIs"),
    {"mca gmca omca gomca prtemca pmixmca gpmixmca", "NAME VALUE",
     "Translated where Weir has a counterpart, and otherwise named in one line of notice.",
     .take = take_parameter},
    {"oversubscribe allow-run-as-root genvall envall noprefix disable-x hetero-nodes", "",
     "These ask for what happens anyway.", .take = NULL},
    {"prefix tune am rmk demux topolib membind localhost nameserver ompi-server launch-agent "
     "gpus-per-proc runtime-options stream-buffering max-restarts report-uri",
     "VALUE", NULL, .take = ignore_flag_and_value},
    {"enable-x disable-auto-cleanup disable-hostname-propagation hybrid-hosts pmi-port "
     "enable-recovery debug-daemons leave-session-attached get-stack-traces "
     "report-state-on-timeout show-progress display-topo no-aggregate-help xml",
     "", "These have no effect, and are named in that line of notice.", .take = ignore_flag},

    HEADING("Used by the library"),
    {"spawned", "N", "Start the children of MPI_Comm_spawn, whose earlier ones hold N slots.",
     TEXT(slots_taken), .take = close_inherited_files},
    {"freed-slot", "HOST", "A parent has died there, so a child may have its slot.",
     .take = take_freed_slot},
    {"lost-host", "HOST", "The parents have lost this host, so no child goes there.",
     .take = take_lost_host},
    {"argc", "N", "The program and its arguments are the next N words, even if one is a colon.",
     .take = flag_take_word_count},
};
const int flag_count = COUNT_OF(flag_table);
