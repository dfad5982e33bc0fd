/* Groups. */
#include "api/comm/arguments.h"
#include "api_calls.h"

#include <stdlib.h>

static int public_rank(int rank)
{
    return rank < 0 ? MPI_UNDEFINED : rank;
}

int api_group_size(struct group *group, int *size)
{
    *size = group->size;
    return MPI_SUCCESS;
}

int api_group_rank(struct group *group, int *rank)
{
    *rank = public_rank(group->rank);
    return MPI_SUCCESS;
}

int api_group_translate_ranks(struct group *group1, int n, const int ranks1[], struct group *group2,
                              int ranks2[])
{
    TRY(size_argument(n, "n"));
    TRY(array_argument(ranks1, n, "ranks1"));
    TRY(array_argument(ranks2, n, "ranks2"));
    for (int i = 0; i < n; i++)
        if (ranks1[i] != MPI_PROC_NULL)
            TRY(index_argument(ranks1[i], group1->size, MPI_ERR_RANK, "a rank in ranks1"));
    for (int i = 0; i < n; i++)
        ranks2[i] = ranks1[i] == MPI_PROC_NULL
                        ? MPI_PROC_NULL
                        : public_rank(group_rank_of(group2, group_process(group1, ranks1[i])));
    return MPI_SUCCESS;
}

int api_group_compare(struct group *group1, struct group *group2, int *result)
{
    *result = group_compare(group1, group2);
    return MPI_SUCCESS;
}

int api_group_free(MPI_Group *group)
{
    struct group *object;
    TRY(HANDLE_ARGUMENT(HANDLE_GROUP, *group, "group", &object));
    if (*group != MPI_GROUP_EMPTY) {
        handle_free(HANDLE_VALUE(*group));
        group_release(object);
    }
    *group = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}

static int group_return(struct group *group, MPI_Group *newgroup)
{
    *newgroup = group_publish(group);
    group_release(group);
    return MPI_SUCCESS;
}

int api_group_union(struct group *group1, struct group *group2, MPI_Group *newgroup)
{
    return group_return(group_union(group1, group2), newgroup);
}

int api_group_intersection(struct group *group1, struct group *group2, MPI_Group *newgroup)
{
    return group_return(group_filter(group1, group2, true), newgroup);
}

int api_group_difference(struct group *group1, struct group *group2, MPI_Group *newgroup)
{
    return group_return(group_filter(group1, group2, false), newgroup);
}

/* The ranks that a call names, each at most once. */
struct rank_selection {
    const struct group *from;
    uint8_t *named; /* a bit for each rank */
    struct rank_map members;
};

static bool selection_has(const struct rank_selection *selection, int rank)
{
    return selection->named[rank / 8] >> rank % 8 & 1;
}

static int selection_add(struct rank_selection *selection, int rank)
{
    TRY(index_argument(rank, selection->from->size, MPI_ERR_RANK, "a rank"));
    if (selection_has(selection, rank))
        return fail(MPI_ERR_RANK, "rank %d is named twice", rank);
    selection->named[rank / 8] |= 1 << rank % 8;
    rank_map_append(&selection->members, group_process(selection->from, rank));
    return MPI_SUCCESS;
}

static int selection_add_range(struct rank_selection *selection, const int range[3])
{
    int64_t first = range[0], last = range[1], stride = range[2];
    if (stride == 0 || (last - first) * stride < 0)
        return fail(MPI_ERR_ARG, "a range goes from %d to %d, which a stride of %d never reaches",
                    range[0], range[1], range[2]);
    for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
        TRY(selection_add(selection, (int)rank));
    return MPI_SUCCESS;
}

/* One of `ranks` and `ranges` is given. */
static int select_from(const struct group *group, int n, const int *ranks, int ranges[][3],
                       bool include, MPI_Group *newgroup)
{
    TRY(size_argument(n, "n"));
    TRY(array_argument(ranks ? ranks : (void *)ranges, n, "the array of ranks"));
    struct rank_selection selection = {.from = group,
                                       .named = memory_zeroed(group->size / 8 + 1, 1)};
    int error = MPI_SUCCESS;
    for (int i = 0; i < n && error == MPI_SUCCESS; i++)
        error = ranks ? selection_add(&selection, ranks[i])
                      : selection_add_range(&selection, ranges[i]);
    if (!include) {
        rank_map_clear(&selection.members);
        for (int rank = 0; rank < group->size; rank++)
            if (!selection_has(&selection, rank))
                rank_map_append(&selection.members, group_process(group, rank));
    }
    free(selection.named);
    if (error == MPI_SUCCESS)
        return group_return(group_of_members(selection.members, group->session), newgroup);
    rank_map_clear(&selection.members);
    return error;
}

int api_group_incl(struct group *group, int n, const int ranks[], MPI_Group *newgroup)
{
    return select_from(group, n, ranks, NULL, true, newgroup);
}

int api_group_excl(struct group *group, int n, const int ranks[], MPI_Group *newgroup)
{
    return select_from(group, n, ranks, NULL, false, newgroup);
}

int api_group_range_incl(struct group *group, int n, int ranges[][3], MPI_Group *newgroup)
{
    return select_from(group, n, NULL, ranges, true, newgroup);
}

int api_group_range_excl(struct group *group, int n, int ranges[][3], MPI_Group *newgroup)
{
    return select_from(group, n, NULL, ranges, false, newgroup);
}
