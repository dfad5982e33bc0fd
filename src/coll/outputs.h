/* WEIR_CHECK's watch on the receive buffer of a non-blocking or persistent collective.
 *
 * The collective itself writes there only between the ranks' agreement and its last step. Any
 * change before or after that, until the program learns that it is complete, is the program's. */
#pragma once

#include "coll/collective.h"
#include "coll/schedule.h"

struct receive_output {
    struct receive_output *next;
    struct data block;
    uint64_t contents;
};

/* Call it right after the agreement has been planned. It sets the recording's `outputs`. */
void receive_outputs_watch(struct schedule *schedule, const struct collective *call);

/* Takes the present contents as those to expect. */
void receive_outputs_note(struct receive_output *outputs);

/* `start` is the call that started the collective. */
void receive_outputs_check(const struct receive_output *outputs, const struct call *start);
