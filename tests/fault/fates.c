#include "fates.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int fated_ranks;
static const char *own_fate;

void fates_read(char **words)
{
    /* MPI may not have started yet. */
    const char *own = getenv("WEIR_RANK");
    for (char *rest; *words; words++) {
        long rank = strtol(*words, &rest, 10);
        fated_ranks |= 1 << rank;
        if (own && rank == strtol(own, NULL, 10))
            own_fate = rest + 1;
    }
}

void fate_reach(const char *moment)
{
    if (!own_fate || strncmp(own_fate, moment, strlen(moment)) != 0)
        return;
    die_after(strtol(own_fate + strlen(moment) + 1, NULL, 10));
    own_fate = NULL;
}

void die_after(long microseconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {
        .it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &delay, NULL))
        abort();
}
