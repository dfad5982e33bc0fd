/* Requests made of plain ones: persistent sends and receives, and non-blocking send-receives. */
#include "api/p2p/message.h"
#include "api_calls.h"

#include <stdlib.h>

struct composite {
    struct request request;
    struct request *parts[2]; /* the first gives the status; either may be NULL */
    struct join join;
    void *copy;
    /* What MPI_Start starts. */
    enum operation operation;
    struct message_arguments message;
    struct comm *comm;
};

static void parts_free(struct composite *composite)
{
    for (int i = 0; i < 2; i++) {
        if (composite->parts[i])
            p2p_free(composite->parts[i]);
        composite->parts[i] = NULL;
    }
}

static void parts_done(struct task *task)
{
    struct composite *composite = CONTAINER_OF(task, struct composite, join.task);
    struct request *request = &composite->request;
    const struct request *first = composite->parts[0];
    request->has_envelope = first->has_envelope;
    request->source = first->source;
    request->tag = first->tag;
    request->bytes = first->bytes;
    request->cancelled = first->cancelled;
    const struct request *second = composite->parts[1];
    request->error = first->error || !second ? first->error : second->error;
    request_complete(request);
}

static void parts_join(struct composite *composite)
{
    for (int i = 0; i < 2; i++)
        if (composite->parts[i] && !composite->parts[i]->join)
            request_join(composite->parts[i], &composite->join);
    task_cancel(&composite->join.task);
    if (!composite->join.unfinished)
        parts_done(&composite->join.task);
}

static void composite_blocker(struct request *request, struct blocker *blocker)
{
    struct request **parts = ((struct composite *)request)->parts;
    struct request *part = parts[0]->done ? parts[1] : parts[0];
    if (part && !part->done)
        part->kind->blocker(part, blocker);
}

static void composite_destroy(struct request *request)
{
    struct composite *composite = (struct composite *)request;
    parts_free(composite);
    datatype_release(composite->message.data.type);
    free(composite->copy);
    free(composite);
}

static int composite_start(struct request *request)
{
    struct composite *composite = (struct composite *)request;
    parts_free(composite);
    TRY(operation_start(composite->operation, &composite->message, composite->comm,
                        &composite->parts[0]));
    request_activate(request);
    parts_join(composite);
    return MPI_SUCCESS;
}

static int composite_cancel(struct request *request)
{
    struct composite *composite = (struct composite *)request;
    if (composite->parts[1])
        return fail(MPI_ERR_REQUEST, "the request of a send-receive cannot be cancelled");
    TRY(composite->parts[0]->kind->cancel(composite->parts[0]));
    if (request->done) /* a send that was done now waits for the receiver's answer */
        request_activate(request);
    parts_join(composite);
    return MPI_SUCCESS;
}

static int composite_finish(struct request *request)
{
    struct request **parts = ((struct composite *)request)->parts;
    TRY(request_error(parts[0]));
    return parts[1] ? request_error(parts[1]) : MPI_SUCCESS;
}

static bool composite_is_suspended(struct request *request)
{
    return request_is_suspended(((struct composite *)request)->parts[0]);
}

static struct composite *composite_new(void)
{
    static const struct request_kind kind = {.blocker = composite_blocker,
                                             .destroy = composite_destroy,
                                             .start = composite_start,
                                             .cancel = composite_cancel,
                                             .finish = composite_finish,
                                             .is_suspended = composite_is_suspended};
    struct composite *composite = memory_zeroed(1, sizeof *composite);
    request_init(&composite->request, &kind);
    composite->join.task.run = parts_done;
    return composite;
}

static int persistent_new(enum operation operation, const void *buf, MPI_Count count,
                          MPI_Datatype datatype, int peer, int tag, struct comm *comm,
                          MPI_Request *request)
{
    struct message_arguments message;
    TRY(operation == RECEIVE ? receive_arguments(buf, count, datatype, peer, tag, comm, &message)
                             : send_arguments(buf, count, datatype, peer, tag, comm, &message));
    struct composite *composite = composite_new();
    composite->request.persistent = true;
    composite->operation = operation;
    composite->message = message;
    composite->comm = comm;
    datatype_retain(message.data.type);
    *request = request_publish_on(&composite->request, comm);
    return MPI_SUCCESS;
}

int api_send_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  struct comm *comm, MPI_Request *request)
{
    return persistent_new(SEND_STANDARD, buf, count, datatype, dest, tag, comm, request);
}

int api_rsend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   struct comm *comm, MPI_Request *request)
{
    return persistent_new(SEND_STANDARD, buf, count, datatype, dest, tag, comm, request);
}

int api_ssend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   struct comm *comm, MPI_Request *request)
{
    return persistent_new(SEND_SYNCHRONOUS, buf, count, datatype, dest, tag, comm, request);
}

int api_bsend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   struct comm *comm, MPI_Request *request)
{
    return persistent_new(SEND_BUFFERED, buf, count, datatype, dest, tag, comm, request);
}

int api_recv_init(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                  struct comm *comm, MPI_Request *request)
{
    return persistent_new(RECEIVE, buf, count, datatype, source, tag, comm, request);
}

static MPI_Request exchange_start(const struct message_arguments *out,
                                  const struct message_arguments *in, void *copy, struct comm *comm)
{
    struct composite *composite = composite_new();
    composite->copy = copy;
    operation_start(RECEIVE, in, comm, &composite->parts[0]);
    operation_start(SEND_STANDARD, out, comm, &composite->parts[1]);
    request_activate(&composite->request);
    parts_join(composite);
    return request_publish_on(&composite->request, comm);
}

int api_isendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                  int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int source, int recvtag, struct comm *comm, MPI_Request *request)
{
    struct message_arguments out, in;
    TRY(send_arguments(sendbuf, sendcount, sendtype, dest, sendtag, comm, &out));
    TRY(receive_arguments(recvbuf, recvcount, recvtype, source, recvtag, comm, &in));
    *request = exchange_start(&out, &in, NULL, comm);
    return MPI_SUCCESS;
}

int api_isendrecv_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                          int source, int recvtag, struct comm *comm, MPI_Request *request)
{
    struct message_arguments out, in;
    TRY(send_arguments(buf, count, datatype, dest, sendtag, comm, &out));
    TRY(receive_arguments(buf, count, datatype, source, recvtag, comm, &in));
    *request = exchange_start(&out, &in, message_snapshot(&out), comm);
    return MPI_SUCCESS;
}
