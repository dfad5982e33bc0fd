/* The kinds of diagnosis frames. They need no credit, do not count as the program's activity, and
 * are answered by whichever thread makes progress. So they get through when the program is
 * deadlocked or computing. */
#pragma once

#include "endpoint/frame.h"
#include "endpoint/outbox.h"

enum {
    FRAME_QUESTION = FRAME_STAMP + 1, /* gather.c */
    FRAME_ANSWER,
    FRAME_WAVE, /* deadlock.c */
    FRAME_FLUSH,
    FRAME_CYCLE, /* cycle.c */
    FRAME_SAVE,  /* abort.c */
};
