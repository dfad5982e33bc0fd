/* On a host with a core for each of more than 8 ranks, the lowest circles keep within the sockets
 * and NUMA nodes that hwloc sees, and collectives along the levels are right. An argument is the
 * number of levels to expect. Only tests/guest/sockets runs it, on such a host. */
#include "arenas.h"
#include "trial.h"

static void check_circle_within(const char *resource, const struct circle *circle)
{
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    MPI_Info_free(&info);
    CHECK(part != MPI_COMM_NULL);
    struct comm *comm = handle_find(HANDLE_COMM, HANDLE_VALUE(part));
    CHECK(comm->size < ranks);
    for (int i = 0; i < circle->size; i++)
        CHECK(group_rank_of(comm->group, circle->seats[i]) >= 0);
    MPI_Comm_free(&part);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    CHECK(argc == 2 && !job.oversubscribed && arenas_allowed());
    struct node *node = node_of(MPI_COMM_WORLD);
    CHECK_EQUAL(node->hierarchy->depth, atoi(argv[1]));
    const struct circle *lowest = node_family(node, 0)->circles;
    if (rank == 0)
        fprintf(stderr, "%d ranks in %d levels; rank 0 is in a circle of %d with rank %d\n", ranks,
                node->hierarchy->depth, lowest->size, lowest->seats[1]);
    trials_run(MPI_COMM_WORLD, test_random(), 30, 1 << 14);
    if (rank == 0)
        fputs("The collectives are right.\n", stderr);
    check_circle_within("Package", lowest);
    check_circle_within("NUMANode", lowest);
    return test_end();
}
