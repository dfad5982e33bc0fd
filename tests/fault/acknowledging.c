/* A death disturbs wildcard receives and agreements until it is acknowledged. */
#include "fault.h"

#define CHECK_PENDING(call) CHECK_CLASS(call, MPIX_ERR_PROC_FAILED_PENDING)

static int acknowledge(MPI_Comm comm, int count)
{
    int acknowledged;
    CHECK_SUCCESS(MPIX_Comm_ack_failed(comm, count, &acknowledged));
    return acknowledged;
}

static void wildcards_are_disturbed(MPI_Comm comm, MPI_Request *request)
{
    MPI_Status status;
    MPI_Message message;
    int flag, index;
    CHECK_PENDING(MPI_Wait(request, MPI_STATUS_IGNORE));
    CHECK_PENDING(MPI_Test(request, &flag, MPI_STATUS_IGNORE));
    CHECK(!flag);
    CHECK_PENDING(MPI_Waitany(1, request, &index, MPI_STATUS_IGNORE));
    CHECK_EQUAL(index, 0);
    CHECK_CLASS(MPI_Waitall(1, request, &status), MPI_ERR_IN_STATUS);
    CHECK_PENDING(status.MPI_ERROR);
    CHECK_CLASS(MPI_Waitsome(1, request, &flag, &index, &status), MPI_ERR_IN_STATUS);
    CHECK_PENDING(status.MPI_ERROR);
    CHECK(*request != MPI_REQUEST_NULL);
    CHECK_PROC_FAILED(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Probe(MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE));
    CHECK_PROC_FAILED(MPI_Mprobe(MPI_ANY_SOURCE, 1, comm, &message, MPI_STATUS_IGNORE));
}

/* Ranks 0 and 1 send each other the message that the request waits for. */
static void wildcard_completes(MPI_Comm comm, MPI_Request *request, const int *word)
{
    MPI_Status status;
    meet(WORLD);
    CHECK_SUCCESS(MPI_Send(&rank, 1, MPI_INT, rank < 2 ? !rank : rank, 0, comm));
    CHECK_SUCCESS(MPI_Wait(request, &status));
    CHECK_EQUAL(status.MPI_SOURCE, rank < 2 ? !rank : rank);
    CHECK_EQUAL(*word, status.MPI_SOURCE);
}

static void agreement_gives(MPI_Comm comm, int class, int survivors)
{
    int flag = ~(1 << rank);
    MPI_Request request;
    CHECK_CLASS(MPIX_Comm_agree(comm, &flag), class);
    CHECK_EQUAL(flag, -(1 << survivors));
    flag = ~(1 << rank);
    CHECK_SUCCESS(MPIX_Comm_iagree(comm, &flag, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), class);
    CHECK_EQUAL(flag, -(1 << survivors));
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    MPI_Comm comm = copy_of(WORLD), other = copy_of(WORLD);
    int first = ranks - 1, second = ranks - 2, word = -1, cancelled;
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    kill_rank(first);
    wildcards_are_disturbed(comm, &request);
    CHECK_EQUAL(members_by(MPIX_Comm_get_failed, comm), 1 << first);
    CHECK_EQUAL(members_by(MPIX_Comm_failure_get_acked, comm), 0);
    CHECK_EQUAL(acknowledge(comm, 0), 0);
    agreement_gives(comm, MPIX_ERR_PROC_FAILED, ranks - 1);
    if (rank == 0) /* one rank's acknowledgement is not enough */
        CHECK_EQUAL(acknowledge(comm, 1), 1);
    agreement_gives(comm, MPIX_ERR_PROC_FAILED, ranks - 1);
    CHECK_EQUAL(acknowledge(comm, ranks), 1);
    agreement_gives(comm, MPI_SUCCESS, ranks - 1);
    wildcard_completes(comm, &request, &word);

    /* Each communicator has its own acknowledgements. */
    MPI_Status status;
    CHECK_SUCCESS(MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, other, &request));
    wildcards_are_disturbed(other, &request);
    MPI_Cancel(&request);
    CHECK_SUCCESS(MPI_Wait(&request, &status));
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);

    /* The dead are listed, and so acknowledged, in the order that they became known. */
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    kill_rank(second);
    wildcards_are_disturbed(comm, &request);
    CHECK_EQUAL(members_by(MPIX_Comm_get_failed, comm), 1 << first | 1 << second);
    CHECK_EQUAL(acknowledge(other, 1), 1);
    CHECK_EQUAL(members_by(MPIX_Comm_failure_get_acked, other), 1 << first);
    CHECK_SUCCESS(MPIX_Comm_failure_ack(comm));
    CHECK_EQUAL(acknowledge(comm, 0), 2);
    wildcard_completes(comm, &request, &word);
    agreement_gives(comm, MPI_SUCCESS, ranks - 2);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&other);
    return fault_end(2);
}
