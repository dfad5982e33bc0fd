/* Teams: the ranks that one stage of a collective runs among. They are a whole communicator, its
 * ranks on this host, or one leader from each of its hosts. Members are in rank order, except that
 * leaders are in the order of their hosts' lowest ranks. */
#pragma once

#include "comm/comm.h"
#include "process/placement.h"

struct node;

struct team {
    struct comm *comm;
    int tag;
    int size, rank;
    bool few;            /* few enough for everyone to talk to everyone */
    bool shared_memory;  /* all talk through it */
    bool oversubscribed; /* on one host, which has more ranks than CPUs */
    /* Member i is rank members[offset + i] of `comm`, or with no map rank i. */
    const struct rank_map *members;
    int offset;
    int replaced, replacement; /* except that this member, unless it is -1, is that rank */
    const uint16_t *seats;     /* if set, member i is instead what member seats[i] would be */
    struct node *node;         /* NULL unless this is all of the communicator on this host */
    /* NULL unless going through leaders saves messages between hosts. */
    struct placement *hosts;
};

struct collective_state {
    struct team everyone;
    struct team host; /* the same as `everyone`, unless that has `hosts` */
    /* Set once the whole communicator is one circle in an arena. */
    struct node *one_circle;
};

COLD void team_survey(struct comm *comm);

static inline struct collective_state *team_state(struct comm *comm)
{
    if (unlikely(!comm->collective))
        team_survey(comm);
    return comm->collective;
}

/* Each form has its own tags. Persistent collectives may outlive any number of others. And other
 * libraries let ranks start a blocking and a non-blocking one in different orders, which the
 * standard forbids but mpi4py, for one, relies on. */
enum form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT, FORMS };
enum { TAGS_A_FORM = 1 << 29 };

static inline int team_next_tag(struct comm *comm, enum form form)
{
    return (int)(comm->collective_counts[form]++ % TAGS_A_FORM) + (int)form * TAGS_A_FORM;
}

/* All ranks, under the tag of the communicator's next collective. Of an intercommunicator, `size`
 * and the members are the remote group's. */
static inline struct team team_for_next_collective(struct comm *comm, enum form form)
{
    struct team team = team_state(comm)->everyone;
    team.tag = team_next_tag(comm, form);
    return team;
}

static inline int team_member(const struct team *team, int rank)
{
    if (unlikely(team->seats))
        rank = team->seats[rank];
    if (likely(!team->members))
        return rank;
    return rank == team->replaced ? team->replacement
                                  : rank_map_at(team->members, team->offset + rank);
}

static inline int team_process(const struct team *team, int rank)
{
    return group_process(team->comm->group, team_member(team, rank));
}

/* The rank in a place, when the team's ranks are listed host by host. */
static inline int team_rank_at(const struct team *team, int place)
{
    return team->hosts ? placement_rank_at(team->hosts, place) : place;
}

/* The two levels of a team. One without `hosts` has only the first, which is the team itself. */
struct levels {
    struct team host, leaders;
    int leader; /* in `host` */
    int root;   /* in `leaders` */
    bool leading;
};

/* `root` leads its own host. */
struct levels team_levels(const struct team *team, int root);
