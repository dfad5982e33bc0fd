/* Ports, published names and MPI_Comm_join, between the ranks of one job. */
#include "peers.h"

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

static char port[MPI_MAX_PORT_NAME];
static MPI_Comm half; /* rank 0, or all the others */

static void port_open(void)
{
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void meet(const char *name)
{
    MPI_Comm inter;
    CHECK_EQUAL((rank ? MPI_Comm_connect : MPI_Comm_accept)(name, MPI_INFO_NULL, 0, half, &inter),
                MPI_SUCCESS);
    exercise_both(inter, rank > 0);
    MPI_Comm_disconnect(&inter);
}

static void only_holders_are_admitted(void)
{
    char wrong[MPI_MAX_PORT_NAME + 8];
    MPI_Comm inter;
    snprintf(wrong, sizeof wrong, "%s", port);
    char *digit = strchr(wrong, ',') + 1;
    *digit = *digit == '0' ? '1' : '0';
    CHECK_CLASS((rank ? MPI_Comm_connect : MPI_Comm_accept)(wrong + (rank == 0), MPI_INFO_NULL, 0,
                                                            half, &inter),
                MPI_ERR_PORT);
    snprintf(wrong, sizeof wrong, " %s\r\n", port); /* as it comes out of a file */
    meet(wrong);
}

static int call_socket(const char *letters)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, letters, 5);
    int caller = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(caller, (void *)&address, offsetof(struct sockaddr_un, sun_path) + 6) == 0);
    return caller;
}

/* Random bytes, with and without the right beginning, and more silent callers than a port keeps. */
static void strangers_change_nothing(void)
{
    enum { SILENT = 70, NOISY = 640 };
    int silent[SILENT];
    const char *letters = strchr(strchr(strchr(port, ',') + 1, ',') + 1, ',') + 1;
    for (int i = 0; rank == 1 && i < NOISY + SILENT; i++) {
        uint64_t noise[8];
        for (int j = 0; j < 8; j++)
            noise[j] = j == 0 && i % 2 ? 0x31747270726965 : (uint64_t)test_random() * test_random();
        int caller = call_socket(letters);
        if (i >= NOISY) {
            silent[i - NOISY] = caller;
            continue;
        }
        send(caller, noise, test_random() % sizeof noise, MSG_NOSIGNAL);
        shutdown(caller, SHUT_WR);
        if (i % 4 < 2) /* until it is turned away */
            while (recv(caller, noise, sizeof noise, 0) > 0)
                continue;
        close(caller);
    }
    meet(port);
    for (int i = 0; rank == 1 && i < SILENT; i++)
        close(silent[i]);
}

static void a_caller_gives_up(void)
{
    MPI_Info info;
    MPI_Comm inter;
    MPI_Info_create(&info);
    MPI_Info_set(info, "timeout", "50 ms");
    if (rank)
        CHECK_CLASS(MPI_Comm_connect(port, info, 0, half, &inter), MPI_ERR_PORT);
    MPI_Info_free(&info);
    MPI_Barrier(MPI_COMM_WORLD);
    meet(port);
}

static void names(void)
{
    const char *service = "../a service/with any name";
    char found[MPI_MAX_PORT_NAME];
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    CHECK_CLASS(MPI_Lookup_name("never published", MPI_INFO_NULL, found), MPI_ERR_NAME);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        CHECK_EQUAL(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Publish_name(service, MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    CHECK_EQUAL(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_SUCCESS);
    meet(found);
    if (rank == 1)
        CHECK_EQUAL(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
}

static void join(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof(sa_family_t)) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Comm inter;
    CHECK_CLASS(MPI_Comm_join(-1, &inter), MPI_ERR_ARG);
    if (rank < 2) {
        int connection = rank ? call_socket(address.sun_path + 1) : accept(listener, NULL, NULL);
        CHECK_EQUAL(MPI_Comm_join(connection, &inter), MPI_SUCCESS);
        int theirs = -1; /* the socket is left as it was found */
        CHECK(write(connection, &rank, sizeof rank) > 0 &&
              read(connection, &theirs, sizeof rank) > 0);
        CHECK_EQUAL(theirs, 1 - rank);
        close(connection);
        exercise_both(inter, rank);
        MPI_Comm_disconnect(&inter);
    }
    close(listener);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &half);
    MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    port_open();
    only_holders_are_admitted();
    strangers_change_nothing();
    a_caller_gives_up();
    names();
    join();
    CHECK_CLASS(MPI_Close_port(port), rank == 0 ? MPI_SUCCESS : MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm inter;
    CHECK_CLASS((rank ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &inter),
                MPI_ERR_PORT);
    MPI_Comm_free(&half);
    return test_end();
}
