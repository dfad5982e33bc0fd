/* Relays standard input. A rank of this host reads it directly, unless it is a terminal: the ranks
 * are not the terminal's foreground group.
 *
 * A thread copies the input to a pipe, because the loop can wait for neither a file nor a terminal
 * that another job has. */
#include "base/table.h"
#include "base/thread.h"
#include "front/front.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static struct watcher from_thread;
static int to_loop;
static struct table awaited_hosts;

bool input_is_direct(void)
{
    return agents_are_in_process() && plan.input_rank >= 0 && !isatty(STDIN_FILENO);
}

static void *copy_input(void *unused)
{
    static char data[CHUNK_BYTES];
    for (;;) {
        ssize_t bytes = read(STDIN_FILENO, data, sizeof data);
        /* With SIGTTIN blocked, a job in the background gets EIO instead of being stopped. */
        if (bytes < 0 && ((errno == EIO && isatty(STDIN_FILENO)) || errno == EAGAIN))
            nanosleep(&(struct timespec){.tv_nsec = 50 * MILLISECOND}, NULL);
        else if (bytes <= 0)
            break;
        for (ssize_t done = 0, more; done < bytes; done += MAX(more, 0))
            more = write(to_loop, data + done, (size_t)(bytes - done));
    }
    close(to_loop);
    return unused;
}

static void send_input(struct watcher *watcher)
{
    static char data[CHUNK_BYTES];
    ssize_t bytes = read(watcher->descriptor, data, sizeof data);
    if (bytes < 0)
        return;
    bool to_all = plan.input_rank == INPUT_TO_ALL;
    int first = to_all ? 0 : plan.placement[plan.input_rank].host;
    int end = to_all ? plan.host_count : first + 1;
    loop_watch(watcher, false);
    for (int host = first; host < end; host++)
        if (!agents_is_lost(host))
            table_put(&awaited_hosts, (uint64_t)host, watcher);
    for (int host = first; host < end; host++)
        agents_tell(host,
                    &(struct control_message){MESSAGE_INPUT, .data = data, .bytes = (size_t)bytes});
}

void input_taken(int host)
{
    if (table_remove(&awaited_hosts, (uint64_t)host) && !awaited_hosts.count)
        loop_watch(&from_thread, true);
}

void input_start(void)
{
    if (plan.input_rank == INPUT_TO_NONE || input_is_direct())
        return;
    int ends[2];
    pipe_make(ends, 0);
    to_loop = ends[1];
    from_thread = (struct watcher){ends[0], .ready = send_input};
    loop_watch(&from_thread, true);
    int error = thread_start(NULL, "weir-input", copy_input, NULL);
    if (error)
        fatal("cannot relay standard input: %s (see ulimit -u and ulimit -v)", strerror(error));
}
