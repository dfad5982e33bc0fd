#include "episodes.h"

#include "../coll/trial.h"
#include "fault.h"

enum { AT_ONCE = 3 };

static int draw(uint64_t *state, int choices)
{
    *state = trial_mix(*state, 0);
    return (int)(*state % (uint64_t)choices);
}

/* A failure revokes the communicator. Only the classes of fault tolerance are allowed. */
static bool succeeds(int code, MPI_Comm comm)
{
    int class = test_class_of(code);
    if (class != MPIX_ERR_PROC_FAILED && class != MPIX_ERR_PROC_FAILED_PENDING &&
        class != MPIX_ERR_REVOKED)
        CHECK_SUCCESS(code);
    if (code != MPI_SUCCESS)
        MPIX_Comm_revoke(comm);
    return code == MPI_SUCCESS;
}

static bool all_succeeded(bool succeeded, MPI_Comm comm)
{
    int flag = succeeded;
    return MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS && flag;
}

static bool collectives(MPI_Comm comm, uint64_t seed)
{
    struct trial *trials[AT_ONCE];
    int count = 1 + draw(&seed, AT_ONCE), bytes = draw(&seed, 6) ? 1 << 11 : 1 << 17;
    bool succeeded = true;
    for (int i = 0; i < count; i++)
        trials[i] = trial_begin(comm, seed + (uint64_t)i, bytes);
    while (count-- > 0)
        succeeded &= trial_end(trials[count]);
    if (!succeeded && draw(&seed, 2)) /* collectives must end without this too */
        MPIX_Comm_revoke(comm);
    return succeeded;
}

/* Small collectives back to back, so that most of the time is spent inside the library. */
static bool reductions(MPI_Comm comm, uint64_t seed)
{
    for (int i = draw(&seed, 30); i > 0; i--) {
        int sum = i;
        if (!succeeds(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), comm))
            return false;
        CHECK_EQUAL(sum, i * size_of(comm));
    }
    return true;
}

static int receive(void *in, int bytes, int source, int tag, MPI_Comm comm, int way)
{
    MPI_Message message;
    MPI_Request request;
    if (way == 0)
        return MPI_Recv(in, bytes, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
    if (way == 1) {
        int code = MPI_Mprobe(source, tag, comm, &message, MPI_STATUS_IGNORE);
        return code ? code : MPI_Mrecv(in, bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    }
    CHECK_SUCCESS(MPI_Irecv(in, bytes, MPI_BYTE, source, tag, comm, &request));
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    while (request != MPI_REQUEST_NULL) { /* a wildcard stays pending until it is revoked */
        MPIX_Comm_revoke(comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return code;
}

/* Each rank sends a burst to the rank at some distance, which receives it in reverse. */
static bool messages(MPI_Comm comm, uint64_t seed)
{
    enum { MOST = 24 };
    int own, size = size_of(comm), distance = draw(&seed, size);
    int bytes = draw(&seed, 1 << (3 + draw(&seed, 17)));
    int count = 1 + draw(&seed, bytes > 20000 ? 2 : MOST), pattern = draw(&seed, 200);
    MPI_Comm_rank(comm, &own);
    int source = (own + size - distance) % size;
    unsigned char *out = payload_new(bytes, pattern + own), *in = payload_new(bytes, -1);
    MPI_Request sends[MOST];
    for (int tag = 0; tag < count; tag++)
        CHECK_SUCCESS((draw(&seed, 4) ? MPI_Isend : MPI_Issend)(
            out, bytes, MPI_BYTE, (own + distance) % size, tag, comm, &sends[tag]));
    bool succeeded = true;
    for (int tag = count - 1; succeeded && tag >= 0; tag--) {
        int named = draw(&seed, 3) ? source : MPI_ANY_SOURCE;
        payload_fill(in, bytes, -1);
        succeeded = succeeds(receive(in, bytes, named, tag, comm, draw(&seed, 3)), comm);
        if (succeeded)
            CHECK_PAYLOAD(in, bytes, pattern + source);
    }
    for (int tag = 0; tag < count; tag++)
        succeeded &= succeeds(MPI_Wait(&sends[tag], MPI_STATUS_IGNORE), comm);
    free(out);
    free(in);
    return succeeded;
}

static int construct(MPI_Comm comm, int way, MPI_Comm *made)
{
    int own, size = size_of(comm), code;
    MPI_Comm_rank(comm, &own);
    MPI_Request request;
    MPI_Group group;
    switch (way) {
    case 0:
        return MPI_Comm_dup(comm, made);
    case 1:
        code = MPI_Comm_idup(comm, made, &request);
        return code ? code : MPI_Wait(&request, MPI_STATUS_IGNORE);
    case 2:
        return MPI_Comm_split(comm, own % 2, -own, made);
    case 3:
        return MPI_Cart_create(comm, 1, &size, (int[]){true}, false, made);
    default:
        MPI_Comm_group(comm, &group);
        code = MPI_Comm_create_group(comm, group, 0, made);
        MPI_Group_free(&group);
        return code;
    }
}

/* A constructor may fail at some ranks only, so they agree before they use its result. */
static bool on_a_new_communicator(MPI_Comm comm, uint64_t seed)
{
    MPI_Comm made;
    bool have_it = succeeds(construct(comm, draw(&seed, 5), &made), comm);
    bool succeeded = all_succeeded(have_it, comm);
    if (succeeded) {
        MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
        succeeded = (draw(&seed, 2) ? collectives : messages)(made, seed);
    }
    if (have_it)
        MPI_Comm_free(&made);
    return succeeded;
}

static void release(MPI_Comm *comm)
{
    if (*comm != MPI_COMM_NULL)
        CHECK_SUCCESS(MPI_Comm_free(comm));
}

/* The even ranks face the odd ones, and then all merge again. */
static bool between_groups(MPI_Comm comm, uint64_t seed)
{
    int own;
    MPI_Comm_rank(comm, &own);
    if (size_of(comm) < 2)
        return true;
    MPI_Comm half = MPI_COMM_NULL, inter = MPI_COMM_NULL, merged = MPI_COMM_NULL;
    bool succeeded =
        all_succeeded(succeeds(MPI_Comm_split(comm, own % 2, 0, &half), comm), comm) &&
        all_succeeded(succeeds(MPI_Intercomm_create(half, 0, comm, !(own % 2), 0, &inter), comm),
                      comm);
    if (succeeded) {
        trials_whole = &comm;
        succeeded = collectives(inter, seed);
        trials_whole = NULL;
        succeeded &= succeeds(MPI_Intercomm_merge(inter, own % 2, &merged), inter);
        succeeded = all_succeeded(succeeded, comm) && reductions(merged, seed);
    }
    release(&merged);
    release(&inter);
    release(&half);
    return succeeded;
}

bool episode_run(MPI_Comm comm, uint64_t seed)
{
    static bool (*const episodes[])(MPI_Comm, uint64_t) = {
        collectives, collectives,           reductions,    messages,
        messages,    on_a_new_communicator, between_groups};
    test_find_rank();
    trials_may_fail = true;
    int chosen = draw(&seed, sizeof episodes / sizeof *episodes);
    return episodes[chosen](comm, seed);
}
