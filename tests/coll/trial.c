#include "trial.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
enum call {
    BARRIER, BCAST, GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV,
    ALLTOALLW, REDUCE, ALLREDUCE, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER, SCAN, EXSCAN, CALLS
};
/* clang-format on */
enum form { BLOCKING, NONBLOCKING, PERSISTENT };
enum operation { SUM, COMMUTATIVE, NONCOMMUTATIVE };
enum { OTHER_GROUP = 1 << 20, GUARD_WORDS = 4 };

/* Data is counted in pairs of 32-bit words. A datatype holds `words` of them, `stride` apart. */
static const struct layout {
    int words, stride, shift;
} layouts[] = {{1, 1, 0}, {2, 1, 0}, {1, 2, 0}, {2, 3, 1}, {1, -1, 0}, {2, 1, -2}};

struct buffer {
    struct layout layout;
    MPI_Datatype type, *types;
    int *counts, *displacements, *byte_displacements;
    int64_t *starts, words; /* in pairs; in words */
    uint32_t *memory, *expected, *origin;
};

struct trial {
    uint64_t seed, round;
    MPI_Comm comm;
    int rank, size, peers, inter;
    int self, first_peer; /* names that tell the groups apart */
    enum call call;
    enum form form;
    enum operation operation;
    int pairs, root_name, root;
    bool in_place, failed;
    struct buffer send, receive;
    MPI_Op op;
    MPI_Request request;
};

bool trials_spoil, trials_may_fail;
const MPI_Comm *trials_whole;

uint64_t trial_mix(uint64_t one, uint64_t other)
{
    uint64_t value = (one ^ one >> 29) * 0x9e3779b97f4a7c15U + other + 1;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93U;
    return value ^ value >> 32;
}

static int choose(uint64_t seed, int what, int choices)
{
    return (int)(trial_mix(seed, (uint64_t)what) % (uint64_t)choices);
}

/* A pair is the map x -> a x + b. Composing maps is associative, but does not commute. */
static void combine(enum operation operation, const uint32_t left[2], uint32_t right[2])
{
    uint32_t a = right[0], b = right[1];
    right[0] = operation == NONCOMMUTATIVE ? left[0] * a : left[0] + a;
    right[1] = operation == NONCOMMUTATIVE ? left[0] * b + left[1] : left[1] + b;
}

static void combine_all(enum operation operation, const uint32_t *in, uint32_t *inout, int count,
                        MPI_Datatype type)
{
    int size;
    MPI_Aint bound, extent, shift, span;
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &bound, &extent);
    MPI_Type_get_true_extent(type, &shift, &span);
    int64_t stride = extent / size;
    for (int64_t pair = 0; pair < (int64_t)count * size / 8; pair++) {
        int64_t at = shift / 4 + 2 * pair * stride;
        uint32_t left[] = {in[at], in[at + stride]}, right[] = {inout[at], inout[at + stride]};
        combine(operation, left, right);
        inout[at] = right[0];
        inout[at + stride] = right[1];
    }
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    combine_all(COMMUTATIVE, in, inout, *count, *type);
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    combine_all(NONCOMMUTATIVE, in, inout, *count, *type);
}

static bool is_irregular(enum call call)
{
    return call == GATHERV || call == SCATTERV || call == ALLGATHERV || call == ALLTOALLV ||
           call == ALLTOALLW;
}

/* Where the block of `rank` starts in a reduce-scatter, whose total is the same in both groups. */
static int64_t scatter_start(const struct trial *t, int64_t rank)
{
    int64_t total = (int64_t)t->pairs * t->size * (t->inter ? t->peers : 1);
    return t->call == REDUCE_SCATTER ? total * rank * rank / t->size / t->size
                                     : total * rank / t->size;
}

/* Symmetric, as MPI_IN_PLACE needs. */
static int pairs_between(const struct trial *t, int from, int to)
{
    if (!is_irregular(t->call))
        return t->pairs;
    int key = t->call == ALLGATHERV ? from : (from + 1) % 997 * ((to + 1) % 997) + from + to;
    return t->pairs * choose(t->seed, 100 + key, 4) / 2;
}

