/* Making a communicator ends although a member is dead, and fails if it needs that member. Two
 * groups can agree, revoke and shrink together. */
#include "fault.h"

enum { VICTIM = 1, TAG = 7 };

/* One that needs no word from the dead may succeed, but then its result knows of the death. */
static void check_made(int code, MPI_Comm *made)
{
    if (code != MPI_SUCCESS) {
        CHECK_PROC_FAILED(code);
        return;
    }
    MPI_Comm_set_errhandler(*made, MPI_ERRORS_RETURN);
    CHECK_PROC_FAILED(MPI_Barrier(*made));
    MPI_Comm_free(made);
}

static void from_the_world(MPI_Group all)
{
    MPI_Comm made;
    MPI_Request request;
    int none[32] = {0};
    CHECK_PROC_FAILED(MPI_Comm_split(WORLD, 0, 0, &made));
    check_made(MPI_Comm_dup(WORLD, &made), &made);
    CHECK_SUCCESS(MPI_Comm_idup(WORLD, &made, &request));
    check_made(MPI_Wait(&request, MPI_STATUS_IGNORE), &made);
    check_made(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made), &made);
    check_made(MPI_Comm_create(WORLD, all, &made), &made);
    check_made(MPI_Comm_create_group(WORLD, all, TAG, &made), &made);
    check_made(MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made),
               &made);
    check_made(MPI_Cart_create(WORLD, 1, &ranks, none, false, &made), &made);
    check_made(MPI_Graph_create(WORLD, ranks, none, none, false, &made), &made);
    check_made(MPI_Dist_graph_create_adjacent(WORLD, 0, none, none, 0, none, none, MPI_INFO_NULL,
                                              false, &made),
               &made);
    check_made(MPI_Dist_graph_create(WORLD, 0, none, none, none, none, MPI_INFO_NULL, false, &made),
               &made);
}

static void from_the_living(MPI_Group all)
{
    MPI_Group living;
    MPI_Comm made[2];
    MPI_Group_excl(all, 1, (int[]){VICTIM}, &living);
    CHECK_SUCCESS(MPI_Comm_create_group(WORLD, living, TAG, &made[0]));
    CHECK_SUCCESS(
        MPI_Comm_create_from_group(living, "living", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made[1]));
    for (int i = 0; i < 2; i++) {
        CHECK_SUCCESS(MPI_Barrier(made[i]));
        MPI_Comm_free(&made[i]);
    }
    MPI_Group_free(&living);
}

/* The even ranks face the odd ones, whose leader is the victim. */
static void between_groups(MPI_Comm half, MPI_Comm inter)
{
    MPI_Comm made, survivors;
    int evens = 0x55555555 & ((1 << ranks) - 1), odds = ((1 << ranks) - 1 - evens) & ~(1 << VICTIM);
    int own = rank % 2 ? odds : evens, remote = rank % 2 ? evens : odds, flag = ~(1 << rank);
    CHECK_PROC_FAILED(MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), TAG, &made));
    check_made(MPI_Intercomm_merge(inter, rank % 2, &made), &made);
    CHECK_PROC_FAILED(MPI_Comm_split(inter, 0, 0, &made));
    if (rank % 2 == 0) {
        CHECK_PROC_FAILED(MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
        CHECK_SUCCESS(MPI_Barrier(half));
    }
    CHECK_PROC_FAILED(MPIX_Comm_agree(inter, &flag));
    CHECK_EQUAL(flag, ~remote);
    meet(WORLD);
    if (rank == 0)
        MPIX_Comm_revoke(inter);
    CHECK_REVOKED(MPI_Recv(NULL, 0, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE));
    CHECK_SUCCESS(MPIX_Comm_shrink(inter, &survivors));
    CHECK_EQUAL(members_by(MPI_Comm_group, survivors), own);
    CHECK_EQUAL(members_by(MPI_Comm_remote_group, survivors), remote);
    CHECK_SUCCESS(MPI_Allreduce((int[]){1 << rank}, &flag, 1, MPI_INT, MPI_BOR, survivors));
    CHECK_EQUAL(flag, remote);
    MPI_Comm_free(&survivors);
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    MPI_Comm half, inter;
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), TAG, &inter);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    kill_rank(VICTIM);
    from_the_world(all);
    from_the_living(all);
    between_groups(half, inter);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    MPI_Group_free(&all);
    return fault_end(1);
}
