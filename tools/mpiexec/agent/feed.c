/* Gives ranks their standard input. The front sends one chunk at a time, and the next only when
 * every rank that reads input has taken it. */
#include "agent/host.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct feed {
    struct watcher pipe;
    size_t written; /* of the chunk */
};

static struct feed *feeds;
static int feed_count, feeds_wanted, unfinished;
static char chunk[CHUNK_BYTES];
static size_t chunk_bytes;
static bool has_chunk;
static int no_input = -1; /* /dev/null */

static void write_feed(struct watcher *pipe)
{
    struct feed *feed = CONTAINER_OF(pipe, struct feed, pipe);
    ssize_t bytes =
        chunk_bytes && pipe->descriptor >= 0
            ? write(pipe->descriptor, chunk + feed->written, chunk_bytes - feed->written)
            : 0;
    if (bytes > 0)
        feed->written += (size_t)bytes;
    else if (bytes == 0 || errno != EAGAIN)
        loop_close(pipe);
    loop_watch(pipe, feed->written < chunk_bytes);
    if (!pipe->watching && --unfinished == 0) {
        has_chunk = false;
        if (chunk_bytes)
            TELL_FRONT(MESSAGE_INPUT_TAKEN);
    }
}

/* A chunk may come before its readers have all been started. */
static void begin_chunk(void)
{
    if (!has_chunk || !feed_count || feed_count < feeds_wanted)
        return;
    unfinished = feed_count;
    for (int i = 0; i < feed_count; i++) {
        feeds[i].written = 0;
        write_feed(&feeds[i].pipe);
    }
}

int feed_open(int slot)
{
    int reader = host.orders.input_rank, ends[2];
    if (reader != INPUT_TO_ALL && reader != host.ranks[slot]) {
        if (no_input < 0)
            no_input = open("/dev/null", O_RDONLY | O_CLOEXEC);
        return no_input;
    }
    if (host.orders.input_is_direct)
        return STDIN_FILENO;
    if (!feeds) {
        feeds_wanted = reader == INPUT_TO_ALL ? host.size : 1;
        feeds = memory_zeroed((size_t)feeds_wanted, sizeof *feeds);
    }
    pipe_make(ends, 1);
    feeds[feed_count++].pipe = (struct watcher){ends[1], write_feed, .for_writing = true};
    begin_chunk();
    return ends[0];
}

void feed_close(int descriptor)
{
    if (descriptor != no_input && descriptor != STDIN_FILENO)
        close(descriptor);
}

bool feed_take(const char *data, size_t bytes)
{
    if (has_chunk)
        return false;
    has_chunk = true;
    chunk_bytes = bytes;
    if (bytes)
        memcpy(chunk, data, bytes);
    begin_chunk();
    return true;
}
