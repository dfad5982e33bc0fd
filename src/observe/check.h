/* WEIR_CHECK's findings that need only one rank's events. Each is printed once for its call site,
 * and the program goes on; a rank that found an error exits with a status that is not zero. */
#pragma once

#include "observe/event.h"

/* At a match: `message` has the receive's data and the message's peer, tag and bytes. */
void check_signature(const struct event *message, uint64_t sent_signature);

void check_event(enum event_kind kind, const struct event *event);

/* A hash of a send buffer, and the finding if that of a collective no longer has it. */
uint64_t check_contents(const struct data *data);
void check_collective_input(const struct call *start, const struct data *data, uint64_t contents);

/* At MPI_Finalize: a message that nobody received; the sends and receives that never completed. */
void check_unreceived(const struct event *message);
void check_unfinished(void);
