/* Memory that the program lends to MPI, for buffered sends and for early arrivals. */
#include "api/buffered.h"
#include "api/p2p/message.h"
#include "api_calls.h"
#include "comm/session.h"
#include "p2p/match/attach.h"
#include "p2p/match/store.h"

struct bsend_buffer *process_bsend;

int buffered_send(struct comm *comm, const struct route *to, const struct data *data,
                  struct request **request)
{
    struct bsend_buffer *buffer = comm->bsend;
    if (!buffer && comm->session_bsend)
        buffer = *comm->session_bsend;
    return bsend_start(buffer ? buffer : process_bsend, to, data, request);
}

static int memory_argument(const void *buffer, MPI_Count size)
{
    if (size < 0)
        return fail(MPI_ERR_ARG, "size is %lld, but must not be negative", (long long)size);
    if (!buffer && size)
        return fail(MPI_ERR_BUFFER, "buffer is a null pointer, but size is %lld", (long long)size);
    return MPI_SUCCESS;
}

static int attach(struct bsend_buffer **slot, void *buffer, MPI_Count size)
{
    bool automatic = buffer == MPI_BUFFER_AUTOMATIC;
    if (*slot)
        return fail(MPI_ERR_BUFFER, "a buffer is already attached: detach it first");
    TRY(automatic ? MPI_SUCCESS : memory_argument(buffer, size));
    *slot = automatic ? bsend_attach(NULL, -1) : bsend_attach(buffer, size);
    return MPI_SUCCESS;
}

static int detach(struct bsend_buffer **slot, void *buffer_addr, MPI_Count *size)
{
    void *base = NULL;
    int64_t bytes = 0;
    TRY(pointer_argument(buffer_addr, "buffer_addr"));
    if (*slot)
        bsend_describe(*slot, &base, &bytes);
    bsend_detach(slot);
    *(void **)buffer_addr = bytes < 0 ? MPI_BUFFER_AUTOMATIC : base;
    *size = MAX(bytes, 0);
    return MPI_SUCCESS;
}

/* Blocks if there is no `request`. */
static int flush(struct bsend_buffer *buffer, MPI_Request *request)
{
    struct request *flushing = bsend_flush(buffer);
    if (request) {
        *request = request_publish(flushing);
    } else {
        request_wait(flushing);
        p2p_free(flushing);
    }
    return MPI_SUCCESS;
}

int api_buffer_attach(void *buffer, MPI_Count size)
{
    return attach(&process_bsend, buffer, size);
}

int api_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    return detach(&process_bsend, buffer_addr, size);
}

int api_buffer_flush(void)
{
    return flush(process_bsend, NULL);
}

int api_buffer_iflush(MPI_Request *request)
{
    return flush(process_bsend, request);
}

int api_comm_attach_buffer(struct comm *comm, void *buffer, MPI_Count size)
{
    return attach(&comm->bsend, buffer, size);
}

int api_comm_detach_buffer(struct comm *comm, void *buffer_addr, MPI_Count *size)
{
    return detach(&comm->bsend, buffer_addr, size);
}

int api_comm_flush_buffer(struct comm *comm)
{
    return flush(comm->bsend, NULL);
}

int api_comm_iflush_buffer(struct comm *comm, MPI_Request *request)
{
    return flush(comm->bsend, request);
}

int api_session_attach_buffer(struct session *session, void *buffer, MPI_Count size)
{
    return attach(&session->bsend, buffer, size);
}

int api_session_detach_buffer(struct session *session, void *buffer_addr, MPI_Count *size)
{
    return detach(&session->bsend, buffer_addr, size);
}

int api_session_flush_buffer(struct session *session)
{
    return flush(session->bsend, NULL);
}

int api_session_iflush_buffer(struct session *session, MPI_Request *request)
{
    return flush(session->bsend, request);
}

int api_early_buffer_attach(void *buffer, MPI_Count size)
{
    if (store.attached_bytes >= 0)
        return fail(MPI_ERR_BUFFER, "a buffer for early arrivals is already attached: detach it "
                                    "first");
    if (buffer == MPI_BUFFER_AUTOMATIC)
        return fail(MPI_ERR_BUFFER, "buffer is MPI_BUFFER_AUTOMATIC, which has no bound: set "
                                    "WEIR_EARLY_BUDGET instead");
    TRY(memory_argument(buffer, size));
    early_buffer_attach(buffer, size);
    return MPI_SUCCESS;
}

int api_early_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    TRY(pointer_argument(buffer_addr, "buffer_addr"));
    if (store.attached_bytes < 0)
        return fail(MPI_ERR_BUFFER, "no buffer for early arrivals is attached");
    *(void **)buffer_addr = store.attached_base;
    *size = store.attached_bytes;
    early_buffer_detach();
    return MPI_SUCCESS;
}
