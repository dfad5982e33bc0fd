/* WEIR_CHECK's search for one-sided operations that conflict: the target's side.
 *
 * An origin sends notes of the bytes that each operation touches. The target keeps them until the
 * origin has completed a passive operation, or until the active epoch has ended. The origin waits
 * for its notes to arrive before it says that anything is complete. So two notes that are kept at
 * the same time are of operations that nothing has ordered. */
#pragma once

#include "rma/wire.h"

/* What an operation does to its bytes. */
enum { TOUCH_WRITES = 1, TOUCH_ATOMIC = 2, TOUCH_FETCHES = 4, TOUCH_KINDS = 8 };

enum { NOTE_RANGES = 256 };

/* The payload of ACTION_NOTE. It ends after its last range. */
struct access_note {
    uint64_t site;   /* means something only to the origin */
    uint64_t fences; /* that the origin has made */
    uint32_t touch;
    uint32_t transient; /* the operation is complete by the time that its call returns */
    struct region ranges[NOTE_RANGES];
};

_Static_assert(sizeof(struct chunk) + sizeof(struct chunk_run) + sizeof(struct access_note) <=
                   FRAME_LIMIT_LEAST,
               "a note is one chunk");

/* Tells an origin that an operation of its own was in a conflict. */
struct conflict_report {
    uint8_t kind;
    uint8_t other_touch;
    uint8_t unused[6];
    int32_t target_rank, other_rank;
    uint64_t site;
    uint64_t other_site; /* 0 unless the other operation is this origin's too */
    uint64_t offset;
};

/* False if the note is malformed. */
bool conflicts_take_note(struct target *origin, const struct access_note *note, size_t bytes);

/* The origin has completed its operations, or only those that fetch. */
void conflicts_retract(struct target *origin, bool only_fetches);

void conflicts_forget_all(struct window *window);
