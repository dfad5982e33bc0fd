/* Sends, receives and probes that name a dead rank fail, whether they began before its death or
 * after. Those among the living succeed. */
#include "fault.h"

enum { VICTIM = 0, LARGE = 1 << 20, FLOOD = 200, FLOOD_BYTES = 4000 };

static unsigned char *out, *in;

static int neighbour(int distance)
{
    return 1 + (rank - 1 + distance + ranks - 1) % (ranks - 1);
}

/* A call may report the death as it starts, or leave that to its request. */
static int outcome(int code, MPI_Request *request)
{
    return code ? code : MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void begun_before(void)
{
    enum { DOOMED = 5 };
    MPI_Request doomed[DOOMED], flood[FLOOD], living[2];
    if (rank == VICTIM)
        kill_rank(VICTIM);
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, MPI_ANY_TAG, WORLD, &doomed[0]);
    MPI_Issend(NULL, 0, MPI_INT, VICTIM, 0, WORLD, &doomed[1]);
    MPI_Isend(out, LARGE, MPI_BYTE, VICTIM, 0, WORLD, &doomed[2]);
    MPI_Recv_init(NULL, 0, MPI_INT, VICTIM, 0, WORLD, &doomed[3]);
    MPI_Ssend_init(out, 8, MPI_BYTE, VICTIM, 0, WORLD, &doomed[4]);
    MPI_Startall(2, &doomed[3]);
    for (int i = 0; i < FLOOD; i++)
        MPI_Isend(out, FLOOD_BYTES, MPI_BYTE, VICTIM, 0, WORLD, &flood[i]);
    MPI_Irecv(in, LARGE, MPI_BYTE, neighbour(-1), 0, WORLD, &living[0]);
    kill_rank(VICTIM);

    for (int i = 0; i < DOOMED; i++)
        CHECK_PROC_FAILED(MPI_Wait(&doomed[i], MPI_STATUS_IGNORE));
    for (int i = 0; i < FLOOD; i++) {
        int class = test_class_of(MPI_Wait(&flood[i], MPI_STATUS_IGNORE));
        CHECK(class == MPI_SUCCESS || class == MPIX_ERR_PROC_FAILED);
    }
    for (int i = 3; i < DOOMED; i++) {
        CHECK_PROC_FAILED(outcome(MPI_Start(&doomed[i]), &doomed[i]));
        CHECK_SUCCESS(MPI_Request_free(&doomed[i]));
    }
    MPI_Isend(out, LARGE, MPI_BYTE, neighbour(1), 0, WORLD, &living[1]);
    CHECK_SUCCESS(MPI_Waitall(2, living, MPI_STATUSES_IGNORE));
    CHECK_PAYLOAD(in, LARGE, neighbour(-1));
}

static void begun_after(void)
{
    MPI_Request request;
    MPI_Message message;
    int found;
    CHECK_PROC_FAILED(MPI_Send(out, 8, MPI_BYTE, VICTIM, 0, WORLD));
    CHECK_PROC_FAILED(MPI_Send(out, LARGE, MPI_BYTE, VICTIM, 0, WORLD));
    CHECK_PROC_FAILED(MPI_Ssend(out, 8, MPI_BYTE, VICTIM, 0, WORLD));
    CHECK_PROC_FAILED(MPI_Recv(in, 8, MPI_BYTE, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Sendrecv(out, 8, MPI_BYTE, VICTIM, 0, in, 8, MPI_BYTE, VICTIM, 0, WORLD,
                                   MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(
        MPI_Sendrecv_replace(in, 8, MPI_BYTE, VICTIM, 0, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Probe(VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Iprobe(VICTIM, 0, WORLD, &found, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Mprobe(VICTIM, 0, WORLD, &message, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Improbe(VICTIM, 0, WORLD, &found, &message, MPI_STATUS_IGNORE));
    /* A non-blocking call leaves the error to its request. */
    CHECK_SUCCESS(MPI_Isend(out, 8, MPI_BYTE, VICTIM, 0, WORLD, &request));
    CHECK_PROC_FAILED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_SUCCESS(MPI_Irecv(in, 8, MPI_BYTE, VICTIM, 0, WORLD, &request));
    CHECK_PROC_FAILED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(outcome(
        MPI_Isendrecv(out, 8, MPI_BYTE, VICTIM, 0, in, 8, MPI_BYTE, VICTIM, 0, WORLD, &request),
        &request));
}

static void waiting_for_several(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Irecv(in, 8, MPI_BYTE, neighbour(-1), 1, WORLD, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 1, WORLD, &requests[1]);
    MPI_Isend(out, 8, MPI_BYTE, neighbour(1), 1, WORLD, &requests[2]);
    CHECK_CLASS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_PROC_FAILED(statuses[1].MPI_ERROR);
    for (int i = 0; i < 3; i += 2)
        CHECK(statuses[i].MPI_ERROR == MPI_SUCCESS || statuses[i].MPI_ERROR == MPI_ERR_PENDING);
    CHECK_SUCCESS(MPI_Waitall(3, requests, statuses));

    /* The first receive is matched only after MPI_Waitall has reported the second. */
    MPI_Irecv(in, 8, MPI_BYTE, rank, 2, WORLD, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 2, WORLD, &requests[1]);
    CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
    int index;
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 2, WORLD, &requests[1]);
    CHECK_PROC_FAILED(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE));
    CHECK_EQUAL(index, 1);
    MPI_Send(out, 8, MPI_BYTE, rank, 2, WORLD);
    CHECK_SUCCESS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
}

/* A buffered send to the dead must not keep the buffer for ever. */
static void buffered(void)
{
    void *buffer;
    int bytes;
    MPI_Buffer_attach(in, LARGE);
    MPI_Bsend(out, LARGE / 2, MPI_BYTE, VICTIM, 0, WORLD);
    CHECK_SUCCESS(MPI_Buffer_detach((void *)&buffer, &bytes));
    CHECK(buffer == in);
}

/* The sender dies after a probe has matched its large message, and before the payload moves. */
static void matched_and_lost(void)
{
    int sender = ranks - 1;
    MPI_Request request;
    MPI_Message message;
    if (rank == sender)
        MPI_Isend(out, LARGE, MPI_BYTE, 1, 3, WORLD, &request);
    if (rank == 1)
        CHECK_SUCCESS(MPI_Mprobe(sender, 3, WORLD, &message, MPI_STATUS_IGNORE));
    kill_rank(sender);
    await_death(sender);
    if (rank == 1)
        CHECK_PROC_FAILED(MPI_Mrecv(in, LARGE, MPI_BYTE, &message, MPI_STATUS_IGNORE));
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    out = payload_new(LARGE, rank);
    in = payload_new(LARGE, -1);
    begun_before();
    begun_after();
    waiting_for_several();
    buffered();
    matched_and_lost();
    free(out);
    free(in);
    return fault_end(2);
}
