#include "control/loop.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

sigset_t ending_signals;

static int poller;
static int64_t wake_by = INT64_MAX;
static void (*signal_handler)(int number);
static sigset_t first_mask;
static struct rlimit first_limit;
static bool limit_raised;

static void read_signals(struct watcher *watcher)
{
    struct signalfd_siginfo signals[8];
    ssize_t bytes = read(watcher->descriptor, signals, sizeof signals);
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *signals; i++)
        signal_handler((int)signals[i].ssi_signo);
}

void loop_start(void (*on_signal)(int number))
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
    static const int others[] = {SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT};
    static struct watcher signals = {.ready = read_signals};
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction action;
        if (sigaction(ending[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&ending_signals, ending[i]);
    }
    sigset_t awaited = ending_signals;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sigaddset(&awaited, others[i]);
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the ranks' statuses would be lost */
    sigprocmask(SIG_BLOCK, &blocked, &first_mask);

    signal_handler = on_signal;
    poller = epoll_create1(EPOLL_CLOEXEC);
    signals.descriptor = signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK);
    if (poller < 0 || signals.descriptor < 0)
        fatal("cannot wait for events: %s (see ulimit -n)", strerror(errno));
    loop_watch(&signals, true);
}

void loop_watch(struct watcher *watcher, bool watching)
{
    if (watcher->watching == watching || watcher->descriptor < 0)
        return;
    watcher->watching = watching;
    struct epoll_event event = {watcher->for_writing ? EPOLLOUT : EPOLLIN, .data.ptr = watcher};
    if (epoll_ctl(poller, watching ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, watcher->descriptor, &event))
        fatal("cannot wait for descriptor %d: %s", watcher->descriptor, strerror(errno));
}

void loop_close(struct watcher *watcher)
{
    if (watcher->descriptor < 0)
        return;
    loop_watch(watcher, false);
    close(watcher->descriptor);
    watcher->descriptor = -1;
}

bool loop_reached(int64_t time)
{
    if (clock_now() >= time)
        return true;
    wake_by = MIN(wake_by, time);
    return false;
}

void loop_hurry(void)
{
    wake_by = 0;
}

void loop_wait(void)
{
    struct epoll_event events[64];
    int64_t left = MAX(wake_by - clock_now(), 0);
    int milliseconds = (int)MIN(left / MILLISECOND + (left > 0), INT_MAX);
    wake_by = INT64_MAX;
    int count = epoll_wait(poller, events, COUNT_OF(events), milliseconds);
    for (int i = 0; i < count; i++) {
        struct watcher *watcher = events[i].data.ptr;
        if (watcher->watching)
            watcher->ready(watcher);
    }
}

void pipe_make(int ends[2], int kept)
{
    if (pipe2(ends, O_CLOEXEC) != 0)
        fatal("cannot make a pipe: %s (see ulimit -n)", strerror(errno));
    if (kept >= 0)
        fcntl(ends[kept], F_SETFL, O_NONBLOCK);
}

uintmax_t descriptors_reserve(uintmax_t needed)
{
    if (!limit_raised)
        getrlimit(RLIMIT_NOFILE, &first_limit);
    rlim_t most = first_limit.rlim_max;
    if (!limit_raised && 2 * needed > first_limit.rlim_cur)
        limit_raised = setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0;
    return needed > most ? most : 0;
}

void child_prepare(const int streams[3])
{
    for (int stream = 0; stream < 3; stream++)
        if (streams[stream] != stream)
            dup2(streams[stream], stream);
    if (limit_raised)
        setrlimit(RLIMIT_NOFILE, &first_limit);
    sigprocmask(SIG_SETMASK, &first_mask, NULL);
}
