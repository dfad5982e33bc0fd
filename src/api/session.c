/* Sessions and process sets. */
#include "comm/session.h"
#include "api/comm/arguments.h"
#include "api/ending.h"
#include "api/runtime.h"
#include "api_calls.h"
#include "boot/boot.h"

#include <stdlib.h>
#include <strings.h>

static const char *const process_sets[] = {PROCESS_SET_WORLD, PROCESS_SET_SELF};

/* The first is the default. */
static const char *const thread_levels[] = {"MPI_THREAD_MULTIPLE", "MPI_THREAD_SERIALIZED",
                                            "MPI_THREAD_FUNNELED", "MPI_THREAD_SINGLE"};

static int thread_level_argument(const struct info *info, size_t *level)
{
    const char *asked = info_get(info, "thread_level");
    for (*level = 0; *level < COUNT_OF(thread_levels); ++*level)
        if (!asked || info_is(info, "thread_level", thread_levels[*level]))
            return MPI_SUCCESS;
    return fail(MPI_ERR_ARG,
                "thread_level is \"%s\", but must name a level such as MPI_THREAD_MULTIPLE", asked);
}

int api_session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session)
{
    *session = MPI_SESSION_NULL;
    struct error_target target = {HANDLE_SESSION, HANDLE_VALUE(MPI_SESSION_NULL), NULL};
    TRY(errhandler_argument(errhandler, HANDLE_SESSION, &target.errhandler));
    struct info *given;
    size_t level;
    TRY(call_blame(&target, info_argument(info, &given)));
    TRY(call_blame(&target, thread_level_argument(given, &level)));
    runtime_acquire(level == 0, false);

    struct session *made = memory_allocate(sizeof *made);
    *made = (struct session){.target = target, .hints = info_new()};
    errhandler_retain(target.errhandler);
    info_set(made->hints, "thread_level", thread_levels[level]);
    info_set_memory_kinds(made->hints, NULL);
    made->target.handle = handle_new(HANDLE_SESSION, made);
    *session = HANDLE_AS(MPI_Session, made->target.handle);
    return MPI_SUCCESS;
}

int api_session_finalize(MPI_Session *session)
{
    struct session *ending;
    TRY(HANDLE_ARGUMENT(HANDLE_SESSION, *session, "session", &ending));
    handle_free(ending->target.handle);
    struct comm_ending comms = ending_begin_all(&ending->bsend);
    runtime_detach_buffers(&ending->bsend);
    ending_settle_alone(&comms);
    ending_finish(&comms);
    errhandler_release(ending->target.errhandler);
    info_free(ending->hints);
    free(ending);
    *session = MPI_SESSION_NULL;
    runtime_release();
    return MPI_SUCCESS;
}

int api_session_get_info(struct session *session, MPI_Info *info_used)
{
    *info_used = info_publish(info_copy(session->hints));
    return MPI_SUCCESS;
}

int api_session_get_num_psets(struct session *session, MPI_Info info, int *npset_names)
{
    (void)session;
    *npset_names = COUNT_OF(process_sets);
    return unused_info_argument(info);
}

int api_session_get_nth_pset(struct session *session, MPI_Info info, int n, int *pset_len,
                             char *pset_name)
{
    (void)session;
    TRY(unused_info_argument(info));
    TRY(index_argument(n, COUNT_OF(process_sets), MPI_ERR_ARG, "n"));
    return sized_text_return(process_sets[n], pset_name, pset_len);
}

static int process_set_argument(const struct session *session, const char *name,
                                struct group **group)
{
    TRY(pointer_argument(name, "pset_name"));
    bool is_world = strcasecmp(name, PROCESS_SET_WORLD) == 0;
    if (!is_world && strcasecmp(name, PROCESS_SET_SELF) != 0)
        return fail(MPI_ERR_ARG,
                    "pset_name is \"%s\", but must be " PROCESS_SET_WORLD " or " PROCESS_SET_SELF,
                    name);
    *group =
        group_of_range(is_world ? 0 : job.rank, is_world ? job.size : 1, session->target.handle);
    return MPI_SUCCESS;
}

int api_session_get_pset_info(struct session *session, const char *pset_name, MPI_Info *info)
{
    struct group *group;
    TRY(process_set_argument(session, pset_name, &group));
    struct info *made = info_new();
    info_set_integer(made, "mpi_size", group->size);
    group_release(group);
    *info = info_publish(made);
    return MPI_SUCCESS;
}

int api_group_from_session_pset(struct session *session, const char *pset_name, MPI_Group *newgroup)
{
    *newgroup = MPI_GROUP_NULL;
    struct group *group;
    TRY(process_set_argument(session, pset_name, &group));
    *newgroup = group_publish(group);
    group_release(group);
    return MPI_SUCCESS;
}
