/* midway PART: a process dies in the middle of a call that joins or parts two jobs. */
#include "check.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *part;

static int part_is(const char *name)
{
    return strcmp(part, name) == 0;
}

static void be_child(MPI_Comm parents)
{
    MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
    if (!part_is("parent") && !part_is("early"))
        MPIX_Comm_agree(parents, &(int){1});
    if (part_is("abort"))
        MPI_Abort(parents, 6);
    if (part_is("launcher") && rank == 0)
        kill(getppid(), SIGKILL);
    while (part_is("launcher"))
        pause();
    if (part_is("disconnect") && rank == 1)
        raise(SIGKILL);
    if (part_is("orphans")) {
        CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, 0, 0, parents, MPI_STATUS_IGNORE),
                    MPIX_ERR_PROC_FAILED);
        puts("survived");
    }
    MPI_Comm_disconnect(&parents);
}

static void wait_at_port(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    if (rank == 1)
        raise(SIGKILL);
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK_CLASS((part_is("accept") ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0,
                                                                         MPI_COMM_WORLD, &inter),
                MPIX_ERR_PROC_FAILED);
}

static void be_parent(char **argv)
{
    MPI_Comm children;
    if (part_is("parent") && rank == 1)
        ualarm(1000 + test_random() % 20000, 0);
    int error = MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                               MPI_ERRCODES_IGNORE);
    while (part_is("parent") && rank == 1)
        pause();
    if (!part_is("parent"))
        CHECK_EQUAL(error != MPI_SUCCESS, part_is("early"));
    if (!part_is("parent") && !part_is("early"))
        MPIX_Comm_agree(children, &(int){1}); /* nobody dies until all have come this far */
    if (part_is("orphans") || (part_is("absent") && rank == 1))
        raise(SIGKILL);
    if (part_is("absent") && rank == 2) /* as if the spawn had failed here alone */
        return;
    if (part_is("launcher") || part_is("abort"))
        CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, 1, 0, children, MPI_STATUS_IGNORE),
                    MPIX_ERR_PROC_FAILED);
    if (error == MPI_SUCCESS)
        MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv)
{
    part = argv[1];
    const char *own_rank = getenv("WEIR_RANK");
    if (part_is("early") && getenv("WEIR_PARENT") && own_rank && strcmp(own_rank, "1") == 0)
        raise(SIGKILL);
    test_begin(&argc, &argv);
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (parents != MPI_COMM_NULL)
        be_child(parents);
    else if (part_is("accept") || part_is("connect"))
        wait_at_port();
    else
        be_parent(argv);
    if (parents == MPI_COMM_NULL)
        puts("survived");
    return test_end();
}
