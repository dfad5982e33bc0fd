/* Making communicators and intercommunicators. */
#include "api/comm/arguments.h"
#include "api/runtime.h"
#include "api_calls.h"
#include "boot/boot.h"
#include "comm/hardware.h"
#include "comm/session.h"
#include "derive/derive.h"

/* Starts a duplication. The attributes and hints are those of this moment. */
static int duplicate_begin(struct comm *parent, MPI_Info info, MPI_Comm *newcomm,
                           struct request **request)
{
    *newcomm = MPI_COMM_NULL;
    struct info *given;
    TRY(info_argument(info, &given));
    struct comm *comm = derive_private_begin(parent, request);
    topology_attach(comm, parent->topology);
    if (given)
        comm_update_hints(comm, given);
    MPI_Comm handle = comm_publish(comm, parent->target.errhandler);
    int error = attributes_copy(comm_attributes(parent), comm_attributes(comm));
    if (error != MPI_SUCCESS) {
        p2p_free(*request);
        handle_free(comm->target.handle);
        comm_release(comm);
        return error;
    }
    *newcomm = handle;
    return MPI_SUCCESS;
}

int api_comm_dup_with_info(struct comm *comm, MPI_Info info, MPI_Comm *newcomm)
{
    struct request *request;
    TRY(duplicate_begin(comm, info, newcomm, &request));
    int error = p2p_conclude(request);
    if (error != MPI_SUCCESS)
        api_comm_free(newcomm);
    return error;
}

int api_comm_dup(struct comm *comm, MPI_Comm *newcomm)
{
    return api_comm_dup_with_info(comm, MPI_INFO_NULL, newcomm);
}

int api_comm_idup_with_info(struct comm *comm, MPI_Info info, MPI_Comm *newcomm,
                            MPI_Request *request)
{
    struct request *duplication;
    *request = MPI_REQUEST_NULL;
    TRY(duplicate_begin(comm, info, newcomm, &duplication));
    *request = request_publish(duplication);
    return MPI_SUCCESS;
}

int api_comm_idup(struct comm *comm, MPI_Comm *newcomm, MPI_Request *request)
{
    return api_comm_idup_with_info(comm, MPI_INFO_NULL, newcomm, request);
}

static int split_return(struct comm *parent, int64_t color, int key, MPI_Comm *newcomm)
{
    struct comm *child;
    TRY(derive_split(parent, color, key, &child));
    return child_return(child, parent, newcomm);
}

int api_comm_split(struct comm *comm, int color, int key, MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    if (color < 0 && color != MPI_UNDEFINED)
        return fail(MPI_ERR_ARG, "color is %d, but must be MPI_UNDEFINED or not negative", color);
    return split_return(comm, color == MPI_UNDEFINED ? -1 : color, key, newcomm);
}

#define RESOURCE_KEY "mpi_hw_resource_type"

/* Negative if the hint names nothing that this rank is confined to. */
static int64_t hardware_color(const struct info *info)
{
    if (!info_get(info, RESOURCE_KEY))
        return -1;
    if (info_is(info, RESOURCE_KEY, "mpi_shared_memory"))
        return hardware_host();
    struct hardware_level levels[HARDWARE_LEVELS];
    hardware_locate(levels);
    for (int i = 0; i < HARDWARE_LEVELS; i++)
        if (info_is(info, RESOURCE_KEY, levels[i].name) ||
            info_is(info, RESOURCE_KEY, hardware_short_name(&levels[i])))
            return levels[i].instance;
    return -1;
}

#ifdef ABI_OPENMPI
static int64_t named_hardware_color(const char *name)
{
    struct info *hint = info_new();
    info_set(hint, RESOURCE_KEY, name);
    int64_t color = hardware_color(hint);
    info_free(hint);
    return color;
}
#endif

static int64_t resource_color(const struct comm *comm, const struct info *info)
{
    if (comm->group->session && info_is(info, "mpi_pset_name", PROCESS_SET_WORLD))
        return (int64_t)(boot_job_id() & INT64_MAX);
    if (comm->group->session && info_is(info, "mpi_pset_name", PROCESS_SET_SELF))
        return comm->rank;
    return hardware_color(info);
}

