#include "process/group.h"

#include "process/jobs.h"
#include "process/placement.h"

#include <stdlib.h>

/* Keeps the other jobs that have members in the group known. Returns whether there are any. */
static bool count_references(const struct group *group, int change)
{
    bool any = false;
    for (int rank = 0; rank < group->size; rank++) {
        int process = group_process(group, rank);
        struct other_job *other = process_in_own_job(process) ? NULL : job_of_process(process);
        if (other)
            other->references += change;
        any |= other != NULL;
    }
    return any;
}

struct group *group_of_members(struct rank_map members, uint32_t session)
{
    struct group *group = memory_allocate(sizeof *group);
    *group = (struct group){
        .size = members.size, .members = members, .references = 1, .session = session};
    group->rank = -1;
    if (!members.list)
        group->rank = group_rank_of(group, job.rank);
    for (int rank = 0; members.list && rank < members.size; rank++) /* a search would sort it */
        if (members.list[rank] == job.rank)
            group->rank = rank;
    group->has_other_jobs = other_jobs.count && count_references(group, +1);
    return group;
}

struct group *group_of_range(int first, int size, uint32_t session)
{
    return group_of_members(rank_map_of_range(first, size), session);
}

/* With no `filter`, appends them all. */
static void members_append(struct rank_map *members, const struct group *from, struct group *filter,
                           bool inside)
{
    for (int rank = 0; rank < from->size; rank++) {
        int process = group_process(from, rank);
        if (!filter || (group_rank_of(filter, process) >= 0) == inside)
            rank_map_append(members, process);
    }
}

struct group *group_union(struct group *front, const struct group *back)
{
    struct rank_map members = {0};
    members_append(&members, front, NULL, true);
    members_append(&members, back, front, false);
    return group_of_members(members, front->size ? front->session : back->session);
}

struct group *group_filter(const struct group *from, struct group *filter, bool inside)
{
    struct rank_map members = {0};
    members_append(&members, from, filter, inside);
    return group_of_members(members, from->session);
}

int group_count_common(const struct group *one, struct group *other)
{
    int count = 0;
    for (int rank = 0; rank < one->size; rank++)
        count += group_rank_of(other, group_process(one, rank)) >= 0;
    return count;
}

int group_compare(struct group *one, struct group *other)
{
    if (one->size != other->size)
        return MPI_UNEQUAL;
    for (int rank = 0; one != other && rank < one->size; rank++)
        if (group_process(one, rank) != group_process(other, rank))
            return group_count_common(one, other) == one->size ? MPI_SIMILAR : MPI_UNEQUAL;
    return MPI_IDENT;
}

bool group_precedes(const struct group *one, const struct group *other)
{
    struct process_id a = process_id_of(group_process(one, 0));
    struct process_id b = process_id_of(group_process(other, 0));
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

static bool member_range_extend(struct member_range *range, struct process_id id)
{
    if (id.job != range->first.job)
        return false;
    if (range->count == 1)
        range->stride = (int32_t)(id.rank - range->first.rank);
    bool follows = id.rank == range->first.rank + (int64_t)range->count * range->stride;
    range->count += follows;
    return follows;
}

struct member_range *group_describe(const struct group *group, int64_t *count)
{
    struct member_range *ranges = NULL;
    size_t room = 0;
    *count = 0;
    for (int rank = 0; rank < group->size; rank++) {
        struct process_id id = process_id_of(group_process(group, rank));
        if (*count && member_range_extend(&ranges[*count - 1], id))
            continue;
        if ((size_t)*count == room) {
            room = 2 * room + 1;
            ranges = memory_resize(ranges, room * sizeof *ranges);
        }
        ranges[(*count)++] = (struct member_range){id, 1, 1};
    }
    return ranges;
}

struct group *group_of_description(const struct member_range *ranges, int64_t count,
                                   uint32_t session)
{
    struct rank_map members = {0};
    for (const struct member_range *range = ranges; range < ranges + count; range++) {
        struct process_id id = range->first;
        for (int i = 0; i < range->count; i++, id.rank += range->stride) {
            int process = process_of_id(id);
            if (process < 0) {
                rank_map_clear(&members);
                return NULL;
            }
            rank_map_append(&members, process);
        }
    }
    return group_of_members(members, session);
}

void group_retain(struct group *group)
{
    group->references++;
}

void group_release(struct group *group)
{
    if (--group->references > 0)
        return;
    if (group->has_other_jobs)
        count_references(group, -1);
    rank_map_clear(&group->members);
    placement_free(group->placement);
    free(group);
}

void group_start(void)
{
    static struct group empty = {.rank = -1, .references = 1};
    handle_predefine(HANDLE_GROUP, HANDLE_VALUE(MPI_GROUP_EMPTY), &empty);
}

MPI_Group group_publish(struct group *group)
{
    if (group->size == 0)
        return MPI_GROUP_EMPTY;
    group_retain(group);
    return HANDLE_AS(MPI_Group, handle_new(HANDLE_GROUP, group));
}
