/* Passes the board and the host's memory over a Unix socket, where no mpiexec could bequeath them.
 *
 * The socket is abstract, so it leaves no file, and anyone on the host can connect to it. Only a
 * process of the same user that shows the job's secret is given anything. */
#include "base/error.h"
#include "boot/launcher.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct handover_parcel {
    struct msghdr message;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
};

static struct cmsghdr *parcel_prepare(struct handover_parcel *parcel)
{
    *parcel = (struct handover_parcel){.vector = {&parcel->byte, 1},
                                       .message = {.msg_iov = &parcel->vector,
                                                   .msg_iovlen = 1,
                                                   .msg_control = parcel->control,
                                                   .msg_controllen = sizeof parcel->control}};
    return (void *)parcel->control;
}

static _Noreturn void give_up(const char *step)
{
    fatal("cannot share memory with this host's other ranks: %s: %s%s", step, strerror(errno),
          errno == EMFILE ? " (see ulimit -n)" : "");
}

static bool is_same_user(int connection)
{
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           peer.uid == geteuid();
}

int handover_listen(char *name, size_t room)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t bytes = sizeof address;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    /* Given only a family, the kernel chooses a free abstract name of five letters. */
    if (listener < 0 || bind(listener, (void *)&address, sizeof(sa_family_t)) != 0 ||
        listen(listener, SOMAXCONN) != 0 || getsockname(listener, (void *)&address, &bytes) != 0)
        give_up("listen");
    snprintf(name, room, "%.5s", address.sun_path + 1);
    return listener;
}

static bool shows_secret(int connection)
{
    uint8_t shown[JOB_SECRET_BYTES];
    while (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, 30000) < 0)
        continue;
    return recv(connection, shown, sizeof shown, MSG_DONTWAIT) == sizeof shown &&
           memcmp(shown, boot.board->secret, sizeof shown) == 0;
}

void handover_give(int listener)
{
    struct handover_parcel parcel;
    struct cmsghdr *header = parcel_prepare(&parcel);
    int descriptors[] = {boot.board_descriptor, boot.host_memory};
    *header = (struct cmsghdr){CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), descriptors, sizeof descriptors);

    for (int served = 1; served < job.local_size;) {
        int connection = (int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
        if (connection < 0)
            give_up("accept");
        if (is_same_user(connection) && shows_secret(connection)) {
            if (TEMP_FAILURE_RETRY(sendmsg(connection, &parcel.message, MSG_NOSIGNAL)) != 1)
                give_up("sendmsg");
            served++;
        }
        close(connection);
    }
}

void handover_take(const char *name, const uint8_t *secret)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%.5s", name);
    size_t bytes = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0 ||
        TEMP_FAILURE_RETRY(connect(connection, (void *)&address, (socklen_t)bytes)) != 0)
        give_up("connect");
    if (!is_same_user(connection))
        fatal("the first rank of this host runs as another user");

    struct handover_parcel parcel;
    struct cmsghdr *header = parcel_prepare(&parcel);
    int descriptors[2];
    errno = ECONNRESET;
    if (TEMP_FAILURE_RETRY(send(connection, secret, JOB_SECRET_BYTES, MSG_NOSIGNAL)) < 0 ||
        TEMP_FAILURE_RETRY(recvmsg(connection, &parcel.message, MSG_CMSG_CLOEXEC)) != 1)
        give_up("recvmsg");
    if (header->cmsg_len != CMSG_LEN(sizeof descriptors)) {
        errno = EMFILE; /* the kernel drops the descriptors that it cannot install */
        give_up("recvmsg");
    }
    close(connection);
    memcpy(descriptors, CMSG_DATA(header), sizeof descriptors);
    boot.board_descriptor = descriptors[0];
    boot.host_memory = descriptors[1];
    boot.board = board_map(boot.board_descriptor);
    if (!boot.board)
        fatal("the first rank of this host runs another version of Weir");
}
