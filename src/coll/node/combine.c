/* Reduction within one circle of an arena. Operands are combined straight out of the posts. */
#include "coll/node/stage.h"

struct combination {
    struct node_stage stage;
    const struct circle *circle;
    int size; /* the circle's */
    struct reducer reducer;
    struct data input, output;
    bool to_all;
    bool collects; /* this rank gets the result */
    int64_t piece; /* the bytes that one rank combines in a step */
    int64_t done;
    char *post; /* of a reduction by shares: this step's, once it is reserved */
};

/* Finds `bytes` at `offset` in each other member's post, and checks the post's size. */
ALWAYS_INLINE void operands_find(struct combination *work, uint64_t round, int64_t offset,
                                 int64_t bytes, const char **operands)
{
    const struct circle *circle = work->circle;
    for (int i = 0; i < work->size - 1; i++) {
        struct arena_post post = stage_read(&work->stage, circle->others[i], round);
        if (likely(post.total == work->input.bytes)) {
            operands[i + (i >= circle->own)] = post_part(work->stage.arena, post, offset, bytes);
        } else {
            stage_refuse_size(&work->stage, circle->others[i], post.total, work->input.bytes);
            work->stage.cut_short = true;
        }
    }
}

/* Every rank that gets the result combines all of it. */
ALWAYS_INLINE enum stage_progress whole_advance(struct node_stage *stage)
{
    struct combination *work = CONTAINER_OF(stage, struct combination, stage);
    const struct circle *circle = work->circle;
    struct seats others = {circle->others, work->size - 1};
    int64_t bytes = MIN(work->piece, work->input.bytes - work->done);
    if ((work->to_all || !work->collects) && !stage->posted) {
        struct seats readers =
            work->to_all ? others : (struct seats){&circle->seats[circle->head], 1};
        char *post = stage_reserve(stage, work->piece, readers);
        if (!post)
            return STAGE_BLOCKED;
        post_fill(stage, post, work->input, work->done, bytes);
        stage_publish(stage, post, work->input.bytes, readers);
        stage->posted = true;
    }
    if (work->collects) {
        if (!stage_hear(stage, others, stage->round))
            return STAGE_BLOCKED;
        const char *operands[CIRCLE_MOST];
        operands_find(work, stage->round, 0, bytes, operands);
        operands[circle->own] = address_add(work->input.base, work->done);
        if (likely(!stage->cut_short))
            reducer_apply(work->reducer, operands, work->size,
                          address_add(work->output.base, work->done), bytes);
        if (work->size == stage->arena->size)
            stage_met_everyone(stage);
    }
    work->done += bytes;
    return stage_step(stage, stage->round, work->done == work->input.bytes);
}

/* In a chain, from the last member to the first: each combines its input with the post of the one
 * after it, straight into its own. That is one pass over the data for each, but they take turns. */
static enum stage_progress chain_advance(struct node_stage *stage)
{
    struct combination *work = CONTAINER_OF(stage, struct combination, stage);
    int own = work->circle->own;
    const uint16_t *seats = work->circle->seats;
    bool last = own == work->size - 1;
    if (!last && !stage_hear(stage, (struct seats){&seats[own + 1], 1}, stage->round))
        return STAGE_BLOCKED;
    struct seats reader = {&seats[MAX(own - 1, 0)], 1};
    char *out = own ? arena_reserve(stage->arena, stage->round, work->piece, reader)
                    : address_add(work->output.base, work->done);
    if (!out)
        return STAGE_BLOCKED;
    int64_t total = work->input.bytes, bytes = MIN(work->piece, total - work->done);
    if (last) {
        post_fill(stage, out, work->input, work->done, bytes);
    } else {
        struct arena_post post = arena_read(stage->arena, seats[own + 1], stage->round);
        const char *operands[] = {address_add(work->input.base, work->done), post.bytes};
        stage->arena->stores.mark = 0; /* the kind of store is not ours to choose */
        stage->cut_short = post.total != total;
        if (stage->cut_short)
            stage_refuse_size(stage, seats[own + 1], post.total, total);
        else
            reducer_apply(work->reducer, operands, 2, out, bytes);
    }
    if (own) /* no rank has a size of 0 here, so that passes an error on */
        arena_publish(stage->arena, stage->round, out, stage->cut_short ? 0 : total, reader);
    work->done += bytes;
    return stage_step(stage, stage->round, work->done == total);
}

/* By shares: the vector is cut into stretches, and each stretch into one share for each member. A
 * post has a place for each member. The others' places hold our input to their shares of this
 * step's stretch, and our own holds our share of the result of the stretch before. */

/* Where a member's share begins, in the stretch `back` before this step's. */
static int64_t share_start(const struct combination *work, int back, int member)
{
    return work->done + (member - back * work->circle->size) * work->piece;
}

static int64_t share_bytes(const struct combination *work, int64_t start)
{
    return start < 0 ? 0 : piece_bytes(work->input.bytes, start, work->piece);
}

