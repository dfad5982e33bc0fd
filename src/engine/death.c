#include "engine/death.h"

#include "engine/engine.h"
#include "engine/sleep.h"
#include "transport/transports.h"

#include <stdlib.h>

static struct table noted; /* and not yet acted on */

static void deaths_settle(struct task *task)
{
    enum { LAST_POLLS = 64 }; /* enough to empty a ring, but a living sender may never stop */
    (void)task;
    struct table dead = noted;
    noted = (struct table){0};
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
    static struct task task = {.run = deaths_settle};
    if (process_has_died(process))
        return;
    table_put(&noted, (uint64_t)process, &noted);
    task_post(&task);
    sleepers_wake();
    engine_summon_helper();
}