static void pair_of(const struct trial *t, int from, int to, int64_t index, uint32_t pair[2])
{
    bool personal =
        t->call >= GATHER && t->call <= ALLTOALLW && t->call != ALLGATHER && t->call != ALLGATHERV;
    uint64_t whom = (uint64_t)from << 32 | (uint64_t)(personal ? to : 0);
    uint64_t value = trial_mix(t->seed + t->round + (uint64_t)index, whom);
    pair[0] = (uint32_t)value | 1;
    pair[1] = (uint32_t)(value >> 32);
}

static void put(const struct buffer *buffer, uint32_t *memory, int64_t at, const uint32_t pair[2])
{
    uint32_t *origin = memory + (buffer->origin - buffer->memory) + buffer->layout.shift;
    origin[2 * at * buffer->layout.stride] = pair[0];
    origin[(2 * at + 1) * buffer->layout.stride] = pair[1];
}

static void put_block(const struct trial *t, const struct buffer *buffer, uint32_t *memory,
                      int block, int from, int to)
{
    for (int i = 0; i < buffer->counts[block] * buffer->layout.words / 2; i++) {
        uint32_t pair[2];
        pair_of(t, from, to, i, pair);
        put(buffer, memory, buffer->starts[block] + i, pair);
    }
}

static MPI_Datatype type_of(struct layout layout)
{
    if (layout.words == 1 && layout.stride == 1)
        return MPI_UINT32_T;
    MPI_Datatype spread, type;
    int places[] = {layout.shift, layout.shift + layout.stride};
    MPI_Type_create_indexed_block(layout.words, 1, places, MPI_UINT32_T, &spread);
    MPI_Type_create_resized(spread, 0, (MPI_Aint)4 * layout.words * layout.stride, &type);
    MPI_Type_free(&spread);
    MPI_Type_commit(&type);
    return type;
}

/* Irregular blocks lie in reverse order, with gaps. */
static void buffer_open(const struct trial *t, struct buffer *buffer, int layout, int blocks,
                        const int *pairs)
{
    size_t n = (size_t)blocks;
    *buffer = (struct buffer){.layout = layouts[layout],
                              .type = type_of(layouts[layout]),
                              .types = calloc(n, sizeof(MPI_Datatype)),
                              .counts = calloc(3 * n, sizeof(int)),
                              .starts = calloc(n, sizeof(int64_t))};
    buffer->displacements = buffer->counts + n;
    buffer->byte_displacements = buffer->counts + 2 * n;
    int stride = buffer->layout.stride;
    int64_t end = 0;
    for (int i = 0; i < blocks; i++) {
        int block = is_irregular(t->call) ? blocks - 1 - i : i;
        end += is_irregular(t->call) && blocks > 1 && i % 2;
        buffer->starts[block] = end;
        buffer->counts[block] = 2 * pairs[block] / buffer->layout.words;
        buffer->displacements[block] = (int)(2 * end / buffer->layout.words);
        buffer->byte_displacements[block] = (int)(8 * end * stride);
        buffer->types[block] = buffer->type;
        end += pairs[block];
    }
    buffer->words = 2 * end * abs(stride) + 2 * GUARD_WORDS;
    buffer->memory = malloc(2 * (size_t)buffer->words * sizeof(uint32_t));
    buffer->expected = buffer->memory + buffer->words;
    buffer->origin = buffer->memory + (stride > 0 ? GUARD_WORDS : buffer->words - GUARD_WORDS);
}

static void buffers_open(struct trial *t)
{
    bool scatter = t->call == SCATTER || t->call == SCATTERV;
    bool each_way = t->call >= ALLTOALL && t->call <= ALLTOALLW;
    bool in_blocks = t->call == REDUCE_SCATTER_BLOCK || t->call == REDUCE_SCATTER;
    int sends = in_blocks ? t->size : scatter || each_way ? t->peers : 1;
    int receives = t->call >= GATHER && t->call <= ALLTOALLW && !scatter ? t->peers : 1;
    int *pairs = calloc((size_t)t->size + (size_t)t->peers, sizeof(int));
    int layout[2];
    for (int side = 0; side < 2; side++) {
        int key = 1000 + 2 * t->self + (t->call < REDUCE ? side : 0);
        bool plain = choose(t->seed, 9, 2);
        layout[side] = plain ? 0 : choose(t->seed, key, sizeof layouts / sizeof *layouts);
    }
    for (int i = 0; i < sends; i++)
        pairs[i] = in_blocks ? (int)(scatter_start(t, i + 1) - scatter_start(t, i))
                             : pairs_between(t, t->self,
                                             sends > 1 || scatter || each_way ? t->first_peer + i
                                                                              : t->root_name);
    buffer_open(t, &t->send, layout[0], sends, pairs);
    if (in_blocks)
        pairs[0] = pairs[t->rank];
    for (int i = 0; i < receives && !in_blocks; i++)
        pairs[i] = pairs_between(t, scatter ? t->root_name : t->first_peer + i, t->self);
    if (in_blocks && t->in_place)
        pairs[0] = (int)scatter_start(t, t->size);
    buffer_open(t, &t->receive, layout[1], receives, pairs);
    free(pairs);
}

