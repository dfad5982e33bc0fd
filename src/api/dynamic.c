/* Spawning jobs, and connecting to them through ports, published names and sockets. */
#include "api/dynamic.h"

#include "api/call.h"
#include "api_calls.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "coll/coll.h"
#include "comm/connections.h"
#include "comm/fault/trouble.h"
#include "comm/other_deaths.h"
#include "dynamic/names.h"
#include "dynamic/port.h"
#include "dynamic/spawn.h"
#include "process/jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPAWN_LIMIT = 1 << 24 };

_Static_assert(PORT_NAME_BYTES <= MPI_MAX_PORT_NAME, "a port's name must fit the program's buffer");

static struct comm *parents;

void dynamic_start(void)
{
    parents = spawn_meet_parents();
    if (!parents)
        return;
    comm_publish(parents, comm_world->target.errhandler);
    snprintf(parents->name, sizeof parents->name, "MPI_COMM_PARENT");
}

void dynamic_note_freed(const struct comm *comm)
{
    if (comm == parents)
        parents = NULL;
}

void dynamic_collect(void)
{
    spawn_reap();
    connections_collect();
}

void dynamic_finish(void)
{
    names_withdraw();
    ports_close_all();
    other_jobs.closing = true;
    other_deaths_set_finished(true);
}

void dynamic_resume(void)
{
    other_jobs.closing = false;
    other_deaths_set_finished(false);
}

bool dynamic_has_peers(void)
{
    connections_collect();
    return other_jobs.count > 0 || spawn_reap();
}

int dynamic_await_children(void)
{
    return spawn_await_all();
}

