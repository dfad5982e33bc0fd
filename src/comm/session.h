/* Sessions. Groups and communicators name theirs by handle, so they may outlive it. */
#pragma once

#include "comm/errhandler.h"

struct bsend_buffer;
struct info;

#define PROCESS_SET_WORLD "mpi://WORLD"
#define PROCESS_SET_SELF "mpi://SELF"

struct session {
    struct error_target target;
    struct bsend_buffer *bsend; /* of MPI_Session_attach_buffer, or NULL */
    struct info *hints;
};

/* Whether MPI_Init_thread granted MPI_THREAD_MULTIPLE. */
extern bool world_threads_multiple;

/* The same for the session with this handle, or with 0 for the world model. */
bool session_threads_multiple(uint32_t handle);
