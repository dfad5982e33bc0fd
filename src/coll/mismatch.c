/* The check of WEIR_CHECK that all ranks are in the same collective. Every rank tells every other
 * what it is about to do; then they share their verdicts, so that all go on or all stop. */
#include "coll/algorithms.h"

#include <stdio.h>

enum { NAME_BYTES = 40, WORDS_BYTES = 240, ANY_AMOUNT = -1 };

/* The data that passes from one rank to another. */
struct amount {
    int64_t bytes;
    uint64_t signature;
};

struct call_claim {
    int kind, form, root, op;
    struct amount amount;
    char name[NAME_BYTES];
};

enum fault { FAULT_NONE, FAULT_CALL, FAULT_ROOT, FAULT_OP, FAULT_SIZE, FAULT_SIGNATURE };

struct verdict {
    enum fault fault;
    char words[WORDS_BYTES];
};

struct call_check {
    int rank, size;
    bool inter;
    struct call_claim *told, *heard;
    struct amount *expected;
    struct verdict verdict, *verdicts;
};

static struct amount amount_of(struct data data)
{
    return (struct amount){data.bytes, data.bytes ? data_signature(&data, data.bytes) : 0};
}

static struct amount neighbour_amount(const struct blocks *blocks, const int *ranks, int count,
                                      int peer)
{
    struct amount total = {0};
    int edges = 0;
    for (int i = 0; i < count; i++) {
        if (ranks[i] == peer) {
            struct amount edge = amount_of(blocks_at(blocks, i));
            total = (struct amount){total.bytes + edge.bytes, edges++ ? 0 : edge.signature};
        }
    }
    return total;
}

/* What we send to `peer`, or expect from it. Where all ranks must describe the same data, as in a
 * broadcast, it is that data whether or not it passes between these two. */
static struct amount amount_with(const struct collective *call, int peer, bool sending)
{
    const struct comm *comm = call->comm;
    const struct blocks *blocks = sending ? &call->send : &call->receive;
    enum collective_kind kind = call->kind;
    if (call->root == ROOT_BESIDE)
        return (struct amount){ANY_AMOUNT, 0};
    if (kind >= COLLECTIVE_NEIGHBOR_ALLGATHER) {
        const struct neighbours *near = comm->neighbours;
        return sending ? neighbour_amount(blocks, near->destinations, near->destination_count, peer)
                       : neighbour_amount(blocks, near->sources, near->source_count, peer);
    }
    if (call->op) {
        int64_t count = call->send.count;
        if (collective_reduces_and_scatters(kind))
            count = comm->inter ? reduce_scatter_count(call)
                                : blocks_count(&call->send, sending ? peer : comm->rank);
        return amount_of(data_of(call->send.base, count, call->send.type));
    }
    bool gather = kind == COLLECTIVE_GATHER || kind == COLLECTIVE_GATHERV;
    bool scatter = kind == COLLECTIVE_SCATTER || kind == COLLECTIVE_SCATTERV;
    if ((sending ? gather : scatter) && peer != call->root)
        return (struct amount){0};
    return amount_of(blocks_at(blocks, peer));
}

static bool roots_agree(const struct call_check *comparison, int peer)
{
    const struct call_claim *ours = &comparison->told[peer];
    int theirs = comparison->heard[peer].root;
    bool rooted = ours->kind == COLLECTIVE_REDUCE ||
                  (ours->kind >= COLLECTIVE_BCAST && ours->kind <= COLLECTIVE_SCATTERV);
    if (!comparison->inter || !rooted)
        return ours->root == theirs;
    if (ours->root >= 0)
        return theirs == (ours->root == peer ? ROOT_HERE : ROOT_BESIDE);
    return theirs >= 0 && (theirs == comparison->rank) == (ours->root == ROOT_HERE);
}

static const char *root_describe(int root, char number[static NAME_BYTES])
{
    if (root < 0)
        return root == ROOT_HERE ? "MPI_ROOT" : "MPI_PROC_NULL";
    (void)snprintf(number, NAME_BYTES, "%d", root);
    return number;
}

static const char *operation_describe(int code)
{
    return code == OP_USER ? "a user-defined operation" : op_describe(op_of_code(code));
}

/* Records the words under MPI_ERR_OTHER. */
static enum fault compare_with(const struct call_check *comparison, int peer)
{
#define FAULT(fault, ...) (error_record(MPI_ERR_OTHER, __VA_ARGS__), fault)
    const struct call_claim *ours = &comparison->told[peer];
    const struct call_claim *theirs = &comparison->heard[peer];
    struct amount sent = theirs->amount;
    struct amount expected = comparison->expected[peer];
    int rank = comparison->rank;
    const char *side = comparison->inter ? " of the other group" : "";
    char numbers[2][NAME_BYTES];
    if (ours->kind != theirs->kind || ours->form != theirs->form)
        return FAULT(FAULT_CALL, "rank %d called %s, but rank %d%s called %.*s", rank, ours->name,
                     peer, side, NAME_BYTES, theirs->name);
    if (!roots_agree(comparison, peer))
        return FAULT(FAULT_ROOT, "rank %d gave root %s, but rank %d%s gave root %s", rank,
                     root_describe(ours->root, numbers[0]), peer, side,
                     root_describe(theirs->root, numbers[1]));
    if (sent.bytes == ANY_AMOUNT || expected.bytes == ANY_AMOUNT)
        return FAULT_NONE;
    if (ours->op != theirs->op)
        return FAULT(FAULT_OP, "rank %d gave %s, but rank %d%s gave %s", rank,
                     operation_describe(ours->op), peer, side, operation_describe(theirs->op));
    if (sent.bytes != expected.bytes)
        return FAULT(FAULT_SIZE, "rank %d expects %lld bytes from rank %d%s, which gave %lld", rank,
                     (long long)expected.bytes, peer, side, (long long)sent.bytes);
    if (sent.signature && expected.signature && sent.signature != expected.signature)
        return FAULT(
            FAULT_SIGNATURE,
            "rank %d and rank %d%s describe the same %lld bytes with different basic types", rank,
            peer, side, (long long)sent.bytes);
    return FAULT_NONE;
#undef FAULT
}

