/* Two jobs that rank 0 alone has spawned meet each other, and the rest of its job, through it. They
 * stay connected to each other once the parents have left. */
#include "peers.h"

/* The parents' rank 0 is rank 0 of `bridge`, and the children's is rank 1. */
static MPI_Comm meet(MPI_Comm local, MPI_Comm bridge, int is_child)
{
    MPI_Comm inter, merged;
    MPI_Intercomm_create(local, 0, bridge, !is_child, 3, &inter);
    exercise_inter(inter);
    MPI_Intercomm_merge(inter, is_child, &merged);
    MPI_Comm_disconnect(&inter);
    return merged;
}

static MPI_Comm bridge_over(MPI_Comm inter, int is_child)
{
    MPI_Comm bridge;
    MPI_Intercomm_merge(inter, is_child, &bridge);
    MPI_Comm_disconnect(&inter);
    return bridge;
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm inter, everyone = MPI_COMM_WORLD, children;
    MPI_Comm_get_parent(&inter);
    int is_child = inter != MPI_COMM_NULL;
    for (int round = is_child && strcmp(argv[1], "second") == 0; round < 2; round++) {
        int joins = is_child && everyone == MPI_COMM_WORLD;
        MPI_Comm bridge = joins ? bridge_over(inter, 1) : MPI_COMM_NULL;
        if (!is_child && rank == 0) {
            MPI_Comm_spawn(argv[0], (char *[]){round ? "second" : "first", NULL}, 2, MPI_INFO_NULL,
                           0, MPI_COMM_SELF, &inter, MPI_ERRCODES_IGNORE);
            bridge = bridge_over(inter, 0);
        }
        MPI_Comm larger = meet(everyone, bridge, joins);
        if (bridge != MPI_COMM_NULL)
            MPI_Comm_disconnect(&bridge);
        if (everyone != MPI_COMM_WORLD)
            MPI_Comm_disconnect(&everyone);
        everyone = larger;
    }
    exercise_intra(everyone);
    MPI_Comm_split(everyone, is_child ? 0 : MPI_UNDEFINED, 0, &children);
    MPI_Comm_disconnect(&everyone);
    if (is_child) {
        int size;
        MPI_Comm_size(children, &size);
        CHECK_EQUAL(size, 4);
        exercise_intra(children);
    }
    return test_end();
}
