/* Calls a herald at all of its addresses at once: some may lead nowhere, or to a stranger. */
#include "base/clock.h"
#include "base/settings.h"
#include "boot/discovery.h"
#include "transport/network/herald.h"
#include "transport/network/interface.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

struct herald_attempts {
    struct pollfd sockets[HERALD_ADDRESSES_LIMIT];
    int count, error;
};

/* A Unix socket blocks, since it would otherwise fail while the herald's queue is full. */
static void attempt_start(struct herald_attempts *attempts, const struct sockaddr *address,
                          socklen_t bytes)
{
    int manner = address->sa_family == AF_UNIX ? 0 : SOCK_NONBLOCK;
    int caller = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | manner, 0);
    if (caller >= 0 &&
        (TEMP_FAILURE_RETRY(connect(caller, address, bytes)) == 0 || errno == EINPROGRESS)) {
        socket_prepare(caller);
        attempts->sockets[attempts->count++] = (struct pollfd){caller, POLLIN, 0};
        return;
    }
    attempts->error = errno;
    if (caller >= 0)
        close(caller);
}

static void attempts_start(struct herald_attempts *attempts, const struct herald_contact *contact)
{
    if (contact->host == discovery_own_host()) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        memcpy(address.sun_path + 1, contact->socket, HERALD_SOCKET_LETTERS);
        attempt_start(attempts, (struct sockaddr *)&address,
                      offsetof(struct sockaddr_un, sun_path) + 1 + HERALD_SOCKET_LETTERS);
        return;
    }
    for (int i = 0; i < MIN(contact->address_count, HERALD_ADDRESSES_LIMIT); i++) {
        union socket_address address;
        attempt_start(attempts, &address.any,
                      address_to_socket(&contact->addresses[i], contact->ports[i], &address));
    }
}

/* Returns 0 or an errno. The challenge is short enough to come in one piece. */
static int answer_challenge(int caller, const struct herald_contact *contact)
{
    struct herald_challenge challenge;
    ssize_t bytes = recv(caller, &challenge, sizeof challenge, MSG_DONTWAIT);
    if (bytes != sizeof challenge)
        return bytes < 0 ? errno : ECONNRESET;
    if (challenge.proof != herald_proof(contact, challenge.nonce, true))
        return EKEYREJECTED;
    uint64_t proof = herald_proof(contact, challenge.nonce, false);
    return send(caller, &proof, sizeof proof, MSG_NOSIGNAL) < 0 ? errno : 0;
}

int herald_call(const struct herald_contact *contact)
{
    struct herald_attempts attempts = {.error = EHOSTUNREACH};
    attempts_start(&attempts, contact);
    int proven = -1;
    for (int64_t began = clock_now(); proven < 0 && attempts.count;) {
        poll(attempts.sockets, (nfds_t)attempts.count, 100);
        bool is_late = clock_now() - began > settings.link_timeout;
        for (int i = attempts.count - 1; i >= 0 && proven < 0; i--) {
            struct pollfd attempt = attempts.sockets[i];
            if (!attempt.revents && !is_late)
                continue;
            attempts.sockets[i] = attempts.sockets[--attempts.count];
            attempts.error = attempt.revents ? answer_challenge(attempt.fd, contact) : ETIMEDOUT;
            if (attempts.error)
                close(attempt.fd);
            else
                fcntl(proven = attempt.fd, F_SETFL, 0);
        }
    }
    while (attempts.count)
        close(attempts.sockets[--attempts.count].fd);
    errno = attempts.error;
    return proven;
}
