#include "comm/session.h"

#include "comm/info.h"

bool world_threads_multiple;

bool session_threads_multiple(uint32_t handle)
{
    if (!handle)
        return world_threads_multiple;
    const struct session *session = handle_find(HANDLE_SESSION, handle);
    return session && info_is(session->hints, "thread_level", "MPI_THREAD_MULTIPLE");
}
