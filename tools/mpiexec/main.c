/* mpiexec has two halves. The front plans the job, relays its input and output, and decides how it
 * ends. An agent runs the ranks of one host. They talk only in the messages of control/message.h:
 * by a function call when the whole job is on this host, and otherwise over the standard input and
 * output of the command that started the agent. */
#include "agent/agent.h"
#include "delegate.h"
#include "front/front.h"

#include <fcntl.h>
#include <string.h>

/* If one were closed, a pipe or a memfd would get its number. */
static void open_standard_streams(void)
{
    for (int stream = 0; stream <= 2; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int main(int argc, char **argv)
{
    open_standard_streams();
    if (argc == 2 && strcmp(argv[1], "--agent") == 0)
        return agent_serve();
    if (argc == 3 && strcmp(argv[1], "--agent") == 0 && strcmp(argv[2], "--kept") == 0)
        return keeper_run();
    plan_make(argv + (argc > 0));
    if (plan.method == LAUNCH_DELEGATE)
        delegate_job();
    return front_run();
}
