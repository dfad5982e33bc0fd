/* Under fault tolerance, brings the deaths in other jobs to death_note(). For each job that this
 * process knows, a thread listens to that job's herald.
 *
 * Invariant: a job is listened to before any communicator here holds a rank of it. So a herald that
 * is gone without a word has taken its ranks with it. Call these with the engine's lock held. */
#pragma once

#include "boot/herald_contact.h"
#include "process/group.h"

/* How other jobs can hear of this one's deaths. It stays zero without fault tolerance. */
void other_deaths_offer(struct herald_contact *contact);

/* Begins to listen to the jobs of a group that has just been introduced, or fails with `class`.
 * It may give up the lock. */
int other_deaths_follow(const struct group *group, int class);

/* A process without mpiexec tells other jobs itself whether it may now exit. */
void other_deaths_set_finished(bool finished);

/* The names of the hosts that other jobs have lost, by their order from 0; then NULL. */
const char *other_deaths_lost_host(int index);
