/* Giving every rank's trace the clock of rank 0. */
#pragma once

/* Collective over the job. Each host measures against one other, in a tree of the hosts, and the
 * ranks of a host share its result. Those below a dead rank keep the offset that they had. */
void clocks_align(void);
