/* mortal HOW RANK...: those ranks die in that way. The others must hear of exactly those deaths
 * without ever having talked to the dead, and then work together. */
#include "check.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *how;
static int victim_count;
static char **victims;

static int is_victim(int candidate)
{
    for (int i = 0; i < victim_count; i++)
        if (strtol(victims[i], NULL, 10) == candidate)
            return 1;
    return 0;
}

static int way_is(const char *way)
{
    return strcmp(how, way) == 0;
}

static void die(void)
{
    if (way_is("exit"))
        exit(3);
    if (way_is("abort_self"))
        MPI_Abort(MPI_COMM_SELF, 4);
    if (way_is("abort"))
        MPI_Abort(MPI_COMM_WORLD, 5);
    if (way_is("agent"))
        kill(getppid(), SIGKILL);
    if (way_is("finalize")) {
        ualarm(20000, 0);
        MPI_Finalize();
    }
    if (way_is("idle"))
        printf("%d\n", getpid());
    while (way_is("agent") || way_is("idle"))
        pause();
    raise(SIGKILL);
}

static void await_deaths(MPI_Comm comm)
{
    for (int count = 0; count < victim_count; usleep(1000)) {
        MPI_Group dead;
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &(int){0}, MPI_STATUS_IGNORE);
        MPIX_Comm_get_failed(comm, &dead);
        MPI_Group_size(dead, &count);
        MPI_Group_free(&dead);
    }
}

static void work_together(MPI_Comm comm)
{
    MPI_Comm survivors;
    int sum, expected = 0;
    for (int other = 0; other < ranks; other++) {
        expected += is_victim(other) ? 0 : other + 1;
        if (is_victim(other))
            CHECK_CLASS(MPI_Ssend(NULL, 0, MPI_INT, other, 0, comm), MPIX_ERR_PROC_FAILED);
    }
    CHECK_EQUAL(MPIX_Comm_shrink(comm, &survivors), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, survivors), MPI_SUCCESS);
    CHECK_EQUAL(sum, expected);
    MPI_Comm_free(&survivors);
}

/* The ranks meet in a session. The victims die after it, and the others then wait at exit. */
static int live_in_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "mortal", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_rank(group, &rank);
    MPI_Group_free(&group);
    if (comm != MPI_COMM_NULL)
        MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    if (is_victim(rank))
        _exit(0);
    printf("survived %d\n", rank);
    return 0;
}

int main(int argc, char **argv)
{
    how = argv[1];
    victims = argv + 2;
    victim_count = argc - 2;
    const char *own_rank = getenv("WEIR_RANK");
    if (way_is("early") && own_rank && is_victim((int)strtol(own_rank, NULL, 10)))
        die();
    if (way_is("session"))
        return live_in_session();
    test_begin(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (way_is("idle") || way_is("agent"))
        MPI_Barrier(MPI_COMM_WORLD); /* so that all hosts have started */
    if (is_victim(rank))
        die();
    await_deaths(MPI_COMM_WORLD);
    if (way_is("apart")) /* two ranks with no link between them, of which either may be killed */
        CHECK_CLASS(MPI_Ssend(NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    else
        work_together(MPI_COMM_WORLD);
    printf("survived %d\n", rank);
    return test_end();
}
