/* Blocking and non-blocking sends and receives. A ready send is a standard send. */
#include "api/buffered.h"
#include "api/p2p/message.h"
#include "api_calls.h"
#include "p2p/trouble.h"

#include <stdlib.h>

static void nobody_destroy(struct request *request)
{
    free(request);
}

static int nobody_cancel(struct request *request)
{
    (void)request;
    return MPI_SUCCESS;
}

struct request *request_for_nobody(void)
{
    static const struct request_kind kind = {.destroy = nobody_destroy, .cancel = nobody_cancel};
    struct request *request = memory_copy_of(FROM_NOBODY, sizeof *request);
    request->kind = &kind;
    request->active = request->done = true;
    return request;
}

/* A buffered send would hide a death or a revocation that is already known. */
static int send_refusal(const struct message_arguments *message)
{
    const struct route *to = &message->route;
    int error = to->context->troubled ? context_refusal(to->context, to->peer) : MPI_SUCCESS;
    return error ? trouble_explain(error, to->peer) : MPI_SUCCESS;
}

ALWAYS_INLINE int start(enum operation operation, const struct message_arguments *message,
                        struct comm *comm, struct request **request)
{
    if (unlikely(message->nobody))
        *request = request_for_nobody();
    else if (operation == SEND_STANDARD || (operation == SEND_BUFFERED && send_refusal(message)))
        *request = p2p_isend(&message->route, &message->data);
    else if (operation == SEND_SYNCHRONOUS)
        *request = p2p_issend(&message->route, &message->data);
    else if (operation == RECEIVE)
        *request = p2p_ireceive(&message->route, &message->data);
    else
        return buffered_send(comm, &message->route, &message->data, request);
    return MPI_SUCCESS;
}

int operation_start(enum operation operation, const struct message_arguments *message,
                    struct comm *comm, struct request **request)
{
    return start(operation, message, comm, request);
}

/* Of a blocking call whose peer is MPI_PROC_NULL. */
static int nobody_outcome(const struct comm *comm)
{
    return comm->revoked ? trouble_explain(MPIX_ERR_REVOKED, ANY) : MPI_SUCCESS;
}

ALWAYS_INLINE int send_now(enum operation mode, const void *buf, MPI_Count count,
                           MPI_Datatype datatype, int dest, int tag, struct comm *comm)
{
    struct message_arguments message;
    TRY(send_arguments(buf, count, datatype, dest, tag, comm, &message));
    if (unlikely(message.nobody))
        return nobody_outcome(comm);
    if (mode == SEND_STANDARD)
        return p2p_send(&message.route, &message.data);
    if (mode == SEND_SYNCHRONOUS)
        return p2p_ssend(&message.route, &message.data);
    TRY(send_refusal(&message));
    TRY(buffered_send(comm, &message.route, &message.data, NULL));
    recorded_operations_begin();
    return MPI_SUCCESS;
}

SHORT_PATH int api_send(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                        struct comm *comm)
{
    return send_now(SEND_STANDARD, buf, count, datatype, dest, tag, comm);
}

int api_rsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
              struct comm *comm)
{
    return api_send(buf, count, datatype, dest, tag, comm);
}

int api_ssend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
              struct comm *comm)
{
    return send_now(SEND_SYNCHRONOUS, buf, count, datatype, dest, tag, comm);
}

int api_bsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
              struct comm *comm)
{
    return send_now(SEND_BUFFERED, buf, count, datatype, dest, tag, comm);
}

ALWAYS_INLINE int send_later(enum operation mode, const void *buf, MPI_Count count,
                             MPI_Datatype datatype, int dest, int tag, struct comm *comm,
                             MPI_Request *handle)
{
    struct message_arguments message;
    struct request *request;
    TRY(send_arguments(buf, count, datatype, dest, tag, comm, &message));
    TRY(start(mode, &message, comm, &request));
    *handle = request_publish_on(request, comm);
    return MPI_SUCCESS;
}

SHORT_PATH int api_isend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                         struct comm *comm, MPI_Request *request)
{
    return send_later(SEND_STANDARD, buf, count, datatype, dest, tag, comm, request);
}

int api_irsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               struct comm *comm, MPI_Request *request)
{
    return api_isend(buf, count, datatype, dest, tag, comm, request);
}

int api_issend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               struct comm *comm, MPI_Request *request)
{
    return send_later(SEND_SYNCHRONOUS, buf, count, datatype, dest, tag, comm, request);
}

int api_ibsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               struct comm *comm, MPI_Request *request)
{
    return send_later(SEND_BUFFERED, buf, count, datatype, dest, tag, comm, request);
}

ALWAYS_INLINE int receive_now(const struct message_arguments *message, MPI_Status *status)
{
    if (unlikely(message->nobody)) {
        status_from_request(status, FROM_NOBODY);
        return MPI_SUCCESS;
    }
    struct request outcome;
    int error = p2p_receive(&message->route, &message->data, &outcome);
    status_from_request(status, &outcome);
    return error;
}

SHORT_PATH int api_recv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                        struct comm *comm, MPI_Status *status)
{
    struct message_arguments message;
    TRY(receive_arguments(buf, count, datatype, source, tag, comm, &message));
    if (unlikely(message.nobody))
        TRY(nobody_outcome(comm));
    return receive_now(&message, status);
}

SHORT_PATH int api_irecv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                         struct comm *comm, MPI_Request *request)
{
    struct message_arguments message;
    struct request *started;
    TRY(receive_arguments(buf, count, datatype, source, tag, comm, &message));
    TRY(start(RECEIVE, &message, comm, &started));
    *request = request_publish_on(started, comm);
    return MPI_SUCCESS;
}

static int exchange(const struct message_arguments *out, const struct message_arguments *in,
                    MPI_Status *status)
{
    if (out->nobody || p2p_try_send(&out->route, &out->data))
        return receive_now(in, status);
    struct request *send = p2p_isend(&out->route, &out->data);
    int error = receive_now(in, status);
    request_wait(send);
    if (unlikely(send->error) && error == MPI_SUCCESS)
        error = request_error(send);
    EVENT(EVENT_REQUEST_NOTIFY, .request = send);
    p2p_free(send);
    return error;
}

int api_sendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                 int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
                 int recvtag, struct comm *comm, MPI_Status *status)
{
    struct message_arguments out, in;
    TRY(send_arguments(sendbuf, sendcount, sendtype, dest, sendtag, comm, &out));
    TRY(receive_arguments(recvbuf, recvcount, recvtype, source, recvtag, comm, &in));
    return exchange(&out, &in, status);
}

void *message_snapshot(struct message_arguments *message)
{
    if (message->nobody)
        return NULL;
    void *copy = memory_allocate((size_t)message->data.bytes);
    data_pack(&message->data, 0, copy, message->data.bytes);
    message->data = data_of_bytes(copy, message->data.bytes);
    return copy;
}

int api_sendrecv_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                         int source, int recvtag, struct comm *comm, MPI_Status *status)
{
    struct message_arguments out, in;
    TRY(send_arguments(buf, count, datatype, dest, sendtag, comm, &out));
    TRY(receive_arguments(buf, count, datatype, source, recvtag, comm, &in));
    void *copy = message_snapshot(&out);
    int error = exchange(&out, &in, status);
    free(copy);
    return error;
}
