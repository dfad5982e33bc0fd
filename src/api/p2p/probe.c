/* Probes, matched probes and their receives. */
#include "p2p/match/probe.h"
#include "api/p2p/message.h"
#include "api_calls.h"
#include "p2p/receive.h"

#include <stdlib.h>

/* What an MPI_Message names. */
struct claim {
    struct arrival *arrival;
    struct comm *comm;
};

static void status_of_message(MPI_Status *status, int source, int tag, int64_t bytes)
{
    status_from_request(
        status,
        &(struct request){.has_envelope = true, .source = source, .tag = tag, .bytes = bytes});
}

/* Blocks if there is no `flag`. */
static int probe(int source, int tag, struct comm *comm, int *flag, MPI_Status *status)
{
    struct message_arguments pattern;
    struct sighting seen = {.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
    TRY(pattern_arguments(source, tag, comm, &pattern));
    comm_retain(comm); /* another thread may free it meanwhile */
    int error = MPI_SUCCESS;
    if (flag && !(*flag = pattern.nobody || p2p_iprobe(&pattern.route, &seen)))
        error = probe_error(&pattern.route);
    else if (!flag && !pattern.nobody)
        error = p2p_probe(&pattern.route, &seen);
    comm_release(comm);
    if (flag ? *flag : error == MPI_SUCCESS)
        status_of_message(status, seen.source, seen.tag, seen.bytes);
    return error;
}

int api_probe(int source, int tag, struct comm *comm, MPI_Status *status)
{
    return probe(source, tag, comm, NULL, status);
}

int api_iprobe(int source, int tag, struct comm *comm, int *flag, MPI_Status *status)
{
    return probe(source, tag, comm, flag, status);
}

static int matched_probe(int source, int tag, struct comm *comm, int *flag, MPI_Message *message,
                         MPI_Status *status)
{
    struct message_arguments pattern;
    TRY(pattern_arguments(source, tag, comm, &pattern));
    if (flag)
        *flag = true;
    if (pattern.nobody) {
        *message = MPI_MESSAGE_NO_PROC;
        status_from_request(status, FROM_NOBODY);
        return MPI_SUCCESS;
    }
    struct claim *claim = memory_allocate(sizeof *claim);
    comm_retain(claim->comm = comm);
    int error = MPI_SUCCESS;
    if (!flag)
        error = p2p_mprobe(&pattern.route, &claim->arrival);
    else if (!(*flag = p2p_improbe(&pattern.route, &claim->arrival)))
        error = probe_error(&pattern.route);
    if (flag ? !*flag : error != MPI_SUCCESS) {
        comm_release(comm);
        free(claim);
        *message = MPI_MESSAGE_NULL;
        return error;
    }
    *message = HANDLE_AS(MPI_Message, handle_new(HANDLE_MESSAGE, claim));
    const struct arrival *arrival = claim->arrival;
    status_of_message(status, arrival->entry.source, arrival->entry.tag, arrival->ticket.bytes);
    return MPI_SUCCESS;
}

int api_mprobe(int source, int tag, struct comm *comm, MPI_Message *message, MPI_Status *status)
{
    return matched_probe(source, tag, comm, NULL, message, status);
}

int api_improbe(int source, int tag, struct comm *comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    return matched_probe(source, tag, comm, flag, message, status);
}

int api_imrecv(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
               MPI_Request *request)
{
    struct claim *claim = NULL;
    struct data data;
    if (*message != MPI_MESSAGE_NO_PROC)
        TRY(HANDLE_ARGUMENT(HANDLE_MESSAGE, *message, "message", &claim));
    int error = data_argument(buf, count, datatype, &data);
    if (error != MPI_SUCCESS)
        return error_nonzero(call_blame(claim ? &claim->comm->target : NULL, error));
    if (claim) {
        *request = request_publish_on(receive_claimed(claim->arrival, &data), claim->comm);
        comm_release(claim->comm);
        handle_free(HANDLE_VALUE(*message));
        free(claim);
    } else {
        *request = request_publish(request_for_nobody());
    }
    *message = MPI_MESSAGE_NULL;
    return MPI_SUCCESS;
}

int api_mrecv(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
              MPI_Status *status)
{
    MPI_Request request;
    TRY(api_imrecv(buf, count, datatype, message, &request));
    return api_wait(&request, status);
}
