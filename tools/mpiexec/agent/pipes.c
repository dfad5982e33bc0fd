/* Reads the ranks' output and sends it to the front as it comes, within the credit that the front
 * has given. So a slow reader delays the ranks, but never the messages that control them. */
#include "agent/host.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static int *descriptors; /* two for each slot; 0 if closed */
static int open_count;
static int64_t credit;
static bool unwanted[3]; /* by stream */

/* The pipes have a poller of their own, so that the loop can stop watching all of them at once. */
static struct watcher all_pipes;

static void close_pipe(int index)
{
    epoll_ctl(all_pipes.descriptor, EPOLL_CTL_DEL, descriptors[index], NULL);
    close(descriptors[index]);
    descriptors[index] = 0;
    open_count--;
    TELL_FRONT(MESSAGE_OUTPUT, host.ranks[index / 2], STDOUT_FILENO + index % 2);
}

static void read_pipe(int index)
{
    static char data[CHUNK_BYTES];
    ssize_t bytes = read(descriptors[index], data, (size_t)MIN(credit, CHUNK_BYTES));
    if (bytes > 0) {
        credit -= bytes + OUTPUT_OVERHEAD;
        TELL_FRONT(MESSAGE_OUTPUT, host.ranks[index / 2], STDOUT_FILENO + index % 2, data,
                   (size_t)bytes);
        loop_watch(&all_pipes, credit > 0);
    } else {
        close_pipe(index);
    }
}

/* The kernel hands out ready pipes in turn, so taking no more than the credit serves is fair. */
static void read_ready_pipes(struct watcher *watcher)
{
    struct epoll_event events[16];
    int64_t most = MIN(1 + credit / (CHUNK_BYTES + OUTPUT_OVERHEAD), (int64_t)COUNT_OF(events));
    int count = epoll_wait(watcher->descriptor, events, (int)most, 0);
    for (int i = 0; i < count && credit > 0; i++) {
        if (events[i].events & EPOLLIN)
            read_pipe((int)events[i].data.u32);
        else
            close_pipe((int)events[i].data.u32);
    }
}

void pipes_start(void)
{
    descriptors = memory_zeroed(2 * (size_t)host.size, sizeof *descriptors);
    all_pipes = (struct watcher){epoll_create1(EPOLL_CLOEXEC), .ready = read_ready_pipes};
}

void pipes_add(int slot, int stream, int descriptor)
{
    int index = 2 * slot + stream - STDOUT_FILENO;
    struct epoll_event event = {EPOLLIN, .data.u32 = (uint32_t)index};
    if (epoll_ctl(all_pipes.descriptor, EPOLL_CTL_ADD, descriptor, &event) != 0)
        fatal("cannot relay the job's output: %s (see ulimit -n)", strerror(errno));
    descriptors[index] = descriptor;
    open_count++;
    if (unwanted[stream])
        close_pipe(index);
}

void pipes_take_credit(int64_t bytes)
{
    credit += MIN(MAX(bytes, 0), INT32_MAX);
    loop_watch(&all_pipes, credit > 0);
}

/* With nowhere to write, a rank gets SIGPIPE, as it would without mpiexec. */
void pipes_close_stream(int stream)
{
    if (stream != STDOUT_FILENO && stream != STDERR_FILENO)
        return;
    unwanted[stream] = true;
    for (int index = stream - STDOUT_FILENO; index < 2 * host.started; index += 2)
        if (descriptors[index])
            close_pipe(index);
}

bool pipes_are_open(void)
{
    return open_count > 0;
}

bool pipes_are_held_up(void)
{
    return open_count > 0 && credit <= 0;
}

bool pipes_drain(void)
{
    for (int index = 0; index < 2 * host.started && credit > 0; index++) {
        if (descriptors[index]) /* a writer that we could not kill may still hold it */
            fcntl(descriptors[index], F_SETFL, O_NONBLOCK);
        while (descriptors[index] && credit > 0)
            read_pipe(index);
    }
    return open_count == 0;
}
