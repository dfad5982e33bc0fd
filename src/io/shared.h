/* The shared file pointer. Rank 0 keeps it, and the others ask for it in frames, which are answered
 * even while rank 0 computes. So it needs neither a second file nor the file system's locks. */
#pragma once

#include "io/file.h"

void shared_start(void);

/* Moves the pointer on by `etypes`, which is not negative, and tells where it was. It fails if rank
 * 0 has died, or has closed the file after another's death. */
int shared_advance(struct file *file, int64_t etypes, int64_t *before);

/* Collective: the same for all ranks in their order, after everything that they did before. */
int shared_advance_in_order(struct file *file, int64_t etypes, int64_t *before);
