/* A split whose choices go round in many windows gives the same groups as sorting them would, and
 * keeps regular groups as one range. Tags start again from 0 without harm. */
#include "check.h"
#include "trial.h"

#include "coll/team.h"
#include "derive/derive.h"

static int color_of(int trial, int member)
{
    int color = trial % 3 == 0   ? member % 3
                : trial % 3 == 1 ? member / 4
                                 : (int)(trial_mix((uint64_t)trial, (uint64_t)member) % 4) - 1;
    return color < 0 ? MPI_UNDEFINED : color;
}

static int key_of(int trial, int member)
{
    if (trial < 9)
        return (trial / 3 - 1) * member;
    return ((int)(trial_mix((uint64_t)member, (uint64_t)trial) % 3) - 1) * INT32_MAX;
}

/* Checks a group against the world ranks from `low` up to `high` that chose our color. */
static void check_group(const struct group *group, int trial, int low, int high)
{
    int size = 0;
    for (int member = low; member < high; member++)
        size += color_of(trial, member) == color_of(trial, rank);
    CHECK_EQUAL(group ? group->size : 0, size);
    for (int i = 0; i < size; i++) {
        int member = group_process(group, i), before = group_process(group, MAX(i - 1, 0));
        CHECK(member >= low && member < high && color_of(trial, member) == color_of(trial, rank));
        CHECK(i == 0 || key_of(trial, before) < key_of(trial, member) ||
              (key_of(trial, before) == key_of(trial, member) && before < member));
    }
    if (group && trial < 9 && trial % 3 < 2)
        CHECK(!group->members.scattered);
}

static void split(MPI_Comm parent, int trial, int low, int high)
{
    MPI_Comm child;
    MPI_Comm_split(parent, color_of(trial, rank), key_of(trial, rank), &child);
    struct comm *comm = handle_find(HANDLE_COMM, HANDLE_VALUE(child));
    if (color_of(trial, rank) == MPI_UNDEFINED)
        CHECK(child == MPI_COMM_NULL);
    else
        check_group(comm ? comm->remote : NULL, trial, low, high);
    if (!comm)
        return;
    for (size_t form = 0; form < COUNT_OF(comm->collective_counts); form++)
        comm->collective_counts[form] = UINT32_MAX - 1;
    trials_run(child, 10 * (uint64_t)trial, 10, 64);
    MPI_Comm_free(&child);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm half, inter;
    int edge = ranks / 3, low = rank < edge;
    MPI_Comm_split(MPI_COMM_WORLD, low, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, low ? edge : 0, 0, &inter);
    for (int trial = 0; trial < 24; trial++) {
        split_window = 1 + trial % 4;
        split(MPI_COMM_WORLD, trial, 0, ranks);
        split(inter, trial, low ? edge : 0, low ? ranks : edge);
    }
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    return test_end();
}