/* The most basic fault explains the others, so it wins; among equals, the lowest rank's does. */
static bool fault_outranks(enum fault fault, enum fault other)
{
    return fault != FAULT_NONE && (other == FAULT_NONE || fault < other);
}

static bool compare_claims(struct schedule *schedule, void *argument)
{
    (void)schedule;
    struct call_check *comparison = argument;
    struct verdict *verdict = &comparison->verdict;
    *verdict = (struct verdict){0};
    for (int peer = 0; peer < comparison->size; peer++) {
        enum fault fault = compare_with(comparison, peer);
        if (fault_outranks(fault, verdict->fault)) {
            verdict->fault = fault;
            (void)snprintf(verdict->words, WORDS_BYTES, "%s", error_words(MPI_ERR_OTHER));
        }
    }
    return true;
}

static bool merge_verdicts(struct schedule *schedule, void *argument)
{
    (void)schedule;
    struct call_check *comparison = argument;
    if (!comparison->inter)
        comparison->verdict.fault = FAULT_NONE; /* ours is among the others, in its turn */
    for (int peer = 0; peer < comparison->size; peer++)
        if (fault_outranks(comparison->verdicts[peer].fault, comparison->verdict.fault))
            comparison->verdict = comparison->verdicts[peer];
    return true;
}

static bool enforce_verdict(struct schedule *schedule, void *argument)
{
    const struct verdict *verdict = &((struct call_check *)argument)->verdict;
    if (verdict->fault == FAULT_NONE)
        return true;
    const int classes[] = {[FAULT_CALL] = MPI_ERR_NOT_SAME,
                           [FAULT_ROOT] = MPI_ERR_ROOT,
                           [FAULT_OP] = MPI_ERR_OP,
                           [FAULT_SIZE] = MPI_ERR_COUNT,
                           [FAULT_SIGNATURE] = MPI_ERR_TYPE};
    schedule_fail(schedule, fail(classes[verdict->fault], "mismatched collective: %.*s",
                                 WORDS_BYTES, verdict->words));
    return false;
}

static struct blocks records(void *base, size_t bytes, bool each)
{
    return blocks_of_bytes(base, (int64_t)bytes, each ? (int64_t)bytes : 0);
}

void plan_mismatch_check(struct schedule *schedule, const struct team *team,
                         const struct collective *call, enum form form)
{
    int64_t size = team->size;
    struct call_check *comparison = schedule_scratch(schedule, sizeof *comparison);
    *comparison = (struct call_check){
        .rank = team->rank,
        .size = team->size,
        .inter = call->comm->inter,
        .told = schedule_scratch(schedule, size * (int64_t)sizeof(struct call_claim)),
        .heard = schedule_scratch(schedule, size * (int64_t)sizeof(struct call_claim)),
        .expected = schedule_scratch(schedule, size * (int64_t)sizeof(struct amount)),
        .verdicts = schedule_scratch(schedule, size * (int64_t)sizeof(struct verdict)),
    };
    struct call_claim claim = {.kind = (int)call->kind,
                               .form = (int)form,
                               .root = call->root,
                               .op = call->op ? (int)call->op->code : 0};
    (void)snprintf(claim.name, NAME_BYTES, "%s", current_call.name ? current_call.name : "MPI");
    for (int peer = 0; peer < team->size; peer++) {
        claim.amount = amount_with(call, peer, true);
        comparison->told[peer] = claim;
        comparison->expected[peer] = amount_with(call, peer, false);
    }
    struct blocks told = records(comparison->told, sizeof claim, true);
    struct blocks heard = records(comparison->heard, sizeof claim, true);
    plan_exchange(schedule, team, &told, &heard);
    schedule_call(schedule, compare_claims, comparison);

    /* Across an intercommunicator a verdict reaches its own group by way of the other. */
    struct blocks verdict = records(&comparison->verdict, sizeof(struct verdict), false);
    struct blocks verdicts = records(comparison->verdicts, sizeof(struct verdict), true);
    for (int trips = call->comm->inter ? 2 : 1; trips > 0; trips--) {
        plan_exchange(schedule, team, &verdict, &verdicts);
        schedule_call(schedule, merge_verdicts, comparison);
    }
    schedule_call(schedule, enforce_verdict, comparison);
}
