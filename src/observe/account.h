/* The report's figures: time by call path, use and peer, and messages by peer, size and protocol.
 * Memory follows the number of distinct sites and peers, not the length of the run. */
#pragma once

#include "observe/path.h"

#include <stdio.h>

void account_start(void);

/* Notes the time and the counters, so that the gathering of reports is no part of them. */
void account_stop(void);
void account_resume(void);

/* The same for the counters and the messages alone, to leave out those of MPI_Finalize. */
void account_stop_counting(void);

/* A call has ended; `matching` is the part of it that no other function here was told of. */
void account_call(struct call_path *path, int64_t matching);
void account_work(struct call_path *path, enum work work, int peer, int64_t ticks);
void account_wait(struct call_path *path, const struct blocker *blocker, int64_t ticks);
void account_message(const struct event *message);

/* Takes over a sentence on the networks that this rank uses. */
void account_network(char *text);

/* Writes the keys of this rank's element of the report's "ranks". docs/report-format.md describes
 * it. */
void account_write(FILE *out, const char *ending);
