/* Relays the ranks' output by whole lines.
 *
 * A line that stays unfinished, such as a prompt, is passed on as it is. Its stream then owns the
 * destination, and other streams' lines are held until it ends. Only on a terminal, or when too
 * much is held, is the line ended for it.
 *
 * Invariant: what is held, what waits for the writer and what the agents may still send come to
 * less than 56 MiB, or a few KiB for each host where there are thousands. */
#pragma once

#include "control/message.h"

void output_start(void);
void output_admit(int host); /* gives its agent its first credit */
bool output_take(int host, const struct control_message *message);
void output_advance(void);

/* A line of our own for standard error. "weir: " is put before it. */
void output_notice(const char *text, size_t bytes);

/* No more will come from the ranks, so no line has to wait. */
void output_release_all(void);

/* Waits until all is written. False if anything was lost. */
bool output_finish(void);
