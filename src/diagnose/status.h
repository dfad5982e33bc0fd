/* The watching thread, which the first living rank of each host has. It sleeps on an abstract Unix
 * socket to answer `weir status`, and in the lowest living rank it also keeps the time for
 * WEIR_HANG_WARNING.
 *
 * To a caller who is the job's user or root it writes a survey of the whole job, as text, and hangs
 * up. It reads nothing. */
#pragma once

/* Followed by the job's id in 16 hexadecimal digits, a dash, and the process id. */
#define STATUS_SOCKET_PREFIX "weir-status-1-"

void status_start(void);
void status_stop(void);

/* A rank has died, and this one may now be its host's first. */
void status_take_over(void);