int api_comm_get_parent(MPI_Comm *parent)
{
    *parent = parents ? HANDLE_AS(MPI_Comm, parents->target.handle) : MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int api_open_port(MPI_Info info, char *port_name)
{
    TRY(info_argument(info, &(struct info *){NULL}));
    return port_open(true, MPI_ERR_PORT, &(struct port *){NULL}, port_name);
}

int api_close_port(const char *port_name)
{
    struct port *port;
    TRY(pointer_argument(port_name, "port_name"));
    TRY(port_find(port_name, &port));
    port_close(port);
    return MPI_SUCCESS;
}

static int root_argument(int root, const struct comm *comm)
{
    if (comm->inter)
        return fail(MPI_ERR_COMM, "comm is an intercommunicator, but must be an intracommunicator");
    if (root < 0 || root >= comm->size)
        return fail(MPI_ERR_ROOT, "root is %d, but the communicator has ranks 0 to %d", root,
                    comm->size - 1);
    return MPI_SUCCESS;
}

/* The root has a stream, unless it has met `error`. */
static int meet(struct comm *comm, int root, struct port_stream *stream, int error, int class,
                MPI_Comm *handle)
{
    bool has_stream = comm->rank == root && error == MPI_SUCCESS;
    struct comm *inter;
    error = derive_introduce(comm, root, &stream->link, error, class, &inter);
    if (has_stream)
        close(stream->socket);
    if (error == MPI_SUCCESS)
        *handle = comm_publish(inter, comm->target.errhandler);
    return error;
}

/* The other ranks have left the call by then. */
static int give_up_on_trouble(void *comm)
{
    return comm_trouble(comm);
}

static int accept_at_root(const char *port_name, MPI_Info info, struct comm *comm,
                          struct port_stream *stream)
{
    struct port *port;
    TRY(pointer_argument(port_name, "port_name"));
    TRY(info_argument(info, &(struct info *){NULL}));
    TRY(port_find(port_name, &port));
    return port_admit(port, give_up_on_trouble, comm, stream);
}

int api_comm_accept(const char *port_name, MPI_Info info, int root, struct comm *comm,
                    MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    TRY(root_argument(root, comm));
    struct port_stream stream;
    int error = comm->rank == root ? accept_at_root(port_name, info, comm, &stream) : MPI_SUCCESS;
    return meet(comm, root, &stream, error, MPI_ERR_PORT, newcomm);
}

static int connect_at_root(const char *port_name, MPI_Info handle, struct comm *comm,
                           struct port_stream *stream)
{
    struct info *info;
    TRY(pointer_argument(port_name, "port_name"));
    TRY(info_argument(handle, &info));
    int64_t timeout = settings.connect_timeout;
    char text[64];
    snprintf(text, sizeof text, "%s", info_get(info, "timeout") ? info_get(info, "timeout") : "");
    const char *given = text_trim(text);
    if (*given && !quantity_parse(given, time_units, &timeout))
        return fail(MPI_ERR_INFO_VALUE,
                    "the info key 'timeout' is '%s', but must be a time such as 90 or 10min",
                    given);
    return port_call(port_name, timeout ? timeout : INT64_MAX, give_up_on_trouble, comm, stream);
}

int api_comm_connect(const char *port_name, MPI_Info info, int root, struct comm *comm,
                     MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    TRY(root_argument(root, comm));
    struct port_stream stream;
    int error = comm->rank == root ? connect_at_root(port_name, info, comm, &stream) : MPI_SUCCESS;
    return meet(comm, root, &stream, error, MPI_ERR_PORT, newcomm);
}

int api_comm_join(int fd, MPI_Comm *intercomm)
{
    *intercomm = MPI_COMM_NULL;
    struct port_stream stream;
    struct comm *inter;
    TRY(stream_join(fd, &stream));
    TRY(derive_introduce(comm_self, 0, &stream.link, MPI_SUCCESS, MPI_ERR_OTHER, &inter));
    *intercomm = comm_publish(inter, comm_self->target.errhandler);
    return MPI_SUCCESS;
}

/* The arguments of MPI_Comm_spawn_multiple that only the root has. */
struct spawn_arguments {
    int count;
    const char *const *commands;
    char **const *arguments;
    const int *ranks;
    const MPI_Info *infos;
};

static int programs_read(const struct spawn_arguments *given, struct spawned_program **programs)
{
    if (given->count < 1 || given->count > SPAWN_LIMIT)
        return fail(MPI_ERR_ARG, "count is %d, but must be from 1 to %d", given->count,
                    SPAWN_LIMIT);
    TRY(pointer_argument(given->commands, "array_of_commands"));
    TRY(pointer_argument(given->ranks, "array_of_maxprocs"));
    TRY(pointer_argument(given->infos, "array_of_info"));
    *programs = memory_zeroed((size_t)given->count, sizeof **programs);
    int64_t ranks = 0;
    for (int i = 0; i < given->count; i++) {
        struct info *info;
        TRY(pointer_argument(given->commands[i], "the command"));
        TRY(info_argument(given->infos[i], &info));
        if (given->ranks[i] < 0)
            return fail(MPI_ERR_ARG, "maxprocs is %d, but must not be negative", given->ranks[i]);
        (*programs)[i] = (struct spawned_program){given->commands[i],
                                                  given->arguments ? given->arguments[i] : NULL,
                                                  info, given->ranks[i], 0};
        ranks += given->ranks[i];
    }
    if (ranks < 1 || ranks > SPAWN_LIMIT)
        return fail(MPI_ERR_ARG, "maxprocs comes to %lld, but must be from 1 to %d",
                    (long long)ranks, SPAWN_LIMIT);
    return MPI_SUCCESS;
}

/* The ranks that were asked for and granted, by program. */
struct spawn_grants {
    int count;
    int (*ranks)[2];
};

/* Only the root knows them. `count` is 0 there if its arguments were faulty. If this fails, so does
 * the meeting that follows. */
static struct spawn_grants grants_share(const struct spawned_program *programs, int count, int root,
                                        struct comm *comm)
{
    if (coll_bcast_bytes(&count, sizeof count, root, comm) != MPI_SUCCESS)
        return (struct spawn_grants){0};
    int(*ranks)[2] = memory_zeroed((size_t)count + 1, sizeof *ranks);
    for (int i = 0; programs && i < count; i++) {
        ranks[i][0] = programs[i].asked;
        ranks[i][1] = programs[i].granted;
    }
    int error = coll_bcast_bytes(ranks, count * (int64_t)sizeof *ranks, root, comm);
    return (struct spawn_grants){error == MPI_SUCCESS ? count : 0, ranks};
}

static void error_codes_fill(struct spawn_grants grants, bool spawned, int *codes)
{
    for (int i = 0; i < grants.count && codes != MPI_ERRCODES_IGNORE; i++)
        for (int rank = 0; rank < grants.ranks[i][0]; rank++)
            *codes++ = spawned && rank < grants.ranks[i][1] ? MPI_SUCCESS : MPI_ERR_SPAWN;
}

static int spawn(const struct spawn_arguments *given, int root, struct comm *comm,
                 MPI_Comm *intercomm, int *codes)
{
    *intercomm = MPI_COMM_NULL;
    TRY(root_argument(root, comm));
    struct spawned_program *programs = NULL;
    struct port_stream stream;
    int error = comm->rank == root ? programs_read(given, &programs) : MPI_SUCCESS;
    pid_t mpiexec = 0;
    int count = programs && error == MPI_SUCCESS ? given->count : 0;
    if (count)
        error = comm_trouble(comm);
    if (count && error == MPI_SUCCESS)
        error = spawn_grant(programs, count);
    if (count && error == MPI_SUCCESS)
        error = spawn_start(programs, count, &stream, &mpiexec);
    struct spawn_grants grants = grants_share(programs, count, root, comm);
    error = meet(comm, root, &stream, error, MPI_ERR_SPAWN, intercomm);
    if (count && error == MPI_SUCCESS) {
        const struct comm *inter = handle_find(HANDLE_COMM, HANDLE_VALUE(*intercomm));
        spawn_note_job(mpiexec, process_id_of(group_process(inter->remote, 0)).job);
    }
    error_codes_fill(grants, error == MPI_SUCCESS, codes);
    free(grants.ranks);
    free(programs);
    return error;
}

int api_comm_spawn(const char *command, char **argv, int maxprocs, MPI_Info info, int root,
                   struct comm *comm, MPI_Comm *intercomm, int array_of_errcodes[])
{
    return spawn(&(struct spawn_arguments){1, &command, &argv, &maxprocs, &info}, root, comm,
                 intercomm, array_of_errcodes);
}

int api_comm_spawn_multiple(int count, char **array_of_commands, char ***array_of_argv,
                            const int array_of_maxprocs[], const MPI_Info array_of_info[], int root,
                            struct comm *comm, MPI_Comm *intercomm, int array_of_errcodes[])
{
    return spawn(&(struct spawn_arguments){count, (const char *const *)array_of_commands,
                                           array_of_argv, array_of_maxprocs, array_of_info},
                 root, comm, intercomm, array_of_errcodes);
}

static int name_arguments(const char *service_name, MPI_Info info, const char *port_name)
{
    TRY(pointer_argument(service_name, "service_name"));
    TRY(pointer_argument(port_name, "port_name"));
    return info_argument(info, &(struct info *){NULL});
}

int api_publish_name(const char *service_name, MPI_Info info, const char *port_name)
{
    TRY(name_arguments(service_name, info, port_name));
    return names_publish(service_name, port_name);
}

int api_unpublish_name(const char *service_name, MPI_Info info, const char *port_name)
{
    TRY(name_arguments(service_name, info, port_name));
    return names_unpublish(service_name, port_name);
}

int api_lookup_name(const char *service_name, MPI_Info info, char *port_name)
{
    TRY(name_arguments(service_name, info, port_name));
    return names_look_up(service_name, port_name, MPI_MAX_PORT_NAME);
}
