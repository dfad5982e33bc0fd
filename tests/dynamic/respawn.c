/* respawn VICTIMS...: in each round those ranks die, as in "0,2", and the survivors shrink, spawn
 * as many anew and merge. A victim such as "2h" kills its agent, and so its whole host. */
#include "check.h"

#include <signal.h>
#include <unistd.h>

static MPI_Comm merge(MPI_Comm *inter, int is_new, int state[2])
{
    MPI_Comm merged;
    CHECK_EQUAL(MPI_Intercomm_merge(*inter, is_new, &merged), MPI_SUCCESS);
    MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN);
    MPI_Comm_free(inter);
    CHECK_EQUAL(MPI_Bcast(state, 2, MPI_INT, 0, merged), MPI_SUCCESS);
    MPIX_Comm_agree(merged, &(int){1}); /* nobody dies until all have come this far */
    return merged;
}

/* Returns how many die. */
static int die_if_listed(char *list)
{
    int count = 0;
    for (char *at = list; *at; at += *at == ',', count++) {
        int victim = (int)strtol(at, &at, 10), takes_host = *at == 'h';
        at += takes_host;
        if (victim == rank)
            kill(takes_host ? getppid() : getpid(), SIGKILL);
        while (victim == rank)
            pause();
    }
    return count;
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    enum { ROUND, SIZE };
    int state[] = {[ROUND] = 1, [SIZE] = ranks}, sum;
    MPI_Comm world, inter, survivors;
    MPI_Comm_get_parent(&inter);
    if (inter == MPI_COMM_NULL) {
        MPI_Comm_dup(MPI_COMM_WORLD, &world);
        MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
        MPIX_Comm_agree(world, &(int){1});
    } else {
        world = merge(&inter, 1, state);
    }
    while (state[ROUND] < argc) {
        MPI_Comm_rank(world, &rank);
        int lost = die_if_listed(argv[state[ROUND]++]);
        for (int known = 0; known < lost; MPIX_Comm_ack_failed(world, lost, &known))
            CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE),
                        MPIX_ERR_PROC_FAILED);
        CHECK_EQUAL(MPIX_Comm_shrink(world, &survivors), MPI_SUCCESS);
        MPI_Comm_free(&world);
        CHECK_EQUAL(MPI_Comm_spawn(argv[0], argv + 1, lost, MPI_INFO_NULL, 0, survivors, &inter,
                                   MPI_ERRCODES_IGNORE),
                    MPI_SUCCESS);
        MPI_Comm_free(&survivors);
        world = merge(&inter, 0, state);
    }
    CHECK_EQUAL(MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, world), MPI_SUCCESS);
    CHECK_EQUAL(sum, state[SIZE]);
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(host, &(int){0});
    puts(host);
    return test_end();
}
