/* Groups: ordered sets of processes. They never change once made, so communicators share them. */
#pragma once

#include "base/handle.h"
#include "process/process.h"
#include "process/rank_map.h"

struct placement;

struct group {
    int size;
    int rank;                /* ours, or -1 */
    struct rank_map members; /* process numbers */
    bool has_other_jobs;     /* some members are not of our own job */
    int64_t references;
    struct placement *placement; /* NULL until group_placement() is called */
    uint32_t session; /* the handle of the session that it comes from; 0 in the world model */
};

static inline int group_process(const struct group *group, int rank)
{
    return rank_map_at(&group->members, rank);
}

/* The rank in the group of a process, or -1. */
static inline int group_rank_of(struct group *group, int process)
{
    return rank_map_find(&group->members, process);
}

/* All return one reference. group_of_members() takes over the map's memory. */
struct group *group_of_range(int first, int size, uint32_t session);
struct group *group_of_members(struct rank_map members, uint32_t session);

/* The members of `front`, and then those of `back` that are not among them. */
struct group *group_union(struct group *front, const struct group *back);

/* The members of `from` that are in `filter`, or with `inside` false those that are not. */
struct group *group_filter(const struct group *from, struct group *filter, bool inside);

int group_count_common(const struct group *one, struct group *other);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(struct group *one, struct group *other);

/* Orders two groups that do not overlap, in the same way in every process of every job. */
bool group_precedes(const struct group *one, const struct group *other);

/* Members as they travel to a process that may be of another job. */
struct member_range {
    struct process_id first;
    int32_t count, stride;
};

/* The caller frees the array. */
struct member_range *group_describe(const struct group *group, int64_t *count);

/* NULL if some member is of a job that is unknown here. */
struct group *group_of_description(const struct member_range *ranges, int64_t count,
                                   uint32_t session);

void group_retain(struct group *group);
void group_release(struct group *group);

/* Defines MPI_GROUP_EMPTY. It may be called again. */
void group_start(void);

/* A new handle for the program, with a reference of its own; MPI_GROUP_EMPTY if it is empty. */
MPI_Group group_publish(struct group *group);
