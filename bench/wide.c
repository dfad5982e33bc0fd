/* The calls that applications make besides those of speed.c, in microseconds, on two ranks.
 * Unlike a ping-pong, most of these send data that was just written and read what arrives. */
#include "timed.h"

enum { EDGE = 64, CELLS = EDGE * EDGE * EDGE };

static MPI_Datatype types[6];
static MPI_Request standing[2];
static MPI_Comm ring;

static int other(void)
{
    return 1 - rank;
}
static void write_fresh(size_t size)
{
    memset(out, ++stamp, size);
}
static void read_back(size_t size)
{
    unsigned differs = 0;
    for (size_t i = 0; i < size; i += 64)
        differs |= in[i] ^ stamp;
    require(!differs, "payload");
}

static void take_named(void)
{
    MPI_Recv(in, bytes, MPI_BYTE, other(), 0, WORLD, MPI_STATUS_IGNORE);
}
static void take_any(void)
{
    MPI_Status status;
    MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
}
static void take_probed(void)
{
    MPI_Status status;
    int count;
    MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    MPI_Recv(in, count, MPI_BYTE, status.MPI_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}
static void take_polled(void)
{
    MPI_Request request;
    MPI_Irecv(in, bytes, MPI_BYTE, other(), 0, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void (*take)(void);
static int (*give)(const void *, int, MPI_Datatype, int, int, MPI_Comm);
static void bounce(void)
{
    if (rank == 1)
        take();
    write_fresh((size_t)bytes);
    if (rank == 1)
        read_back((size_t)bytes);
    give(out, bytes, MPI_BYTE, other(), 0, WORLD);
    if (rank == 0)
        take(), read_back((size_t)bytes);
}
static double bounced(void (*how)(void), int size)
{
    return take = how, timed(bounce, size) / 2;
}
static double fresh(int size)
{
    return give = MPI_Send, bounced(take_named, size);
}
static double any(int size)
{
    return give = MPI_Send, bounced(take_any, size);
}
static double probed(int size)
{
    return give = MPI_Send, bounced(take_probed, size);
}
static double polled(int size)
{
    return give = MPI_Send, bounced(take_polled, size);
}
static double synchronous(int size)
{
    return give = MPI_Ssend, bounced(take_named, size);
}

/* A step's definition, and the measure that times it. */
#define STEP(name)                                                                                 \
    static void name##_step(void);                                                                 \
    static double name(int size)                                                                   \
    {                                                                                              \
        return timed(name##_step, size);                                                           \
    }                                                                                              \
    static void name##_step(void)

STEP(sendrecv)
{
    write_fresh((size_t)bytes);
    MPI_Sendrecv(out, bytes, MPI_BYTE, other(), 0, in, bytes, MPI_BYTE, other(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    read_back((size_t)bytes);
}

/* Sixteen messages in flight one way; `bytes` is their sum. */
STEP(window)
{
    MPI_Request all[16];
    int each = bytes / 16;
    out[bytes - 1] = ++stamp;
    for (int i = 0; i < 16; i++) {
        if (rank == 0)
            MPI_Isend(out + i * each, each, MPI_BYTE, 1, 0, WORLD, &all[i]);
        else
            MPI_Irecv(in + i * each, each, MPI_BYTE, 0, 0, WORLD, &all[i]);
    }
    MPI_Waitall(16, all, MPI_STATUSES_IGNORE);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    else
        require(in[bytes - 1] == stamp, "window"), MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
}

static void persistent_step(void)
{
    if (standing[0] == MPI_REQUEST_NULL) {
        MPI_Recv_init(in, bytes, MPI_BYTE, other(), 0, WORLD, &standing[0]);
        MPI_Send_init(out, bytes, MPI_BYTE, other(), 0, WORLD, &standing[1]);
    }
    write_fresh((size_t)bytes);
    MPI_Startall(2, standing);
    MPI_Waitall(2, standing, MPI_STATUSES_IGNORE);
    read_back((size_t)bytes);
}
static double persistent(int size)
{
    standing[0] = MPI_REQUEST_NULL;
    double figure = timed(persistent_step, size);
    for (int i = 0; i < 2; i++)
        MPI_Request_free(&standing[i]);
    return figure;
}

/* The six faces of a cube of doubles, as subarrays. */
static void halo_step(void)
{
    MPI_Request all[12];
    ((double *)out)[0] = ++stamp;
    for (int f = 0; f < 6; f++)
        MPI_Irecv(in, 1, types[f], other(), f, WORLD, &all[f]);
    for (int f = 0; f < 6; f++)
        MPI_Isend(out, 1, types[f], other(), f, WORLD, &all[6 + f]);
    MPI_Waitall(12, all, MPI_STATUSES_IGNORE);
}
static double halo(int size)
{
    for (int f = 0; f < 6; f++) {
        int whole[] = {EDGE, EDGE, EDGE}, part[] = {EDGE - 2, EDGE - 2, EDGE - 2}, at[] = {1, 1, 1};
        part[f / 2] = 1;
        at[f / 2] = f % 2 * (EDGE - 1);
        MPI_Type_create_subarray(3, whole, part, at, MPI_ORDER_C, MPI_DOUBLE, &types[f]);
        MPI_Type_commit(&types[f]);
    }
    double figure = timed(halo_step, size);
    for (int f = 0; f < 6; f++)
        MPI_Type_free(&types[f]);
    return figure;
}

static void typed_step(void)
{
    out[0] = ++stamp;
    MPI_Sendrecv(out, 1, types[0], other(), 0, in, 1, types[0], other(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    require(in[0] == stamp, "typed");
}
static double typed(int size)
{
    MPI_Type_commit(&types[0]);
    double figure = timed(typed_step, size);
    MPI_Type_free(&types[0]);
    return figure;
}

/* An irregular third of an array of three-double positions, as a particle code sends them. */
static double indexed(int size)
{
    int count = 0, *at = filled((size_t)size, 0);
    for (unsigned i = 0; i < (unsigned)size / 24; i++)
        if (i * 2654435761u >> 16 < 21845)
            at[count++] = 3 * (int)i;
    MPI_Type_create_indexed_block(count, 3, at, MPI_DOUBLE, &types[0]);
    free(at);
    return typed(size);
}

/* An array of structures with padding in each. */
static double structs(int size)
{
    MPI_Datatype one, padded;
    MPI_Type_create_struct(3, (int[]){1, 3, 1}, (MPI_Aint[]){0, 8, 32},
                           (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_CHAR}, &one);
    MPI_Type_create_resized(one, 0, 40, &padded);
    MPI_Type_contiguous(size / 40, padded, &types[0]);
    MPI_Type_free(&one);
    MPI_Type_free(&padded);
    return typed(size);
}

STEP(barrier)
{
    MPI_Barrier(WORLD);
}

STEP(bcast)
{
    if (++stamp, rank == 0)
        memset(in, stamp, (size_t)bytes);
    MPI_Bcast(in, bytes, MPI_BYTE, 0, WORLD);
    read_back((size_t)bytes);
}

static void doubles_fresh(size_t count)
{
    stamp++;
    for (size_t i = 0; i < count; i++)
        ((double *)out)[i] = stamp;
}
static void require_sum(const void *at)
{
    require(*(const double *)at == 2.0 * stamp, "sum");
}

STEP(reduce)
{
    doubles_fresh((size_t)bytes / 8);
    MPI_Reduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    if (rank == 0)
        require_sum(in);
}
STEP(allreduce)
{
    doubles_fresh((size_t)bytes / 8);
    MPI_Allreduce(MPI_IN_PLACE, out, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
    require_sum(out);
}
STEP(iallreduce)
{
    MPI_Request request;
    doubles_fresh((size_t)bytes / 8);
    MPI_Iallreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require_sum(in);
}
STEP(reduce_scatter)
{
    doubles_fresh((size_t)bytes / 4);
    MPI_Reduce_scatter_block(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
    require_sum(in);
}
STEP(allgather)
{
    write_fresh((size_t)bytes);
    MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
    read_back(2 * (size_t)bytes);
}
STEP(gather)
{
    write_fresh((size_t)bytes);
    MPI_Gather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, 0, WORLD);
    if (rank == 0)
        read_back(2 * (size_t)bytes);
}
STEP(alltoallv)
{
    int counts[] = {bytes, bytes}, at[] = {0, bytes};
    write_fresh(2 * (size_t)bytes);
    MPI_Alltoallv(out, counts, at, MPI_BYTE, in, counts, at, MPI_BYTE, WORLD);
    read_back(2 * (size_t)bytes);
}

static void neighbor_step(void)
{
    write_fresh(2 * (size_t)bytes);
    MPI_Neighbor_alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, ring);
    read_back(2 * (size_t)bytes);
}
static double neighbor(int size)
{
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
    double figure = timed(neighbor_step, size);
    MPI_Comm_free(&ring);
    return figure;
}

STEP(split)
{
    MPI_Comm made;
    MPI_Comm_split(WORLD, 0, -rank, &made);
    MPI_Comm_free(&made);
}

static const struct measure measures[] = {
    {"fresh-128", fresh, 128, "us"},
    {"fresh-32k", fresh, 32 * KIB, "us"},
    {"fresh-1m", fresh, MIB, "us"},
    {"any-source-8", any, 8, "us"},
    {"probe-8", probed, 8, "us"},
    {"test-8", polled, 8, "us"},
    {"ssend-8", synchronous, 8, "us"},
    {"sendrecv-64k", sendrecv, 64 * KIB, "us"},
    {"sendrecv-8m", sendrecv, 8 * MIB, "us"},
    {"window-16x2k", window, 32 * KIB, "us"},
    {"window-16x128k", window, 2 * MIB, "us"},
    {"persistent-512", persistent, 512, "us"},
    {"halo-64", halo, CELLS * 8, "us"},
    {"indexed-768k", indexed, 768 * KIB, "us"},
    {"structs-400k", structs, 400 * KIB, "us"},
    {"barrier", barrier, 8, "us"},
    {"bcast-256", bcast, 256, "us"},
    {"bcast-64k", bcast, 64 * KIB, "us"},
    {"reduce-8", reduce, 8, "us"},
    {"reduce-256k", reduce, 256 * KIB, "us"},
    {"allreduce-4k", allreduce, 4 * KIB, "us"},
    {"allreduce-16m", allreduce, 16 * MIB, "us"},
    {"iallreduce-8", iallreduce, 8, "us"},
    {"reduce-scatter-64k", reduce_scatter, 64 * KIB, "us"},
    {"allgather-8", allgather, 8, "us"},
    {"allgather-256k", allgather, 256 * KIB, "us"},
    {"gather-1k", gather, KIB, "us"},
    {"alltoallv-1m", alltoallv, MIB, "us"},
    {"neighbor-2k", neighbor, 2 * KIB, "us"},
    {"comm-split", split, 8, "us"},
};

int main(int argc, char **argv)
{
    return run_measures(argc, argv, measures, COUNT_OF(measures));
}