static void fill_reduction(struct trial *t)
{
    struct buffer *input = t->in_place ? &t->receive : &t->send;
    bool in_blocks = t->call == REDUCE_SCATTER_BLOCK || t->call == REDUCE_SCATTER;
    int64_t total = in_blocks ? scatter_start(t, t->size) : t->pairs;
    uint32_t left[2], right[2];
    for (int64_t i = 0; i < total; i++) {
        pair_of(t, t->self, 0, i, left);
        put(input, input->memory, i, left);
        put(input, input->expected, i, left);
    }
    int operands = t->call == SCAN ? t->rank + 1 : t->call == EXSCAN ? t->rank : t->peers;
    if (!operands || (t->call == REDUCE && t->self != t->root_name))
        return;
    int64_t start = in_blocks ? scatter_start(t, t->rank) : 0;
    for (int64_t i = start; i < (in_blocks ? scatter_start(t, t->rank + 1) : total); i++) {
        pair_of(t, t->first_peer + operands - 1, 0, i, right);
        for (int peer = operands - 2; peer >= 0; peer--) {
            pair_of(t, t->first_peer + peer, 0, i, left);
            combine(t->operation, left, right);
        }
        put(&t->receive, t->receive.expected, i - start, right);
    }
}

static void fill_movement(struct trial *t)
{
    struct buffer *send = &t->send, *receive = &t->receive;
    bool at_root = t->self == t->root_name;
    bool scatter = t->call == SCATTER || t->call == SCATTERV;
    bool gather = t->call == GATHER || t->call == GATHERV;
    bool each_way = t->call >= ALLTOALL;
    for (int i = 0; i < (scatter || each_way ? t->peers : 1); i++)
        put_block(t, send, send->memory, i, t->self, gather ? t->root_name : t->first_peer + i);
    memcpy(send->expected, send->memory, (size_t)send->words * sizeof(uint32_t));
    if (scatter || t->call == BCAST) {
        if (t->call == BCAST && at_root)
            put_block(t, receive, receive->memory, 0, t->self, 0);
        if ((t->root >= 0 && !t->in_place) || (t->call == BCAST && at_root))
            put_block(t, receive, receive->expected, 0, t->root_name, t->self);
        return;
    }
    for (int i = 0; i < t->peers && (at_root || !gather); i++) {
        put_block(t, receive, receive->expected, i, t->first_peer + i, t->self);
        if (t->in_place && (each_way || i == t->rank))
            put_block(t, receive, receive->memory, i, t->self, i);
    }
}

static void fill(struct trial *t)
{
    memset(t->send.memory, 0x5a, 2 * (size_t)t->send.words * sizeof(uint32_t));
    memset(t->receive.memory, 0xa5, 2 * (size_t)t->receive.words * sizeof(uint32_t));
    if (t->call >= REDUCE)
        fill_reduction(t);
    else if (t->call != BARRIER)
        fill_movement(t);
}

