/* What observers call a communicator: its name, or else where the program made it. Call with the
 * engine's lock held. */
#pragma once

#include "base/table.h"

/* A communicator has this many contexts, whose ids follow its own. */
enum { LABEL_CONTEXTS = 4 };

struct comm_label {
    const char *name;    /* the communicator's own buffer, which may hold "" */
    const void *made_at; /* the return address of the call */
    int ordinal;         /* among those that the program was given there, from 1; or 0 */
};

extern struct table labels; /* by communicator */

/* The label must last until it is removed. */
void label_add(uint64_t communicator_id, struct comm_label *label);
void label_remove(uint64_t communicator_id);

/* The program is being given this communicator by the call that this thread is in. */
void label_note_site(struct comm_label *label);

/* The label of the communicator that owns a context, or NULL. */
const struct comm_label *label_find(uint64_t context);

/* Its name, or "". */
const char *label_name(uint64_t context);
