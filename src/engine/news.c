#include "engine/news.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "boot/deaths.h"
#include "engine/death.h"
#include "engine/helper.h"
#include "engine/lock.h"

#include <string.h>

static int known; /* the thread's own, once it runs */

static void note_deaths(void)
{
    while (known < boot_death_count())
        death_note(boot_nth_death(known++));
}

static void *listen_for_deaths(void *unused)
{
    helper_take_role();
    for (;;) {
        while (known == boot_death_count())
            boot_await_death(known);
        engine_lock();
        note_deaths();
        engine_unlock();
    }
    return unused;
}

void news_start(void)
{
    if (!settings.fault_tolerance || job.size == 1)
        return;
    note_deaths();
    int error = thread_start(NULL, "weir-news", listen_for_deaths, NULL);
    if (error)
        fatal("cannot start a thread: %s (see ulimit -u and ulimit -v)", strerror(error));
}