static int split_unguided(struct comm *parent, int key, struct info *info, struct comm **child)
{
    const char *level;
    TRY(derive_next_hardware_level(parent, key, &level, child));
    if (!*child)
        return MPI_SUCCESS;
    comm_update_hints(*child, NULL);
    info_set((*child)->hints, RESOURCE_KEY, level);
    if (info)
        info_set(info, RESOURCE_KEY, level);
    return MPI_SUCCESS;
}

static int split_type_color(const struct comm *comm, int split_type, const struct info *given,
                            int64_t *color)
{
    if (split_type == MPI_UNDEFINED)
        *color = -1;
    else if (split_type == MPI_COMM_TYPE_SHARED)
        *color = hardware_host();
    else if (split_type == MPI_COMM_TYPE_HW_GUIDED)
        *color = hardware_color(given);
    else if (split_type == MPI_COMM_TYPE_RESOURCE_GUIDED)
        *color = resource_color(comm, given);
#ifdef ABI_OPENMPI
    else if (split_type == OMPI_COMM_TYPE_CU || split_type == OMPI_COMM_TYPE_CLUSTER)
        *color = 0;
    else if (abi_split_resource(split_type))
        *color = named_hardware_color(abi_split_resource(split_type));
#endif
    else
        return fail(MPI_ERR_ARG, "split_type is %d, but must be MPI_UNDEFINED or an MPI_COMM_TYPE_",
                    split_type);
    return MPI_SUCCESS;
}

int api_comm_split_type(struct comm *comm, int split_type, int key, MPI_Info info,
                        MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    struct info *given;
    TRY(info_argument(info, &given));
    struct comm *child;
    if (split_type == MPI_COMM_TYPE_HW_UNGUIDED) {
        TRY(split_unguided(comm, key, given, &child));
    } else {
        int64_t color = -1;
        TRY(split_type_color(comm, split_type, given, &color));
        TRY(derive_split(comm, color, key, &child));
    }
    if (child && given)
        comm_update_hints(child, given);
    return child_return(child, comm, newcomm);
}

static int subgroup_argument(const struct group *group, const struct comm *comm)
{
    int strangers = group->size - group_count_common(group, comm->group);
    if (strangers > 0)
        return fail(MPI_ERR_GROUP, "group has %d ranks that are not in the communicator's group",
                    strangers);
    return MPI_SUCCESS;
}

int api_comm_create(struct comm *comm, struct group *group, MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    TRY(subgroup_argument(group, comm));
    /* The ranks of an intracommunicator may name different groups, if those do not overlap. */
    int color = -1;
    if (group->rank >= 0)
        color = comm->inter ? 0 : group_rank_of(comm->group, group_process(group, 0));
    return split_return(comm, color, group->rank, newcomm);
}

int api_comm_create_group(struct comm *comm, struct group *group, int tag, MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    TRY(intracomm_argument(comm));
    TRY(tag_argument(tag, "tag"));
    TRY(subgroup_argument(group, comm));
    struct comm *child = NULL;
    if (group->rank >= 0)
        TRY(derive_from_group(comm, group, tag, &child));
    return child_return(child, comm, newcomm);
}

/* What the two calls that start from groups alone are given. */
struct origin {
    struct error_target target; /* of their errors */
    struct info *hints;
    int tag;
};

static int origin_arguments(const char *stringtag, MPI_Info info, MPI_Errhandler errhandler,
                            MPI_Comm *result, struct origin *origin)
{
    *origin = (struct origin){.target = {HANDLE_COMM, HANDLE_VALUE(MPI_COMM_NULL), NULL}};
    struct errhandler *handler;
    TRY(errhandler_argument(errhandler, HANDLE_COMM, &handler));
    origin->target.errhandler = handler;
    TRY(pointer_argument(result, "the place for the new communicator"));
    *result = MPI_COMM_NULL;
    TRY(pointer_argument(stringtag, "stringtag"));
    if (strlen(stringtag) > MPI_MAX_STRINGTAG_LEN)
        return fail(MPI_ERR_ARG, "stringtag has %zu characters, but may have at most %d",
                    strlen(stringtag), MPI_MAX_STRINGTAG_LEN);
    origin->tag = derive_tag_of(stringtag);
    return info_argument(info, &origin->hints);
}

static int origin_blame(const struct origin *origin, int error)
{
    return call_blame(origin->target.errhandler ? &origin->target : NULL, error);
}

