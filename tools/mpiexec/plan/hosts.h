/* Lists of hosts, as people and schedulers write them for any launcher. */
#pragma once

#include "base/base.h"

/* There is one for each name and user, however many lists have it. */
struct known_host {
    const char *name, *user, *interface;
    enum { WHERE_UNKNOWN, WHERE_HERE, WHERE_ELSEWHERE } where;
    bool allocated; /* by the scheduler */
    int taken;      /* slots that have a rank */
    int planned;    /* its index in plan.hosts, or -1 */
    int listed_at;  /* for hosts_merged() */
};

struct host_entry {
    struct known_host *host;
    int slots;
    int most; /* ranks that it may be given, from max_slots */
};

struct host_list {
    struct host_entry *entries;
    int count;
};

/* NULL if "[USER@]NAME" cannot be a host's name. */
struct known_host *host_named(const char *name);

/* Whether that is a name or an address of this machine, and needs no other user. */
bool host_is_local(struct known_host *host);
struct known_host *host_of_mpiexec(void);

/* The first two end the process if the text makes no sense. */
void hosts_add_list(struct host_list *list, const char *text, const char *source);
void hosts_add_file(struct host_list *list, const char *path);
void hosts_add(struct host_list *list, struct known_host *host, int slots);
void hosts_append(struct host_list *list, const struct host_list *more);

/* A copy with one entry for each host: a host that is named again gets more slots. */
struct host_list hosts_merged(const struct host_list *list);
int64_t hosts_count_slots(const struct host_list *list);

/* The hosts that Slurm, PBS, LSF or Grid Engine gave the job that we run in; or none. */
struct host_list allocation_read(bool *is_slurm);
