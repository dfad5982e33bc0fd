/* Every WEIR_* setting. One table gives each its variable, its mpiexec flag, its MPI_T control
 * variable and its line in `weir info`. */
#pragma once

#include "base/base.h"

enum progress_mode { PROGRESS_AUTO, PROGRESS_START, PROGRESS_WAIT };
enum transport_choice { TRANSPORT_AUTO, TRANSPORT_SHM, TRANSPORT_TCP, TRANSPORT_OFI };
enum network_choice { NETWORK_AUTO, NETWORK_TCP, NETWORK_OFI };
enum bulk_choice { BULK_AUTO, BULK_DIRECT, BULK_PIPELINED };
enum deadlock_action { DEADLOCK_ABORT, DEADLOCK_STAY, DEADLOCK_OFF };
enum initial_errhandler { INITIAL_ERRORS_ARE_FATAL, INITIAL_ERRORS_ABORT, INITIAL_ERRORS_RETURN };

extern struct settings {
    int64_t eager_limit;  /* bytes */
    int64_t early_budget; /* bytes */
    enum progress_mode progress;
    enum transport_choice transport;
    enum network_choice network; /* between hosts, unless `transport` forces one */
    enum bulk_choice bulk;       /* forces one bulk path within a host */
    const char *interface;       /* "auto", a name or a CIDR */
    int64_t link_timeout;        /* nanoseconds of silence after which a link counts as cut */
    int64_t connect_timeout;     /* nanoseconds */
    const char *report, *trace;  /* NULL when off */
    int64_t trace_limit;         /* bytes that a rank may keep for the trace */
    bool check;
    enum deadlock_action deadlock;
    int64_t hang_warning; /* nanoseconds; 0 when off */
    bool keep_mpi;
    enum initial_errhandler initial_errhandler;
    bool fault_tolerance; /* a death is an error in the calls that need the dead process */
} settings;

/* Whether even the processes of one host are to talk through a network. */
static inline bool settings_force_network(void)
{
    return settings.transport == TRANSPORT_TCP || settings.transport == TRANSPORT_OFI;
}

/* Reads the environment, once. A bad value ends the process with a message. */
void settings_load(void);

enum setting_kind {
    SETTING_SIZE,   /* int64_t bytes */
    SETTING_TIME,   /* int64_t nanoseconds */
    SETTING_CHOICE, /* an enum, whose values index `choices` */
    SETTING_SWITCH, /* bool */
    SETTING_TEXT,   /* const char * */
    SETTING_FILE,   /* const char *: an absolute path, or NULL when off */
};

enum setting_origin { FROM_DEFAULT, FROM_ENVIRONMENT, FROM_FLAG, FROM_CHECK, FROM_TOOL };

struct setting {
    const char *variable; /* "WEIR_EAGER_LIMIT" */
    const char *flag;     /* "eager-limit" */
    void *value;          /* a field of `settings` */
    const char *initial;  /* the default, as a user would type it */
    const char *help;
    const char *const *choices; /* ends with NULL */
    enum setting_kind kind;
    enum setting_origin origin;
    bool may_be_off; /* of a time, which is then 0 */
};

extern struct setting setting_table[];
extern const int setting_count;

enum { SETTING_TEXT_LIMIT = 4096 };

/* Takes a value as people type it. Returns NULL, or else changes nothing and returns words that
 * complete "NAME is 'TEXT', but ...", which last until the next call. */
const char *setting_assign(struct setting *setting, const char *text, enum setting_origin origin);

/* The value, in a form that setting_assign() reads back exactly. */
void setting_format(const struct setting *setting, char *text, size_t room);

const char *setting_origin_name(const struct setting *setting);

/* For launchers: ends the process if a "NAME=value" entry gives a setting a bad value, and warns
 * if it is a WEIR_* name that means nothing. */
void settings_vet(const char *entry);

/* For launchers: puts flags and their origin in the environment that ranks will inherit. */
void settings_export(void);
