/* Deadlock of the whole job, found by termination detection and never by a time-out.
 *
 * While the lowest rank that has not exited is blocked, it sends waves down a tree of the ranks. A
 * rank echoes a wave only when it and its subtree have been seen stuck, so a running job carries at
 * most one wave. Suppose that three waves in a row add up to the same activity and the same number
 * of ranks, and that during the second every rank has flushed its channels. Then no rank has done
 * anything since the first, and whatever was sent before has arrived. Nothing can change that.
 *
 * A death may end a wait. So it starts the count anew, and a rank echoes only if it knows of as
 * many deaths as the wave's leader did. */
#pragma once

void deadlock_start(void);

/* Call it now and then on a thread that is blocked. */
void deadlock_look(void);

/* A process has exited, so that nothing more will come from it. */
void deadlock_pass_over(int process);
