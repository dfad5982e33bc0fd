/* Broadcast in an arena. The root posts each piece once for all its children, and so does each head
 * of a circle for its own. */
#include "coll/node/stage.h"

struct spread {
    struct node_stage stage;
    enum node_shape shape;
    int parent;
    struct seats children;
    struct data data;
    int64_t total, done; /* the root's bytes, which we follow even if ours differ */
};

ALWAYS_INLINE enum stage_progress spread_advance(struct node_stage *stage)
{
    struct spread *spread = CONTAINER_OF(stage, struct spread, stage);
    struct arena *arena = stage->arena;
    struct arena_post from = {.total = spread->total};
    if (spread->parent >= 0) {
        if (!stage->heard && !arena_has_posted(arena, spread->parent, stage->round))
            return STAGE_BLOCKED;

        from = arena_read(arena, spread->parent, stage->round);
        if (unlikely(from.total != spread->total)) {
            stage_refuse_size(stage, spread->parent, from.total, spread->total);
            spread->total = from.total;
        }
    }
    int64_t piece = node_post_bytes(spread->shape, from.total);
    int64_t bytes = MIN(piece, from.total - spread->done);
    if (spread->parent >= 0 && !stage->heard++)
        post_part(arena, from, 0, bytes);
    if (spread->children.count) {
        char *post = arena_reserve(arena, stage->round, piece, spread->children);
        if (!post)
            return STAGE_BLOCKED;
        if (spread->parent >= 0)
            post_fill(stage, post, data_of_bytes(from.bytes, bytes), 0, bytes);
        else
            post_fill(stage, post, spread->data, spread->done, bytes);
        arena_publish(arena, stage->round, post, from.total, spread->children);
    }
    if (spread->parent >= 0 && spread->done < spread->data.bytes)
        post_take(from.bytes, spread->data, spread->done,
                  MIN(bytes, spread->data.bytes - spread->done));
    spread->done += bytes;
    return stage_step(stage, stage->round, spread->done == from.total);
}

void node_spread(struct schedule *schedule, int parent, struct seats children, struct data data)
{
    struct spread spread = {stage_at(schedule->arena, schedule->round),
                            schedule->arena->team->node->shape,
                            parent,
                            children,
                            data,
                            data.bytes,
                            0};
    schedule->round += ROUNDS_A_STAGE;
    stage_state(schedule, &spread.stage, sizeof spread, spread_advance, data.type, NULL);
}

SHORT_PATH int node_spread_at_once(struct node *node, int root, void *buffer, int64_t bytes)
{
    struct arena *arena = node->arenas[FORM_BLOCKING];
    struct spread spread = {stage_at(arena, node_enter_at_once(node)),
                            node->shape,
                            root,
                            {node->others, 0},
                            data_of_bytes(buffer, bytes),
                            bytes,
                            0};
    if (root != arena->seat)
        return stage_run(&spread.stage, spread_advance);
    spread.parent = -1;
    spread.children.count = arena->size - 1;
    return stage_run(&spread.stage, spread_advance);
}
