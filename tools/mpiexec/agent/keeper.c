/* The parent of an agent whose job goes on without a lost host. If the agent dies, the keeper
 * inherits all that it started, kills that, and says so by its own status. The front then need not
 * wait for the time in which a cut-off agent would have acted. */
#include "agent/agent.h"
#include "agent/host.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MILLISECONDS_TO_OBEY = 2000 };

/* Returns its wait status. An agent that outstays the front's hanging up is stopped or stuck. */
static int await_agent(pid_t agent)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    struct pollfd watched[] = {{signalfd(-1, &child, SFD_NONBLOCK), POLLIN, 0},
                               {STDIN_FILENO, POLLRDHUP, 0}};
    int how = 0;
    while (waitpid(agent, &how, WNOHANG) == 0) {
        bool has_hung_up = watched[1].revents;
        if (poll(watched, has_hung_up ? 1 : 2, has_hung_up ? MILLISECONDS_TO_OBEY : -1) == 0)
            kill(agent, SIGKILL);
        for (struct signalfd_siginfo each; read(watched[0].fd, &each, sizeof each) > 0;)
            continue;
    }
    return how;
}

int keeper_run(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t keeper = getpid(), agent = fork();
    if (agent < 0)
        fatal("cannot start the agent: %s (see ulimit -u)", strerror(errno));
    if (agent == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        return getppid() == keeper ? agent_serve() : 1;
    }
    int how = await_agent(agent);
    leftovers_kill();
    return how ? STATUS_HOST_CLEARED : 0;
}
