/* One party to a meeting of jobs. Each argument is a step, and separate_jobs.py tells the stories.
 * A spawned job takes the steps after "spawn" up to "--", and its parents those after that. */
#include "peers.h"

#include <signal.h>

static MPI_Comm inter;
static char port[MPI_MAX_PORT_NAME];
static int is_guest;

static void say(const char *words)
{
    if (rank == 0)
        printf("%s\n", words);
    fflush(stdout);
}

static char **spawn(char *self, char **steps)
{
    char **end = steps;
    while (strcmp(*end, "--") != 0)
        end++;
    *end = NULL;
    MPI_Comm_spawn(self, steps, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
    return end;
}

static void look_up(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int error = MPI_Lookup_name("party", MPI_INFO_NULL, port);
    if (error != MPI_SUCCESS)
        MPI_Error_string(error, port, &(int){0});
}

/* The sender does not wait, and the receiver comes late. */
static void pass_last_message(void)
{
    static int numbers[1 << 18];
    MPI_Request request;
    if (rank == 0 && is_guest) {
        numbers[(1 << 18) - 1] = 42;
        MPI_Isend(numbers, 1 << 18, MPI_INT, 0, 0, inter, &request);
        MPI_Request_free(&request);
    } else if (rank == 0) {
        usleep(100000);
        MPI_Recv(numbers, 1 << 18, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        CHECK_EQUAL(numbers[(1 << 18) - 1], 42);
    }
}

static void take_step(const char *step)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int *universe;
    if (strcmp(step, "publish") == 0 && rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("party", MPI_INFO_NULL, port);
        say(port);
    } else if (strcmp(step, "lookup") == 0) {
        look_up();
        say(port);
    } else if (strcmp(step, "accept") == 0) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    } else if (strcmp(step, "connect") == 0) {
        look_up();
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
        is_guest = 1;
    } else if (strcmp(step, "work") == 0) {
        exercise_both(inter, is_guest);
        say("worked");
    } else if (strcmp(step, "disconnect") == 0) {
        MPI_Comm_disconnect(&inter);
    } else if (strcmp(step, "last") == 0) {
        pass_last_message();
    } else if (strcmp(step, "die") == 0 && rank == ranks - 1) {
        raise(SIGKILL);
    } else if (strcmp(step, "abort") == 0) {
        MPI_Abort(MPI_COMM_WORLD, 7);
    } else if (strcmp(step, "receive") == 0) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 99, inter, MPI_STATUS_IGNORE);
    } else if (strcmp(step, "compute") == 0) {
        pause();
    } else if (strcmp(step, "nap") == 0) {
        sleep(2);
    } else if (strcmp(step, "line") == 0 && rank == 0) {
        getchar();
    } else if (strcmp(step, "host") == 0) {
        MPI_Get_processor_name(host, &(int){0});
        printf("%s %d on %s\n", is_guest ? "guest" : "host", rank, host);
    } else if (strcmp(step, "universe") == 0) {
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &(int){0});
        printf("%d\n", *universe);
    } else if (strcmp(step, "done") == 0) {
        say(step);
    }
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm_get_parent(&inter);
    is_guest = inter != MPI_COMM_NULL;
    for (char **step = argv + 1; step < argv + argc; step++) {
        if (strcmp(*step, "spawn") == 0)
            step = spawn(argv[0], step + 1);
        else
            take_step(*step);
    }
    return test_end();
}