static MPI_Comm origin_publish(const struct origin *origin, struct comm *comm)
{
    runtime_note_members(comm->size + (comm->inter ? comm->remote->size : 0));
    if (origin->hints)
        comm_update_hints(comm, origin->hints);
    return comm_publish(comm, origin->target.errhandler);
}

int api_comm_create_from_group(struct group *group, const char *stringtag, MPI_Info info,
                               MPI_Errhandler errhandler, MPI_Comm *newcomm)
{
    struct origin origin;
    TRY(origin_blame(&origin, origin_arguments(stringtag, info, errhandler, newcomm, &origin)));
    if (group->rank < 0)
        return MPI_SUCCESS;
    struct comm *comm;
    TRY(origin_blame(&origin, derive_from_group(comm_job, group, origin.tag, &comm)));
    *newcomm = origin_publish(&origin, comm);
    return MPI_SUCCESS;
}

static int leaders_arguments(const struct group *local, int local_leader,
                             const struct group *remote, int remote_leader)
{
    if (local->rank < 0)
        return fail(MPI_ERR_GROUP, "local_group must hold the calling rank");
    TRY(index_argument(local_leader, local->size, MPI_ERR_RANK, "local_leader"));
    if (local->rank == local_leader)
        TRY(index_argument(remote_leader, remote->size, MPI_ERR_RANK, "remote_leader"));
    return MPI_SUCCESS;
}

int api_intercomm_create_from_groups(struct group *local_group, int local_leader,
                                     struct group *remote_group, int remote_leader,
                                     const char *stringtag, MPI_Info info,
                                     MPI_Errhandler errhandler, MPI_Comm *newintercomm)
{
    struct origin origin;
    TRY(origin_blame(&origin,
                     origin_arguments(stringtag, info, errhandler, newintercomm, &origin)));
    if (local_group->size == 0 || (local_group->rank == local_leader && remote_group->size == 0))
        return MPI_SUCCESS;
    TRY(origin_blame(&origin,
                     leaders_arguments(local_group, local_leader, remote_group, remote_leader)));
    struct bridge bridge = {comm_job, 0, origin.tag};
    if (local_group->rank == local_leader)
        bridge.remote_leader = group_process(remote_group, remote_leader);
    struct comm *local, *inter;
    TRY(origin_blame(&origin, derive_from_group(comm_job, local_group, origin.tag, &local)));
    int error = derive_intercomm(local, local_leader, &bridge, &inter);
    comm_release(local);
    if (error == MPI_SUCCESS)
        *newintercomm = origin_publish(&origin, inter);
    return origin_blame(&origin, error);
}

static int bridge_arguments(MPI_Comm peer_comm, int remote_leader, struct bridge *bridge)
{
    TRY(HANDLE_ARGUMENT(HANDLE_COMM, peer_comm, "peer_comm", &bridge->comm));
    TRY(rank_argument(remote_leader, bridge->comm, "remote_leader"));
    bridge->remote_leader = group_process(bridge->comm->remote, remote_leader);
    return tag_argument(bridge->tag, "tag");
}

int api_intercomm_create(struct comm *local_comm, int local_leader, MPI_Comm peer_comm,
                         int remote_leader, int tag, MPI_Comm *newintercomm)
{
    *newintercomm = MPI_COMM_NULL;
    TRY(intracomm_argument(local_comm));
    TRY(rank_argument(local_leader, local_comm, "local_leader"));
    struct bridge bridge = {.tag = tag};
    bool sound = local_comm->rank != local_leader ||
                 bridge_arguments(peer_comm, remote_leader, &bridge) == MPI_SUCCESS;
    struct comm *inter;
    int error = derive_intercomm(local_comm, local_leader, sound ? &bridge : NULL, &inter);
    if (!sound) /* now that the others know, say what it was */
        return bridge_arguments(peer_comm, remote_leader, &bridge);
    return error != MPI_SUCCESS ? error : child_return(inter, local_comm, newintercomm);
}

int api_intercomm_merge(struct comm *intercomm, int high, MPI_Comm *newintracomm)
{
    *newintracomm = MPI_COMM_NULL;
    TRY(intercomm_argument(intercomm));
    struct comm *child;
    TRY(derive_merge(intercomm, high, &child));
    return child_return(child, intercomm, newintracomm);
}
