/* What sessions share with the world model. */
#pragma once

#include <stdbool.h>

struct bsend_buffer;

/* MPI is active from the first acquire until as many releases.
 *
 * MPI_Session_init is local, so it may not wait. A thread then meets the other ranks, and MPI
 * becomes active in the first call that needs more than sessions and groups. */
void runtime_acquire(bool threads_multiple, bool may_wait);
void runtime_release(void);

/* For a call that finds MPI inactive: whether a session is open, and the call may go on. */
bool runtime_finish_starting(const char *call);

/* A communicator of `count` ranks was made. Once one has held the whole job, every rank is known
 * to use MPI, and they end together. */
void runtime_note_members(int count);

/* Drains the send buffers of a session and of its communicators; NULL means the world model. */
void runtime_detach_buffers(struct bsend_buffer **session_bsend);
