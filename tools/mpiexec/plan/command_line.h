/* What the user asked for, as it was typed. Wishes that need no more work go straight into `plan`.
 *
 * Flags are spelled as in any of the usual MPIs, with one dash or two. */
#pragma once

#include "../plan.h"
#include "hosts.h"

/* The values of --launcher that hand the job over. */
#define DELEGATES "hydra mpiexec.hydra prterun prrte srun"

extern struct command_line {
    struct host_list hosts;      /* for every program that has none of its own */
    struct host_list *own_hosts; /* by program */
    const char *default_host_file, *rank_file;
    const char *bind_to, *map_by, *rank_by, *cpu_set;
    const char *launcher, *ssh, *ssh_options, *universe_size, *time_limit;
    const char *ranks_per_host, *ranks_per_socket, *cores_per_rank;
    struct strings freed_slots, lost_hosts; /* names of hosts, from MPI_Comm_spawn after deaths */
    const char *slots_taken; /* set when MPI_Comm_spawn starts us: by its earlier children */
    bool counts_threads, avoids_this_host, refuses_oversubscription, withholds_environment;
    bool shows_map, stops_early, quiet;
    struct strings ignored; /* what has no meaning for Weir, for one line of notice */
} command_line;

void command_line_parse(char **arguments);

/* One row of the table that the parser, --help and the manual page share. A flag sets `text` to its
 * value or to `preset`, sets `set`, calls `take`, or, with none of these, changes nothing. */
struct flag {
    const char *names;    /* separated by spaces; NULL if this row is a heading */
    const char *operands; /* one word for each value that it takes */
    const char *help;     /* NULL to list it with the flags of the next row that has one */
    const char **text;
    const char *preset;
    bool *set;
    void (*take)(void);
};

extern const struct flag flag_table[];
extern const int flag_count;

/* For the functions of that table. */
struct program *flag_program(void); /* the one that the flag precedes */
struct host_list *flag_program_hosts(void);
const char *flag_name(void); /* as it was typed */
const char *flag_value(void);
const char *flag_attached_value(void); /* NULL unless one came after '=' */
void flag_take_word_count(void);
void flag_read_programs(const char *path);
_Noreturn void flag_refuse(const char *format, ...) PRINTF_LIKE(1, 2);

_Noreturn void help_print(void);
_Noreturn void help_print_manual(void);

/* Notes an --mca parameter. Parameters and other libraries' variables take effect in
 * translate_all(), wherever Weir's own flags and variables have left the matter open. */
void translate_add_parameter(const char *name, const char *value);
void translate_all(void);