static bool shares_offer(struct combination *work)
{
    const struct circle *circle = work->circle;
    work->post = arena_reserve(work->stage.arena, work->stage.round, circle->size * work->piece,
                               circle_others(circle));
    for (int i = 0; work->post && i < circle->size; i++) {
        int64_t start = share_start(work, 0, i);
        if (i != circle->own)
            post_fill(&work->stage, work->post + i * work->piece, work->input, start,
                      share_bytes(work, start));
    }
    return work->post;
}

/* Our share of the stretch before this step's. */
static void share_combine(struct combination *work)
{
    int own = work->circle->own;
    int64_t start = share_start(work, 1, own), bytes = share_bytes(work, start);
    const char *operands[CIRCLE_MOST];
    operands_find(work, work->stage.round - 1, own * work->piece, bytes, operands);
    if (work->stage.cut_short)
        return;
    operands[own] = address_add(work->input.base, start);
    char *place = work->post + own * work->piece;
    reducer_apply(work->reducer, operands, work->size,
                  work->collects ? address_add(work->output.base, start) : place, bytes);
    if (work->to_all)
        post_fill(&work->stage, place, work->output, start, bytes);
}

/* The others' shares of the stretch before that. */
static void shares_collect(const struct combination *work)
{
    const struct circle *circle = work->circle;
    for (int i = 0; i < circle->size; i++) {
        int64_t start = share_start(work, 2, i), bytes = share_bytes(work, start);
        if (i == circle->own || !bytes)
            continue;
        struct arena_post post = stage_read(&work->stage, circle->seats[i], work->stage.round - 1);
        post_take(post.bytes + i * work->piece, work->output, start, bytes);
    }
}

static enum stage_progress shares_advance(struct node_stage *stage)
{
    struct combination *work = CONTAINER_OF(stage, struct combination, stage);
    struct seats others = circle_others(work->circle);
    bool posting = share_start(work, 1, 0) < work->input.bytes;
    if (posting && !stage->posted && !shares_offer(work))
        return STAGE_BLOCKED;
    stage->posted = true;
    if (work->done && !stage_hear(stage, others, stage->round - 1))
        return STAGE_BLOCKED;
    if (work->done && posting)
        share_combine(work);
    if (stage->cut_short)
        return stage_step(stage, stage->round, true);
    if (posting)
        arena_publish(stage->arena, stage->round, work->post, work->input.bytes, others);
    if (work->collects)
        shares_collect(work);
    work->done += work->size * work->piece;
    return stage_step(stage, stage->round - 1,
                      share_start(work, work->collects ? 2 : 1, 0) >= work->input.bytes);
}

ALWAYS_INLINE struct combination combination_of(struct node_stage stage,
                                                const struct circle *circle, struct reducer reducer,
                                                const void *input, void *output, int64_t bytes,
                                                bool to_all)
{
    return (struct combination){.stage = stage,
                                .circle = circle,
                                .size = circle->size,
                                .reducer = reducer,
                                .input = data_of_bytes(input, bytes),
                                .output = data_of_bytes(output, bytes),
                                .to_all = to_all,
                                .collects = to_all || circle->own == circle->head,
                                .piece = bytes};
}

void node_combine(struct schedule *schedule, const struct circle *circle, struct operands operands,
                  bool to_all)
{
    enum node_shape shape = schedule->arena->team->node->shape;
    int64_t bytes = operand_bytes(schedule, operands.count);
    struct node_stage stage =
        stage_at(schedule->arena, schedule->round + (uint64_t)circle->level * ROUNDS_A_STAGE);
    struct combination work =
        combination_of(stage, circle, (struct reducer){schedule->op, schedule->type},
                       operands.input, operands.output, bytes, to_all);
    work.piece = node_post_bytes(shape, bytes);
    if (!to_all && circle->head == 0 && node_chains(shape, circle->size, bytes)) {
        stage_state(schedule, &work.stage, sizeof work, chain_advance, NULL, NULL);
        return;
    }
    bool by_shares = bytes > node_choices.shares_bytes[to_all][shape];
    work.stage.swaps = to_all && !by_shares && schedule->arena->size == 2;
    if (by_shares) {
        int64_t most = ARENA_POST_BYTES / work.size / CACHE_LINE * CACHE_LINE;
        work.piece = MIN(ROUND_UP((work.piece + work.size - 1) / work.size, CACHE_LINE), most);
    }
    stage_state(schedule, &work.stage, sizeof work, by_shares ? shares_advance : whole_advance,
                NULL, NULL);
}

SHORT_PATH int node_combine_at_once(struct node *node, int root, struct reducer reducer,
                                    const void *input, void *output, int64_t bytes)
{
    const struct circle *circle = hierarchy_family(node->hierarchy, MAX(root, 0))->circles;
    struct node_stage stage = stage_at(node->arenas[FORM_BLOCKING], node_enter_at_once(node));
    struct combination work =
        combination_of(stage, circle, reducer, input, output, bytes, root == ROOT_EVERYONE);
    if (work.to_all && work.size == 2) {
        work.stage.swaps = true;
        stage_take_step(&work.stage, whole_advance);
        return work.stage.error;
    }
    stage_take_step(&work.stage, whole_advance);
    return work.stage.error;
}
