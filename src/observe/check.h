/* WEIR_CHECK's findings about messages and errors, which need only one rank's events. */
#pragma once

#include "observe/check_buffer.h"
#include "observe/event.h"

/* At a match: `message` has the receive's data and the message's peer, tag and bytes. */
void check_signature(const struct event *message, uint64_t sent_signature);

void check_event(enum event_kind kind, const struct event *event);

/* Finds that the "send" or "receive" buffer of a collective no longer has these `contents`. */
void check_collective_buffer(const struct call *start, const char *side, const struct data *data,
                             uint64_t contents);

/* At MPI_Finalize: a message that nobody received; the sends and receives that never completed. */
void check_unreceived(const struct event *message);
void check_unfinished(void);

/* Prints an error of misuse. The program hears of it too, so the exit status is left alone. */
void check_error_returned(int class, const char *class_name);
