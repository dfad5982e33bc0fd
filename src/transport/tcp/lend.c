#include "transport/tcp/lend.h"

#include "transport/tcp/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PIPE_BYTES = 256 * 1024 };

/* One for the process. While it holds bytes of one channel, the others copy. */
static struct {
    int ends[2];
    enum { PIPE_UNTRIED, PIPE_OPEN, PIPE_UNUSABLE } state;
    const struct tcp_channel *user;
    size_t held; /* the start of what that channel will be asked to send next */
} conduit;

static void conduit_close(void)
{
    close(conduit.ends[0]);
    close(conduit.ends[1]);
    conduit.state = PIPE_UNUSABLE;
    conduit.held = 0;
}

/* A user who is past fs.pipe-user-pages-soft gets pipes of two pages that cannot grow. Copying is
 * far quicker than lending in such small steps. */
static void conduit_open(void)
{
    conduit.state = pipe2(conduit.ends, O_CLOEXEC) == 0 ? PIPE_OPEN : PIPE_UNUSABLE;
    if (conduit.state == PIPE_OPEN && fcntl(conduit.ends[1], F_SETPIPE_SZ, PIPE_BYTES) < 0)
        conduit_close();
}

void lend_forget(const struct tcp_channel *channel)
{
    if (!conduit.held || conduit.user != channel)
        return;
    conduit_close();
    conduit.state = PIPE_UNTRIED;
}

static bool conduit_fill(const struct tcp_channel *channel, const void *from, size_t bytes)
{
    if (conduit.held)
        return conduit.user == channel;
    if (conduit.state == PIPE_UNTRIED)
        conduit_open();
    if (conduit.state != PIPE_OPEN)
        return false;
    ssize_t taken =
        vmsplice(conduit.ends[1], &(struct iovec){(void *)from, bytes}, 1, SPLICE_F_NONBLOCK);
    conduit.user = channel;
    conduit.held = (size_t)MAX(taken, 0);
    return taken > 0;
}

/* splice() has no MSG_NOSIGNAL. Returns the bytes moved, or minus an errno. */
static ssize_t conduit_drain(int socket)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t moved = splice(conduit.ends[0], NULL, socket, NULL, conduit.held, SPLICE_F_NONBLOCK);
    if (moved < 0)
        moved = -errno;
    if (moved < (ssize_t)conduit.held && moved != -EAGAIN && !sigismember(&before, SIGPIPE))
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return moved;
}

/* Passes the buffered frames to the socket, to leave with what follows. False if some are left. */
static bool header_send(struct tcp_channel *channel)
{
    struct tcp_buffer *output = &channel->output;
    if (!output->end)
        return true;
    ssize_t sent = send(channel->socket.descriptor, output->bytes + output->start,
                        output->end - output->start, MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE);
    output->start += (size_t)MAX(sent, 0);
    if (output->start < output->end)
        return false;
    output_discard(channel);
    return true;
}

size_t output_lend(struct endpoint *peer, const void *from, size_t bytes)
{
    struct tcp_channel *channel = peer->channel;
    bool resuming = conduit.held && conduit.user == channel;
    if (!resuming && (channel->state != CHANNEL_OPEN || channel->broken || !header_send(channel)))
        return output_raw(peer, from, bytes);
    if (!conduit_fill(channel, from, bytes))
        return output_raw(peer, from, bytes);
    ssize_t moved =
        channel->state == CHANNEL_OPEN ? conduit_drain(channel->socket.descriptor) : -EPIPE;
    if (moved < 0 && moved != -EAGAIN && moved != -EINTR) { /* copying deals with the fault */
        conduit_close();
        return output_raw(peer, from, bytes);
    }
    size_t sent = (size_t)MAX(moved, 0);
    conduit.held -= sent;
    tcp.moved |= sent > 0;
    output_await_room(channel, conduit.held > 0);
    return sent;
}
