/* Other MPIs' parameters and variables. Those that have a counterpart here set it, unless the user
 * has done so in Weir's own words. The rest are named in the line of notice. */
#include "../replace_mpi.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "command_line.h"
#include "reading.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OFF "0 off no false disable none"

static struct strings parameters; /* names and values in turn */

/* Each of these returns whether the value has a counterpart. */
static bool set_setting(const char *flag, const char *value)
{
    for (struct setting *each = setting_table; each < setting_table + setting_count; each++)
        if (strcmp(each->flag, flag) == 0)
            return each->origin != FROM_DEFAULT || getenv(each->variable) ||
                   !setting_assign(each, value, FROM_FLAG);
    return false;
}

static bool set_text(const char **text, const char *value)
{
    if (!*text)
        *text = value;
    return true;
}

static bool lists_any(const char *list, const char *wanted)
{
    struct strings items = text_split(list, ",:");
    for (int i = 0; i < items.count; i++)
        if (text_among(items.items[i], wanted))
            return true;
    return false;
}

static bool take_transports(const char *list)
{
    if (*list == '^')
        return false;
    bool shared_memory = lists_any(list, "vader sm shm");
    if (lists_any(list, "openib ofi uct usnic smcuda dapl ofa tmi"))
        return false;
    if (lists_any(list, "tcp"))
        return set_setting(shared_memory ? "network" : "transport", "tcp");
    return shared_memory;
}

static bool take_interface(const char *list)
{
    struct strings names = text_split(list, ",");
    return names.count && set_setting("interface", names.items[0]);
}

static bool take_eager_limit(const char *value)
{
    return set_setting("eager-limit", value);
}

static bool take_connect_timeout(const char *value)
{
    return set_setting("connect-timeout", value);
}

static bool take_fault_tolerance(const char *value)
{
    return set_setting("fault-tolerance", text_among(value, OFF) ? "off" : "on");
}

static bool take_report_bindings(const char *value)
{
    plan.report_bindings |= !text_among(value, OFF);
    return true;
}

static bool take_variables(const char *list)
{
    struct strings entries = text_split(list, ";");
    for (int i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        if (strchr(entry, '='))
            strings_add(&plan.variables, entry);
        else if (getenv(entry))
            strings_add(&plan.variables, text_printf("%s=%s", entry, getenv(entry)));
    }
    return true;
}

static bool take_pinning(const char *value)
{
    return !text_among(value, OFF) || set_text(&command_line.bind_to, "none");
}

static bool take_pinning_domain(const char *value)
{
    if (text_among(value, "core numa socket"))
        return set_text(&command_line.bind_to, value);
    const char *size = text_among(value, "omp") ? getenv("OMP_NUM_THREADS") : value;
    if (size && count_parse(size))
        return set_text(&command_line.cores_per_rank, size);
    return text_among(value, "auto omp");
}

static bool take_ranks_per_host(const char *value)
{
    return count_parse(value) && set_text(&command_line.ranks_per_host, value);
}

/* Open MPI's value lists commands to try, as in "ssh : rsh". */
static bool take_remote_shell(const char *value)
{
    const char *end = strstr(value, " : ");
    return set_text(&command_line.ssh,
                    end ? text_printf("%.*s", (int)(end - value), value) : value);
}

static bool take_nothing(const char *value)
{
    (void)value;
    return true;
}

/* Open MPI's parameters are listed without the prefix that their variables have. */
static const struct translation {
    const char *names;
    const char **text;
    bool (*take)(const char *value);
} translations[] = {
    {"btl I_MPI_FABRICS", .take = take_transports},
    {"btl_tcp_if_include HYDRA_IFACE I_MPI_HYDRA_IFACE MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE",
     .take = take_interface},
    {"btl_vader_eager_limit btl_sm_eager_limit btl_tcp_eager_limit I_MPI_EAGER_THRESHOLD "
     "MPIR_CVAR_CH3_EAGER_MAX_MSG_SIZE",
     .take = take_eager_limit},
    {"MPIR_CVAR_CH3_COMM_CONNECT_TIMEOUT MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT",
     .take = take_connect_timeout},
    {"mpi_ft_enable", .take = take_fault_tolerance},
    {"hwloc_base_binding_policy hwloc_default_binding_policy HYDRA_BINDING",
     .text = &command_line.bind_to},
    {"rmaps_base_mapping_policy rmaps_default_mapping_policy HYDRA_MAPPING",
     .text = &command_line.map_by},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", .text = &command_line.rank_by},
    {"hwloc_base_cpu_set hwloc_base_cpu_list hwloc_default_cpu_list",
     .text = &command_line.cpu_set},
    {"hwloc_base_report_bindings HYDRA_TOPO_DEBUG", .take = take_report_bindings},
    {"I_MPI_PIN", .take = take_pinning},
    {"I_MPI_PIN_DOMAIN", .take = take_pinning_domain},
    {"I_MPI_PERHOST", .take = take_ranks_per_host},
    {"orte_default_hostfile prte_default_hostfile HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE",
     .text = &command_line.default_host_file},
    {"HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP", .text = &command_line.launcher},
    {"plm_rsh_agent plm_ssh_agent orte_rsh_agent HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC "
     "I_MPI_HYDRA_BOOTSTRAP_EXEC",
     .take = take_remote_shell},
    {"plm_rsh_args plm_ssh_args", .text = &command_line.ssh_options},
    {"I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", .text = &command_line.time_limit},
    {"mca_base_env_list", .take = take_variables},
    /* These ask for what happens anyway, or are no tuning: Slurm sets the last three itself. */
    {"rmaps_base_oversubscribe I_MPI_ROOT I_MPI_CC I_MPI_CXX I_MPI_FC I_MPI_F77 I_MPI_F90 "
     "plm_slurm_args HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
     .take = take_nothing},
};

static bool translate(const char *name, const char *value)
{
    for (const struct translation *each = translations;
         each < translations + COUNT_OF(translations); each++)
        if (text_among(name, each->names))
            return each->text ? set_text(each->text, value) : each->take(value);
    return false;
}

static void translate_variable(const char *entry)
{
    static const char *const prefixes[] = {"OMPI_MCA_", "PRTE_MCA_", "HYDRA_", "I_MPI_",
                                           "MPIR_CVAR_"};
    const char *equals = strchr(entry, '=');
    for (size_t i = 0; equals && equals[1] && i < COUNT_OF(prefixes); i++) {
        if (strncmp(entry, prefixes[i], strlen(prefixes[i])) != 0)
            continue;
        char *name = text_printf("%.*s", (int)(equals - entry), entry);
        if (!translate(name + (strstr(prefixes[i], "_MCA_") ? strlen(prefixes[i]) : 0), equals + 1))
            strings_add(&command_line.ignored, name);
    }
}

void translate_add_parameter(const char *name, const char *value)
{
    strings_add(&parameters, name);
    strings_add(&parameters, value);
}

void translate_all(void)
{
    for (int i = 0; i < parameters.count; i += 2)
        if (!translate(parameters.items[i], parameters.items[i + 1]))
            strings_add(&command_line.ignored,
                        text_printf("--mca %s %s", parameters.items[i], parameters.items[i + 1]));
    /* A launcher that gets the job reads its own variables, and a parent's launcher has done so. */
    if (plan.is_spawned || (command_line.launcher && text_among(command_line.launcher, DELEGATES)))
        return;
    for (char **entry = environ; *entry; entry++)
        if (!replace_mpi_is_guard(*entry))
            translate_variable(*entry);
}
