/* Completing what is pending when a communicator, a session or MPI ends. The program may have freed
 * requests that still use its buffers, so the steps are:
 *
 * 1. Seal the context. Peers' sends that nothing here matches are then discarded, and do not wait.
 * 2. Wait for our own sends, each of which is received or discarded in the same way.
 * 3. Make sure that all messages have come: by flushing before a barrier, or else by asking.
 * 4. Wait for the receives that have matched, and cancel the others. */
#pragma once

#include "p2p/p2p.h"

void ending_start(void);

void context_await_sends(struct context *context);

/* Waits until each chosen process has all the messages that were sent to it. */
void p2p_flush(bool (*chosen)(int process, void *argument), void *argument);

/* Waits until no receive is posted that names this process or any, or until the process has sealed
 * the context too and all that it sent has come. */
void context_await_sender(struct context *context, int process);

/* The process that a posted receive names, or ANY, for each of them. */
int *context_list_senders(const struct context *context, size_t *count);

void context_end_receives(struct context *context);

/* Answers those who wait for this context's end, if it has come. */
void flushes_answer(uint64_t context);

/* The unanswered questions, by context. */
extern struct table flushes_waiting;