static void insist(const struct trial *t, bool condition, const char *what, int64_t number)
{
    if (condition)
        return;
    fprintf(stderr,
            "trial %llu, rank %d of %d%s: call %d, form %d, operation %d, %d pairs, root %d%s: "
            "%s %lld\n",
            (unsigned long long)t->seed, t->rank, t->size, t->inter ? " (inter)" : "", t->call,
            t->form, t->operation, t->pairs, t->root, t->in_place ? ", in place" : "", what,
            (long long)number);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void note_outcome(struct trial *t, int error, const char *what)
{
    int class = MPI_SUCCESS;
    if (error != MPI_SUCCESS)
        MPI_Error_class(error, &class);
    bool excused = trials_may_fail && (class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED);
    insist(t, error == MPI_SUCCESS || excused, what, error);
    t->failed |= excused;
}

static void verify(const struct trial *t, const struct buffer *buffer, const char *what)
{
    if (memcmp(buffer->memory, buffer->expected, (size_t)buffer->words * sizeof(uint32_t)) != 0)
        for (int64_t i = 0; i < buffer->words; i++)
            insist(t, buffer->memory[i] == buffer->expected[i], what, i);
}

static int call(struct trial *t)
{
#define IN_FORM(name, immediate, ...)                                                              \
    (t->form == BLOCKING      ? MPI_##name(__VA_ARGS__)                                            \
     : t->form == NONBLOCKING ? MPI_##immediate(__VA_ARGS__, &t->request)                          \
                              : MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &t->request))
    const struct buffer *s = &t->send, *r = &t->receive;
    bool scatter = t->call == SCATTER || t->call == SCATTERV;
    void *out = t->in_place && !scatter ? MPI_IN_PLACE : s->origin;
    void *in = t->in_place && scatter ? MPI_IN_PLACE : r->origin;
    int sent = s->counts[0], received = r->counts[0];
    switch (t->call) {
    case BARRIER:
        return IN_FORM(Barrier, Ibarrier, t->comm);
    case BCAST:
        return IN_FORM(Bcast, Ibcast, in, received, r->type, t->root, t->comm);
    case GATHER:
        return IN_FORM(Gather, Igather, out, sent, s->type, in, received, r->type, t->root,
                       t->comm);
    case GATHERV:
        return IN_FORM(Gatherv, Igatherv, out, sent, s->type, in, r->counts, r->displacements,
                       r->type, t->root, t->comm);
    case SCATTER:
        return IN_FORM(Scatter, Iscatter, out, sent, s->type, in, received, r->type, t->root,
                       t->comm);
    case SCATTERV:
        return IN_FORM(Scatterv, Iscatterv, out, s->counts, s->displacements, s->type, in, received,
                       r->type, t->root, t->comm);
    case ALLGATHER:
        return IN_FORM(Allgather, Iallgather, out, sent, s->type, in, received, r->type, t->comm);
    case ALLGATHERV:
        return IN_FORM(Allgatherv, Iallgatherv, out, sent, s->type, in, r->counts, r->displacements,
                       r->type, t->comm);
    case ALLTOALL:
        return IN_FORM(Alltoall, Ialltoall, out, sent, s->type, in, received, r->type, t->comm);
    case ALLTOALLV:
        return IN_FORM(Alltoallv, Ialltoallv, out, s->counts, s->displacements, s->type, in,
                       r->counts, r->displacements, r->type, t->comm);
    case ALLTOALLW:
        return IN_FORM(Alltoallw, Ialltoallw, out, s->counts, s->byte_displacements, s->types, in,
                       r->counts, r->byte_displacements, r->types, t->comm);
    case REDUCE:
        return IN_FORM(Reduce, Ireduce, out, in, sent, s->type, t->op, t->root, t->comm);
    case ALLREDUCE:
        return IN_FORM(Allreduce, Iallreduce, out, in, sent, s->type, t->op, t->comm);
    case REDUCE_SCATTER_BLOCK:
        return IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, out, in, sent, s->type, t->op,
                       t->comm);
    case REDUCE_SCATTER:
        return IN_FORM(Reduce_scatter, Ireduce_scatter, out, in, s->counts, s->type, t->op,
                       t->comm);
    case SCAN:
        return IN_FORM(Scan, Iscan, out, in, sent, s->type, t->op, t->comm);
    default:
        return IN_FORM(Exscan, Iexscan, out, in, sent, s->type, t->op, t->comm);
    }
#undef IN_FORM
}

static void place_in_communicator(struct trial *t)
{
    MPI_Comm_rank(t->comm, &t->rank);
    MPI_Comm_size(t->comm, &t->size);
    MPI_Comm_test_inter(t->comm, &t->inter);
    t->self = t->rank;
    t->peers = t->size;
    if (!t->inter)
        return;
    MPI_Comm_remote_size(t->comm, &t->peers);
    MPI_Group groups[3];
    int leaders[2];
    MPI_Comm_group(t->comm, &groups[0]);
    MPI_Comm_remote_group(t->comm, &groups[1]);
    MPI_Comm_group(trials_whole ? *trials_whole : MPI_COMM_WORLD, &groups[2]);
    for (int i = 0; i < 3; i++) {
        if (i < 2)
            MPI_Group_translate_ranks(groups[i], 1, (int[]){0}, groups[2], &leaders[i]);
        MPI_Group_free(&groups[i]);
    }
    *(leaders[0] < leaders[1] ? &t->first_peer : &t->self) += OTHER_GROUP;
}

