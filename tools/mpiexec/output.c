/* Relays the ranks' output by whole lines, on a thread of its own, so that a slow reader delays the
 * ranks but not their supervision.
 *
 * A line that stays unfinished, such as a prompt, is passed on as it is. Its stream then owns the
 * destination, and other streams' lines queue until it ends. Only on a terminal, or when a queue
 * reaches its limit, is the line ended for it. */
#include "mpiexec.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE (100 * MILLISECOND)
#define TERMINAL_PATIENCE SECOND
enum { READ_BYTES = 64 * 1024, QUEUE_LIMIT = 64 << 20, STACK_BYTES = 256 * 1024 };

struct stream {
    int rank, destination;
    struct stream **owner; /* of the destination; NULL at the start of a line */
    bool open;
    char *queue;
    size_t queued, room;
    int64_t queued_since;
};

static struct stream *streams;
static struct pollfd *pipes; /* one for each stream, and then the request to finish */
static int stream_count, open_count, finish_request;
static size_t total_queued;
static struct stream *owners[3];
static bool broken[3], lost;
static sem_t all_closed;
static pthread_t thread;

static void write_all(int destination, const char *data, size_t bytes)
{
    while (bytes && !broken[destination]) {
        ssize_t written = write(destination, data, bytes);
        if (written >= 0) {
            data += written;
            bytes -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = destination, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            broken[destination] = true;
            lost |= errno != EPIPE;
            if (errno != EPIPE)
                warn("cannot write the job's output: %s", strerror(errno));
        }
    }
}

static void end_line(struct stream **owner)
{
    if (*owner)
        write_all((*owner)->destination, "\n", 1);
    *owner = NULL;
}

static void write_tagged(const struct stream *stream, size_t bytes)
{
    static char batch[2 * READ_BYTES];
    size_t used = 0;
    bool starts_line = !*stream->owner;
    for (const char *at = stream->queue, *end = at + bytes; at < end;) {
        size_t piece = MIN((size_t)(end - at), READ_BYTES / 2);
        const char *newline = memchr(at, '\n', piece);
        piece = newline ? (size_t)(newline + 1 - at) : piece;
        if (starts_line)
            used += (size_t)snprintf(batch + used, sizeof batch - used, "[%d] ", stream->rank);
        memcpy(batch + used, at, piece);
        used += piece;
        at += piece;
        starts_line = newline != NULL;
        if (used >= READ_BYTES || at == end) {
            write_all(stream->destination, batch, used);
            used = 0;
        }
    }
}

static void emit(struct stream *stream, size_t bytes, int64_t now)
{
    if (*stream->owner != stream)
        end_line(stream->owner);
    if (plan.output.prefix)
        write_tagged(stream, bytes);
    else
        write_all(stream->destination, stream->queue, bytes);
    *stream->owner = stream->queue[bytes - 1] == '\n' ? NULL : stream;
    stream->queued -= bytes;
    total_queued -= bytes;
    memmove(stream->queue, stream->queue + bytes, stream->queued);
    stream->queued_since = now;
}

static bool must_wait_for_owner(const struct stream *stream, int64_t now)
{
    const struct stream *owner = *stream->owner;
    if (!owner || owner == stream || !owner->open || total_queued > QUEUE_LIMIT)
        return false;
    return now - stream->queued_since < TERMINAL_PATIENCE || !isatty(stream->destination);
}

/* Whole lines go first, so that one unfinished line after another cannot hold them up. */
static void emit_queues(void)
{
    int64_t now = clock_now();
    for (int pass = 0; pass < 3; pass++) {
        for (struct stream *each = streams; total_queued && each < streams + stream_count; each++) {
            if (!each->queued || (pass == 0 && *each->owner != each) ||
                must_wait_for_owner(each, now))
                continue;
            const char *newline = memrchr(each->queue, '\n', each->queued);
            if (newline)
                emit(each, (size_t)(newline + 1 - each->queue), now);
            bool overdue =
                !each->open || each->queued >= READ_BYTES || now - each->queued_since >= PATIENCE;
            if (each->queued && (*each->owner == each || (pass == 2 && overdue)))
                emit(each, each->queued, now);
        }
    }
}

static void close_stream(int index)
{
    close(pipes[index].fd);
    pipes[index].fd = -1;
    streams[index].open = false;
    open_count--;
}

static void read_stream(int index, size_t most)
{
    struct stream *stream = &streams[index];
    if (stream->room - stream->queued < most) {
        stream->room = 2 * stream->queued + most;
        stream->queue = memory_resize(stream->queue, stream->room);
    }
    ssize_t bytes = read(pipes[index].fd, stream->queue + stream->queued, most);
    if (bytes > 0) {
        if (!stream->queued)
            stream->queued_since = clock_now();
        stream->queued += (size_t)bytes;
        total_queued += (size_t)bytes;
    }
    /* With nowhere to write, the rank gets SIGPIPE, as it would without mpiexec. */
    if (bytes == 0 || broken[stream->destination])
        close_stream(index);
}

static void *relay(void *unused)
{
    bool finishing = false;
    while (open_count) {
        poll(pipes, (nfds_t)stream_count + 1, total_queued ? PATIENCE / MILLISECOND / 2 : -1);
        finishing = pipes[stream_count].revents;
        for (int i = 0; i < stream_count; i++) {
            int waiting = 0;
            if (streams[i].open && finishing && ioctl(pipes[i].fd, FIONREAD, &waiting) == 0 &&
                waiting)
                read_stream(i, (size_t)waiting);
            else if (!finishing && pipes[i].revents & POLLIN)
                read_stream(i, READ_BYTES);
            if (streams[i].open && (finishing || pipes[i].revents == POLLHUP))
                close_stream(i);
        }
        emit_queues();
    }
    sem_post(&all_closed);
    return unused;
}

static bool is_one_destination(void)
{
    struct stat output, error;
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

static struct stream **owner_of(int destination)
{
    static int shared = -1;
    if (shared < 0)
        shared = is_one_destination();
    return &owners[shared ? STDOUT_FILENO : destination];
}

void output_add(int rank, int pipe, int destination)
{
    if (!streams) {
        streams = memory_allocate(2 * (size_t)plan.ranks * sizeof *streams);
        pipes = memory_allocate((2 * (size_t)plan.ranks + 1) * sizeof *pipes);
    }
    streams[stream_count] = (struct stream){rank, destination, owner_of(destination), .open = true};
    pipes[stream_count++] = (struct pollfd){.fd = pipe, .events = POLLIN};
    open_count++;
}

void output_start(void)
{
    if (!stream_count)
        return;
    sem_init(&all_closed, 0, 0);
    finish_request = eventfd(0, EFD_CLOEXEC);
    pipes[stream_count] = (struct pollfd){.fd = finish_request, .events = POLLIN};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = finish_request < 0 ? errno : pthread_create(&thread, &attributes, relay, NULL);
    if (error)
        fatal("cannot relay the job's output: %s (see ulimit -u and ulimit -n)", strerror(error));
    pthread_attr_destroy(&attributes);
}

void output_await(int64_t timeout)
{
    struct timespec deadline = clock_span(clock_now() + timeout);
    if (stream_count)
        sem_clockwait(&all_closed, CLOCK_MONOTONIC, &deadline);
}

bool output_finish(void)
{
    if (stream_count) {
        eventfd_write(finish_request, 1);
        pthread_join(thread, NULL);
    }
    return !lost;
}

void output_end_line(void)
{
    end_line(owner_of(STDERR_FILENO));
}
