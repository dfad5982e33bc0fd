/* Turns the plan into each agent's orders. */
#include "base/settings.h"
#include "base/settings_text.h"
#include "front/front.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* Longer than the ranks' own patience, so that they are the first to name a link that is cut. */
#define LEAST_SILENCE (5 * SECOND)
/* A job that goes on without a host waits out the silence twice: see HOST_LOSS_BEATS. */
#define LEAST_SILENCE_IF_TOLERANT (3 * SECOND)
#define MOST_SILENCE (3600 * SECOND)

static struct orders common;
static struct table host_numbers; /* in the host map, by place in the plan */
static struct strings for_ssh, for_srun;
static char **directory_entries; /* by program */

int64_t briefing_heartbeat(void)
{
    int64_t timeout = MIN(settings.link_timeout, MOST_SILENCE);
    int64_t silence = settings.fault_tolerance ? MAX(timeout / 2, LEAST_SILENCE_IF_TOLERANT)
                                               : MAX(2 * timeout, LEAST_SILENCE);
    return silence / SILENT_BEATS_LIMIT;
}

/* Such a variable would be false on another host, where the login sets its own. */
static bool is_about_this_login(const char *entry)
{
    static const char *const patterns[] = {
        "HOST=*",  "HOSTNAME=*", "HOME=*",       "USER=*",       "LOGNAME=*",
        "MAIL=*",  "SSH_*",      "DISPLAY=*",    "XAUTHORITY=*", "KRB5CCNAME=*",
        "SHELL=*", "DBUS_*",     "XDG_SESSION*", "SLURMD_*",     "XDG_RUNTIME_DIR=*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], entry, 0) == 0)
            return true;
    return false;
}

/* Many programs trust PWD, and chdir() does not update it. */
static char *directory_variable(const char *directory)
{
    if (!directory || (*directory != '/' && !common.origin))
        return NULL;
    return *directory == '/' ? text_printf("PWD=%s", directory)
                             : text_printf("PWD=%s/%s", common.origin, directory);
}

static void prepare_common(void)
{
    if (getrandom(&common.job, sizeof common.job, 0) < 0)
        fatal("cannot make the job's secret: getrandom: %s", strerror(errno));
    for (int rank = 0; rank < plan.ranks; rank++) {
        int planned = plan.placement[rank].host;
        int number = host_map_number(&host_numbers, (uint64_t)planned);
        if (number == common.hosts.hosts)
            strings_add(&common.host_names, plan.hosts[planned].name);
        host_map_append(&common.hosts, number);
    }
    for (char **entry = environ; *entry && !agents_are_in_process(); entry++) {
        if (!is_about_this_login(*entry))
            strings_add(&for_ssh, *entry);
        if (login_withholds(*entry))
            strings_add(&for_srun, *entry);
    }
    common.program_count = plan.program_count;
    common.origin = get_current_dir_name();
    directory_entries = memory_zeroed((size_t)plan.program_count, sizeof *directory_entries);
    for (int i = 0; i < plan.program_count; i++)
        directory_entries[i] = directory_variable(plan.programs[i].directory);
    common.input_rank = plan.input_rank;
    common.input_is_direct = input_is_direct();
    common.merges_output = plan.output.merged;
    common.reports_bindings = plan.report_bindings;
    common.keeps_mpi = settings.keep_mpi;
    common.tolerates_deaths = settings.fault_tolerance;
    common.heartbeat = briefing_heartbeat();
}

static void add_all(struct strings *strings, char *const *items)
{
    while (items && *items)
        strings_add(strings, *items++);
}

/* A login begins in the user's home directory. The caller frees the result. */
static char *directory_on(const struct planned_host *host, const char *directory)
{
    if (host->is_local || !common.origin || (directory && *directory == '/'))
        return directory ? text_printf("%s", directory) : NULL;
    return directory ? text_printf("%s/%s", common.origin, directory)
                     : text_printf("%s", common.origin);
}

void briefing_write(int index, struct byte_buffer *encoded)
{
    if (!common.hosts.ranks)
        prepare_common();
    const struct planned_host *host = &plan.hosts[index];
    struct orders orders = common;
    orders.host = host_map_number(&host_numbers, (uint64_t)index);
    orders.binding = host->binding;
    if (!host->is_local)
        orders.inherited = plan.method == LAUNCH_SRUN ? for_srun : for_ssh;
    char *interface = host->interface ? text_printf("WEIR_INTERFACE=%s", host->interface) : NULL;
    orders.programs = memory_zeroed((size_t)plan.program_count, sizeof *orders.programs);
    for (int i = 0; i < plan.program_count; i++) {
        const struct program *planned = &plan.programs[i];
        struct ordered_program *program = &orders.programs[i];
        *program = (struct ordered_program){.directory = directory_on(host, planned->directory),
                                            .path = planned->path,
                                            .ranks = planned->ranks,
                                            .inherits = !planned->withholds_environment};
        add_all(&program->arguments, planned->arguments);
        add_all(&program->variables, (char *[]){directory_entries[i], NULL});
        add_all(&program->variables, plan.variables.items);
        add_all(&program->variables, (char *[]){interface, NULL});
        add_all(&program->variables, planned->variables.items);
    }
    orders_encode(&orders, encoded);
    for (int i = 0; i < plan.program_count; i++) {
        free((char *)orders.programs[i].directory);
        free(orders.programs[i].arguments.items);
        free(orders.programs[i].variables.items);
    }
    free(orders.programs);
    free(interface);
}
