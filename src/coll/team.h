/* Teams: the ranks that one stage of a collective runs among. They are a whole communicator, its
 * ranks on this host, or one leader from each of its hosts. Members are in rank order, except that
 * leaders are in the order of their hosts' lowest ranks. */
#pragma once

#include "comm/comm.h"

/* How an intracommunicator lies over hosts, numbered in the order of their lowest ranks. */
struct hosts {
    int count;
    int here;         /* our host */
    int largest;      /* the most ranks on one host */
    bool consecutive; /* `order` is rank order */
    int *order;       /* the ranks, host by host */
    int *first;       /* where each host starts in `order`, and then the end */
    int *leaders;     /* each host's lowest rank */
    int *host_of;     /* by rank */
    int *seat_of;     /* by rank: its place among the ranks of its host */
};

struct team {
    struct comm *comm;
    int tag;
    int size, rank;
    bool few;            /* few enough for everyone to talk to everyone */
    bool shared_memory;  /* all talk through it */
    bool oversubscribed; /* on one host, which has more ranks than CPUs */
    const int *members;  /* their ranks in `comm`; NULL if these are 0, 1, ... */
    /* NULL unless going through leaders saves messages between hosts. */
    const struct hosts *hosts;
};

struct collective_state {
    struct team everyone;
    struct hosts hosts;
    bool flat; /* an intracommunicator of a few ranks, two at least, that needs no leaders */
};

COLD void team_survey(struct comm *comm);

/* Each form has its own tags. Persistent collectives may outlive any number of others. And other
 * libraries let ranks start a blocking and a non-blocking one in different orders, which the
 * standard forbids but mpi4py, for one, relies on. */
enum form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT };
enum { TAGS_A_FORM = 1 << 29 };

static inline int team_next_tag(struct comm *comm, enum form form)
{
    return (int)(comm->collective_counts[form]++ % TAGS_A_FORM) + (int)form * TAGS_A_FORM;
}

/* All ranks, under the tag of the communicator's next collective. Of an intercommunicator, `size`
 * and the members are the remote group's. */
static inline struct team team_for_next_collective(struct comm *comm, enum form form)
{
    if (unlikely(!comm->collective))
        team_survey(comm);
    struct team team = comm->collective->everyone;
    team.tag = team_next_tag(comm, form);
    return team;
}

static inline int team_member(const struct team *team, int rank)
{
    return team->members ? team->members[rank] : rank;
}

static inline int hosts_size_of(const struct hosts *hosts, int host)
{
    return hosts->first[host + 1] - hosts->first[host];
}

/* The two levels of a team that has `hosts`. */
struct levels {
    struct team host, leaders;
    int leader; /* in `host` */
    int root;   /* in `leaders` */
    bool leading;
};

struct scratch;

/* `root` leads its own host. */
struct levels team_levels(const struct team *team, int root, struct scratch *scratch);
