/* Buffered sends: exact sizes, a full buffer, communicator buffers, automatic ones, flushing. */
#include "payload.h"

#include <string.h>

enum { BYTES = 100001, COUNT = 3, ROOM = COUNT * (BYTES + MPI_BSEND_OVERHEAD) };

static unsigned char out[BYTES], in[BYTES], room[ROOM + 1];
static int left, right;

static int send_numbered(int number, MPI_Comm comm)
{
    payload_fill(out, BYTES, number);
    return MPI_Bsend(out, BYTES, MPI_BYTE, right, 0, comm);
}

static void receive_numbered(int number, MPI_Comm comm)
{
    MPI_Recv(in, BYTES, MPI_BYTE, left, 0, comm, MPI_STATUS_IGNORE);
    CHECK_PAYLOAD(in, BYTES, number);
}

static void exact_size(void)
{
    void *base;
    int size;
    char words[MPI_MAX_ERROR_STRING];
    CHECK_CLASS(send_numbered(0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach(room + 1, ROOM);
    CHECK_CLASS(MPI_Buffer_attach(room, ROOM), MPI_ERR_BUFFER);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < COUNT; i++)
            CHECK_CLASS(send_numbered(i, MPI_COMM_WORLD), MPI_SUCCESS);
        int error = send_numbered(COUNT, MPI_COMM_WORLD);
        CHECK_CLASS(error, MPI_ERR_BUFFER);
        MPI_Error_string(error, words, &size);
        CHECK(strstr(words, "needs 100033 bytes") && strstr(words, "are free"));
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++)
            receive_numbered(i, MPI_COMM_WORLD);
        MPI_Buffer_flush();
    }
    MPI_Buffer_detach((void *)&base, &size);
    CHECK(base == room + 1 && size == ROOM);
}

static void communicator_buffer(void)
{
    MPI_Comm comm;
    MPI_Request flush;
    void *base;
    int size, flag;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    CHECK_CLASS(send_numbered(0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    for (int i = 0; i < 2 * COUNT; i++)
        CHECK_CLASS(send_numbered(i, comm), MPI_SUCCESS);
    MPI_Comm_iflush_buffer(comm, &flush);
    MPI_Test(&flush, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(comm);
    for (int i = 0; i < 2 * COUNT; i++)
        receive_numbered(i, comm);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Comm_detach_buffer(comm, (void *)&base, &size);
    CHECK(base == MPI_BUFFER_AUTOMATIC);
    MPI_Comm_free(&comm);
}

/* Disconnecting delivers very many buffered messages, though their receives were freed. */
static void disconnecting(void)
{
    enum { MANY = 5000 };
    static int got[MANY];
    MPI_Comm comm;
    MPI_Request request;
    void *base;
    int size;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < MANY; i++)
        CHECK_CLASS(MPI_Bsend(&i, 1, MPI_INT, right, 0, comm), MPI_SUCCESS);
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&got[i], 1, MPI_INT, left, 0, comm, &request);
        MPI_Request_free(&request);
    }
    MPI_Comm_disconnect(&comm);
    for (int i = 0; i < MANY; i++)
        CHECK_EQUAL(got[i], i);
    MPI_Buffer_detach((void *)&base, &size);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    exact_size();
    communicator_buffer();
    disconnecting();
    return test_end();
}
