#include "mpiexec.h"

#include <fcntl.h>

struct running running;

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
    plan_make(argv + (argc > 0));
    if (plan.method == LAUNCH_DELEGATE || plan.host_count > 1 || !plan.hosts->is_local)
        delegate_job();
    sigset_t mask;
    supervise_prepare(&mask);
    return supervise_job(spawn_ranks(&mask));
}
