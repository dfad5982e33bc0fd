/* session local FILE    rank 2 opens its session only when ranks 0 and 1 have, and have said
 *                       so in FILE.RANK
 * session exit FILE     after MPI_Finalize, all but rank 0 leave without running exit handlers
 * session again FILE    a session follows MPI_Finalize */
#include "check.h"

#include <string.h>
#include <unistd.h>

static const char *file_of(const char *base, int number)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s.%d", base, number);
    return path;
}

static void use_session(const char *sign)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int sum;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Group_rank(group, &rank);
    MPI_Group_size(group, &ranks);
    FILE *file = fopen(file_of(sign, rank), "w");
    CHECK(file && fclose(file) == 0);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, ranks);
    MPI_Group_free(&group);
    MPI_Comm_disconnect(&comm);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "local") == 0) {
        const char *own = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
        for (int other = 0; other < 2 && own && strcmp(own, "2") == 0; other++)
            while (access(file_of(argv[2], other), F_OK) != 0)
                usleep(1000);
        use_session(argv[2]);
    } else {
        test_begin(&argc, &argv);
        MPI_Finalize();
        if (strcmp(argv[1], "again") == 0)
            use_session(argv[2]);
        else if (rank == 0)
            usleep(700000); /* time for a launcher to end the job, if it is going to */
    }
    printf("done %d/%d\n", rank, ranks);
    fflush(stdout);
    if (strcmp(argv[1], "exit") == 0 && rank != 0)
        _exit(0);
    return 0;
}
