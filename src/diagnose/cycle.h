/* Deadlock among some ranks, while the others run on.
 *
 * A rank that has long been stuck on one particular peer sends that peer a token, which follows the
 * waits for as long as each rank is stuck in the same way. If it comes back, it goes round again in
 * both directions, which flushes the channels between neighbours, and each member checks that it is
 * still in the same wait. The lowest member of each job then reports, and the job is left running.
 *
 * Waves stay within a job, so this is also how a deadlock across connected jobs is found. A job
 * that is part of such a cycle is ended if all its ranks are blocked. */
#pragma once

void cycle_start(void);

/* Call it now and then on a thread that is blocked. */
void cycle_look(void);
