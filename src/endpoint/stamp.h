/* Carrying the report's stamps (observe/blame.h) ahead of the frames and flags that they explain. A
 * stamp that finds no room is left out, and the next one covers its time too. */
#pragma once

#include "endpoint/endpoint.h"
#include "observe/event.h"

void stamps_start(void);

/* Sends one if it is due. Nothing may be half written to this endpoint. */
void stamp_send(struct endpoint *to, bool frame_follows);

/* For a process of this host, before a write to shared memory that it waits for. */
void stamp_send_to_waiter(int process);

static inline void stamp_before_frame(struct endpoint *to)
{
    if (unlikely(stamping))
        stamp_send(to, true);
}