static void choose_root(struct trial *t)
{
    int group = t->inter ? choose(t->seed, 5, 2) * OTHER_GROUP : 0;
    bool among_peers = group == t->first_peer;
    t->root = choose(t->seed, 6, among_peers ? t->peers : t->size);
    t->root_name = group + t->root;
    if (!among_peers)
        t->root = t->self == t->root_name ? MPI_ROOT : MPI_PROC_NULL;
}

/* As many blocks are small as are large, on a logarithmic scale. */
static int choose_pairs(uint64_t seed, int most)
{
    int bits = 1;
    while (most >> bits)
        bits++;
    int limit = most >> choose(seed, 3, bits);
    return limit - choose(seed, 4, limit / 2 + 2);
}

/* Small send buffers may be used again as soon as the collective has started. */
static void spoil_send_buffer(struct trial *t)
{
    if (!trials_spoil || t->form == BLOCKING)
        return;
    memset(t->send.memory, 0x33, 2 * (size_t)t->send.words * sizeof(uint32_t));
    if (t->call == BCAST && t->self == t->root_name)
        memset(t->receive.memory, 0x33, 2 * (size_t)t->receive.words * sizeof(uint32_t));
}

struct trial *trial_begin(MPI_Comm comm, uint64_t seed, int most_bytes)
{
    struct trial *t = calloc(1, sizeof *t);
    *t = (struct trial){.seed = seed, .comm = comm, .op = MPI_SUM, .request = MPI_REQUEST_NULL};
    place_in_communicator(t);
    t->call = (enum call)choose(seed, 0, t->inter ? SCAN : CALLS);
    t->form = (enum form)choose(seed, 1, 3);
    t->operation = choose(seed, 2, 2) ? SUM : (enum operation)(1 + choose(seed, 8, 2));
    t->pairs = choose_pairs(seed, most_bytes / 8);
    choose_root(t);
    bool only_at_root = t->call == REDUCE || (t->call >= GATHER && t->call <= SCATTERV);
    t->in_place = !t->inter && t->call > BCAST && choose(seed, 7, 3) == 0 &&
                  (!only_at_root || t->rank == t->root);
    if (t->operation != SUM)
        MPI_Op_create(t->operation == COMMUTATIVE ? add : compose, t->operation == COMMUTATIVE,
                      &t->op);
    buffers_open(t);
    fill(t);
    int error = call(t);
    if (t->form == PERSISTENT && error == MPI_SUCCESS)
        error = MPI_Start(&t->request);
    note_outcome(t, error, "failed with error");
    spoil_send_buffer(t);

    /* The collective must keep what it still needs. */
    if (t->operation != SUM)
        MPI_Op_free(&t->op);
    for (struct buffer *buffer = &t->send; buffer; buffer = buffer == &t->send ? &t->receive : NULL)
        if (buffer->type != MPI_UINT32_T)
            MPI_Type_free(&buffer->type);
    return t;
}

static void finish(struct trial *t)
{
    note_outcome(t, MPI_Wait(&t->request, MPI_STATUS_IGNORE), "waiting failed with error");
    if (t->failed)
        return;
    verify(t, &t->send, "sendbuf changed at word");
    verify(t, &t->receive, "recvbuf is wrong at word");
}

static void buffer_close(struct buffer *buffer)
{
    free(buffer->types);
    free(buffer->counts);
    free(buffer->starts);
    free(buffer->memory);
}

bool trial_end(struct trial *t)
{
    finish(t);
    if (t->form == PERSISTENT && t->request != MPI_REQUEST_NULL) {
        t->round++;
        fill(t);
        note_outcome(t, MPI_Start(&t->request), "starting again failed with error");
        spoil_send_buffer(t);
        finish(t);
        MPI_Request_free(&t->request);
    }
    buffer_close(&t->send);
    buffer_close(&t->receive);
    bool succeeded = !t->failed;
    free(t);
    return succeeded;
}

void trials_run(MPI_Comm comm, uint64_t first, int count, int most_bytes)
{
    for (int i = 0; i < count; i++)
        trial_end(trial_begin(comm, first + (uint64_t)i, most_bytes));
}
