#include "coll/coll.h"

#include "base/error.h"
#include "coll/collective.h"
#include "coll/node/node.h"
#include "p2p/trouble.h"

/* The library's own arguments are right, so a failure that no death or revocation explains means
 * that another rank is in another call. */
static int run(const struct collective *call)
{
    int error = collective_run(call);
    if (error != MPI_SUCCESS && !error_is_fault(error))
        fatal("%s: %s", current_call.name, error_words(error));
    return error;
}

static struct blocks bytes_for_all(const void *base, int64_t bytes)
{
    return blocks_of_bytes(base, bytes, 0);
}

static struct blocks bytes_for_each(const void *base, int64_t bytes)
{
    return blocks_of_bytes(base, bytes, bytes);
}

void coll_start(void)
{
    node_start();
}

int coll_barrier(struct comm *comm)
{
    struct blocks nothing = bytes_for_all(NULL, 0);
    return run(&(struct collective){COLLECTIVE_BARRIER, 0, comm, NULL, nothing, nothing, false});
}

int coll_bcast_bytes(void *buffer, int64_t bytes, int root, struct comm *comm)
{
    struct blocks blocks = bytes_for_all(buffer, bytes);
    return run(&(struct collective){COLLECTIVE_BCAST, root, comm, NULL, blocks, blocks, false});
}

int coll_allgather_bytes(const void *mine, void *all, int64_t each, struct comm *comm)
{
    return run(&(struct collective){COLLECTIVE_ALLGATHER, 0, comm, NULL, bytes_for_all(mine, each),
                                    bytes_for_each(all, each), false});
}

int coll_allreduce_int64(int64_t *values, int count, MPI_Op op, struct comm *comm)
{
    struct blocks blocks = {.type = datatype_predefined(MPI_INT64_T), .count = count};
    blocks.base = (char *)values;
    return run(&(struct collective){COLLECTIVE_ALLREDUCE, 0, comm, op_predefined(op), blocks,
                                    blocks, false});
}

struct request *coll_ishare_from_leader(void *buffer, int64_t bytes, struct comm *comm)
{
    struct blocks blocks = bytes_for_all(buffer, bytes);
    return collective_record(
        &(struct collective){COLLECTIVE_SHARE, 0, comm, NULL, blocks, blocks, false},
        FORM_NONBLOCKING);
}

int coll_shift(struct comm *comm, int to, struct data out, int from, struct data in)
{
    struct schedule schedule;
    schedule_init(&schedule, comm, NULL, 0);
    struct team team = {.comm = comm, .tag = TAG_LIMIT}; /* above those of team_next_tag() */
    schedule_receive(&schedule, &team, from, in);
    schedule_send(&schedule, &team, to, out);
    schedule_wait(&schedule);
    return schedule_close(&schedule);
}
