#include "front/writer.h"

#include "base/thread.h"
#include "front/front.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BACKLOG_LIMIT = 2 << 20 };

/* The mutex guards the three variables after it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list queue;
static size_t backlog;
static bool finishing;

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static struct watcher wake_loop;
static bool lost;

static struct {
    struct output_target *target;
    size_t bytes;
    char data[2 * CHUNK_BYTES];
} batch;

/* Returns 0 or an errno. */
static int write_all(int descriptor, const char *data, size_t bytes)
{
    while (bytes) {
        ssize_t written = write(descriptor, data, bytes);
        if (written >= 0) {
            data += written;
            bytes -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static void flush_batch(void)
{
    struct output_target *target = batch.target;
    size_t bytes = batch.bytes;
    batch.bytes = 0;
    if (!bytes || target->broken)
        return;
    bool reopens = target->descriptor < 0;
    int file = reopens ? open(target->path, O_WRONLY | O_APPEND | O_CLOEXEC) : target->descriptor;
    int error = file < 0 ? errno : write_all(file, batch.data, bytes);
    if (reopens && file >= 0 && close(file) != 0)
        error = errno;
    if (!error)
        return;
    target->broken = true;
    lost |= error != EPIPE;
    if (error != EPIPE)
        warn("cannot write the job's output%s%s: %s", target->path ? " to " : "",
             target->path ? target->path : "", strerror(error));
    eventfd_write(wake_loop.descriptor, 1);
}

static void add_to_batch(const char *data, size_t bytes)
{
    for (size_t part; bytes; data += part, bytes -= part) {
        if (bytes > sizeof batch.data - batch.bytes)
            flush_batch();
        part = MIN(bytes, sizeof batch.data);
        memcpy(batch.data + batch.bytes, data, part);
        batch.bytes += part;
    }
}

static void write_with_prefix(const struct output_piece *piece)
{
    char stamp[48] = "";
    struct tm time;
    if (plan.output.timestamps && localtime_r(&piece->arrived.tv_sec, &time)) {
        size_t used = strftime(stamp, sizeof stamp, "%T", &time);
        snprintf(stamp + used, sizeof stamp - used, ".%03d ",
                 (int)(piece->arrived.tv_nsec / MILLISECOND));
    }
    char *prefix = plan_expand(plan.output.prefix ? plan.output.prefix : "", piece->rank);
    for (const char *at = piece->data, *end = at + piece->bytes; at < end;) {
        if (at > piece->data || piece->begins_line) {
            add_to_batch(stamp, strlen(stamp));
            add_to_batch(prefix, strlen(prefix));
        }
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t bytes = (size_t)((newline ? newline + 1 : end) - at);
        add_to_batch(at, bytes);
        at += bytes;
    }
    free(prefix);
}

static void write_piece(const struct output_piece *piece)
{
    if (batch.target != piece->target)
        flush_batch();
    batch.target = piece->target;
    if (piece->rank != NO_RANK && (plan.output.prefix || plan.output.timestamps))
        write_with_prefix(piece);
    else
        add_to_batch(piece->data, piece->bytes);
}

static void *write_queue(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (!list_empty(&queue) || !finishing) {
        if (list_empty(&queue)) {
            pthread_cond_wait(&changed, &mutex);
            continue;
        }
        struct list taken = queue;
        queue = (struct list){0};
        pthread_mutex_unlock(&mutex);
        size_t cost = 0;
        LIST_EACH_SAFE (link, &taken) {
            struct output_piece *piece = CONTAINER_OF(link, struct output_piece, link);
            write_piece(piece);
            cost += piece_cost(piece);
            free(piece);
        }
        flush_batch();
        pthread_mutex_lock(&mutex);
        if (backlog >= BACKLOG_LIMIT)
            eventfd_write(wake_loop.descriptor, 1);
        backlog -= cost;
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void on_wake(struct watcher *watcher)
{
    eventfd_read(watcher->descriptor, &(eventfd_t){0});
}

void writer_add(struct list *pieces, size_t cost)
{
    if (!wake_loop.watching) {
        wake_loop = (struct watcher){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .ready = on_wake};
        int error = wake_loop.descriptor < 0
                        ? errno
                        : thread_start(&thread, "weir-output", write_queue, NULL);
        if (error)
            fatal("cannot relay the job's output: %s (see ulimit -u, ulimit -v and ulimit -n)",
                  strerror(error));
        loop_watch(&wake_loop, true);
    }
    pthread_mutex_lock(&mutex);
    list_splice(&queue, pieces);
    backlog += cost;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
}

bool writer_has_room(void)
{
    pthread_mutex_lock(&mutex);
    bool has_room = backlog < BACKLOG_LIMIT;
    pthread_mutex_unlock(&mutex);
    return has_room;
}

bool writer_finish(void)
{
    if (wake_loop.watching) {
        pthread_mutex_lock(&mutex);
        finishing = true;
        pthread_mutex_unlock(&mutex);
        pthread_cond_signal(&changed);
        pthread_join(thread, NULL);
    }
    return !lost;
}
