/* The send buffers of a non-blocking or persistent collective.
 *
 * MPI forbids changing them before the collective completes, but other libraries have read small
 * ones by the time it has started, and programs such as DOLFINx count on that. So each start copies
 * the small blocks, and the schedule reads the copies. WEIR_CHECK reports a block that changed. */
#pragma once

#include "coll/collective.h"
#include "coll/schedule.h"

struct send_input {
    struct send_input *next;
    struct data given;
    struct data copy;  /* of no bytes if the block is too large to copy */
    uint64_t contents; /* hashed at the start, under WEIR_CHECK */
};

/* Makes `call` name the copies, and returns the list of blocks, which is in scratch memory. */
struct send_input *inputs_open(struct schedule *schedule, struct collective *call);

void inputs_read(struct send_input *inputs);

/* `start` is the call that started the collective. */
void inputs_check(const struct send_input *inputs, const struct call *start);
