#include "engine/death.h"

#include "engine/engine.h"
#include "engine/sleep.h"
#include "transport/transports.h"

#include <stdlib.h>

struct deaths deaths;

static void deaths_settle(struct task *task)
{
    enum { LAST_POLLS = 64 }; /* enough to empty a ring, but a living sender may never stop */
    (void)task;
    struct table dead = deaths.noted;
    deaths.noted = (struct table){0};
    TABLE_EACH (entry, &dead)
        transports_note_death((int)entry->key);
    for (int polls = 0; polls < LAST_POLLS && engine_take_in();)
        polls++;
    TABLE_EACH (entry, &dead)
        endpoint_fail((int)entry->key);
    table_clear(&dead);
}

void death_note(int process)
{
    if (process_has_died(process))
        return;
    table_put(&deaths.noted, (uint64_t)process, &deaths);
    deaths.task.run = deaths_settle;
    task_post(&deaths.task);
    sleepers_wake();
    engine_summon_helper();
}
