/* The collectives in an arena in which ranks read each other's blocks: gather, scatter, allgather,
 * all-to-all and reduce-scatter. Each step moves the same piece of every block.
 *
 * Where many ranks all read each other, they do not watch every flag. Each posts only after its
 * children have, and the root then sends word down the hierarchy that all the posts are there. */
#include "coll/node/stage.h"

/* A block for each seat: listed, or else `stride` bytes apart. */
struct seat_blocks {
    struct data first;
    int64_t stride;
    const struct data *listed;
};

struct block_exchange {
    struct node_stage stage;
    enum node_shape shape;
    struct seat_blocks send, receive;
    struct reducer reducer;      /* of a reduce-scatter */
    const uint16_t *others;      /* all seats but ours */
    uint16_t root;               /* of a gather or scatter */
    int reader_count;            /* of our posts: none, the root, or all the others */
    int writer_count;            /* whose posts we read, likewise */
    bool with_root;              /* the one reader or writer is the root */
    bool personal;               /* a post has a place for each seat */
    bool uneven;                 /* the blocks of different seats differ in size */
    const struct family *family; /* NULL if we watch each writer's flag */
    int64_t longest, piece, done;
    char *post;    /* this step's, once it is reserved */
    bool answered; /* the word from the root has come in this step */
};

ALWAYS_INLINE struct data block_of_seat(const struct seat_blocks *blocks, int seat)
{
    if (blocks->listed)
        return blocks->listed[seat];
    return (struct data){address_add(blocks->first.base, seat * blocks->stride),
                         blocks->first.bytes, blocks->first.type};
}

static int64_t piece_of(enum node_shape shape, int places, int64_t longest)
{
    int64_t piece = node_post_bytes(shape, longest);
    return piece * places <= ARENA_POST_BYTES ? piece
                                              : ARENA_POST_BYTES / places / CACHE_LINE * CACHE_LINE;
}

ALWAYS_INLINE int places_in_post(const struct block_exchange *work)
{
    return work->personal && !work->stage.swaps ? work->stage.arena->size : 1;
}

/* Where a reader's piece is in a post. */
ALWAYS_INLINE int64_t place_of(const struct block_exchange *work, int reader, int64_t piece)
{
    return work->personal && !work->stage.swaps ? reader * piece : 0;
}

ALWAYS_INLINE void piece_offer(const struct block_exchange *work, int seat, char *place)
{
    struct data block = block_of_seat(&work->send, seat);
    if (work->done < block.bytes)
        post_fill(&work->stage, place, block, work->done,
                  MIN(work->piece, block.bytes - work->done));
}

ALWAYS_INLINE bool pieces_offer(struct block_exchange *work, struct seats readers)
{
    struct node_stage *stage = &work->stage;
    struct arena *arena = stage->arena;
    if (!work->post) {
        work->post = stage_reserve(stage, work->piece * places_in_post(work), readers);
        if (!work->post)
            return false;
        if (!work->personal)
            piece_offer(work, arena->seat, work->post);
        for (int i = 0; work->personal && i < readers.count; i++)
            piece_offer(work, readers.list[i],
                        work->post + place_of(work, readers.list[i], work->piece));
    }
    if (work->family && !stage_hear(stage, work->family->children, stage->round))
        return false;
    stage_publish(stage, work->post, block_of_seat(&work->send, arena->seat).bytes, readers);
    return true;
}

/* Takes the word that all have posted from our parent, and passes it on. It has the next round. */
ALWAYS_INLINE bool word_relay(struct block_exchange *work)
{
    struct arena *arena = work->stage.arena;
    const struct family *family = work->family;
    uint64_t round = work->stage.round + 1;
    if (family->parent >= 0 && !work->answered && !arena_has_posted(arena, family->parent, round))
        return false;
    work->answered = true;
    stage_met_everyone(&work->stage); /* our readers release nothing until they have the word */
    if (!family->children.count)
        return true;
    const char *post = arena_reserve(arena, round, 0, family->children);
    if (post)
        arena_publish(arena, round, post, 0, family->children);
    return post;
}

/* Where our piece is in a seat's post, and how many bytes of it we can use. As with messages, a
 * block that is too short is no error, if it is no operand and can be read all the same. */
ALWAYS_INLINE struct data piece_find(struct block_exchange *work, int seat, int64_t expected)
{
    struct arena *arena = work->stage.arena;
    struct arena_post post = stage_read(&work->stage, seat, work->stage.round);
    int64_t piece = work->piece;
    if (unlikely(post.total != expected)) {
        if (!work->uneven) {
            piece = piece_of(work->shape, places_in_post(work), post.total);
            work->stage.cut_short |= piece != post.total || work->piece != work->longest;
        }
        if (post.total > expected || work->reducer.op || work->stage.cut_short)
            stage_refuse_size(&work->stage, seat, post.total, expected);
        expected = MIN(expected, post.total);
    }
    int64_t bytes = piece_bytes(expected, work->done, piece);
    return data_of_bytes(post_part(arena, post, place_of(work, arena->seat, piece), bytes), bytes);
}

ALWAYS_INLINE void pieces_take(struct block_exchange *work, struct seats writers)
{
    for (int i = 0; i < writers.count; i++) {
        struct data block = block_of_seat(&work->receive, writers.list[i]);
        struct data piece = piece_find(work, writers.list[i], block.bytes);
        if (piece.bytes)
            post_take(piece.base, block, work->done, piece.bytes);
    }
}

ALWAYS_INLINE void pieces_combine(struct block_exchange *work)
{
    const struct arena *arena = work->stage.arena;
    const char *operands[FEW_RANKS];
    for (int seat = 0; seat < arena->size; seat++)
        operands[seat] = seat == arena->seat
                             ? address_add(block_of_seat(&work->send, seat).base, work->done)
                             : piece_find(work, seat, work->longest).base;
    if (work->stage.error == MPI_SUCCESS)
        reducer_apply(work->reducer, operands, arena->size,
                      address_add(work->receive.first.base, work->done),
                      piece_bytes(work->longest, work->done, work->piece));
}

ALWAYS_INLINE enum stage_progress exchange_advance(struct node_stage *stage)
{
    struct block_exchange *work = CONTAINER_OF(stage, struct block_exchange, stage);
    uint16_t root = work->root;
    const uint16_t *partners = work->with_root ? &root : work->others;
    struct seats writers = {partners, work->writer_count};
    if (work->reader_count && !stage->posted &&
        !pieces_offer(work, (struct seats){partners, work->reader_count}))
        return STAGE_BLOCKED;
    stage->posted = true;
    if (work->family ? !word_relay(work) : !stage_hear(stage, writers, stage->round))
        return STAGE_BLOCKED;
    if (writers.count == stage->arena->size - 1)
        stage_met_everyone(stage);
    if (work->reducer.op)
        pieces_combine(work);
    else
        pieces_take(work, writers);
    work->done += work->piece;
    work->post = NULL;
    work->answered = false;
    stage->round += work->family != NULL;
    return stage_step(stage, stage->round, work->done >= work->longest);
}

/* Leaves the stage and the buffers to the caller. */
ALWAYS_INLINE struct block_exchange exchange_of(const struct node *node, enum collective_kind kind,
                                                int root, int64_t longest)
{
    const struct team *team = node->team;
    bool with_root = node_work_of(kind) == NODE_GATHER && root != team->rank;
    int partners = with_root ? 1 : team->size - 1;
    return (struct block_exchange){
        .shape = node->shape,
        .others = node->others,
        .root = (uint16_t)root,
        .reader_count = kind == (with_root ? COLLECTIVE_SCATTER : COLLECTIVE_GATHER) ? 0 : partners,
        .writer_count = kind == (with_root ? COLLECTIVE_GATHER : COLLECTIVE_SCATTER) ? 0 : partners,
        .with_root = with_root,
        .personal = kind != COLLECTIVE_GATHER && node_work_of(kind) != NODE_ALLGATHER,
        .uneven = kind == COLLECTIVE_ALLGATHERV,
        .longest = longest,
        .piece = longest,
    };
}

/* Irregular blocks are listed, since the caller's arrays may not last. */
static struct seat_blocks seat_blocks_of(struct schedule *schedule, const struct blocks *blocks)
{
    if (!blocks->irregular)
        return (struct seat_blocks){blocks_at(blocks, 0), blocks->stride, blocks->listed};
    int count = schedule->arena->size;
    struct data *listed = schedule_scratch(schedule, count * (int64_t)sizeof *listed);
    for (int seat = 0; seat < count; seat++)
        listed[seat] = blocks_at(blocks, seat);
    return (struct seat_blocks){.listed = listed};
}

bool node_exchange(struct schedule *schedule, const struct team *team,
                   const struct collective *call)
{
    enum node_work kind = node_work_of(call->kind);
    if (kind == NODE_WORKS ||
        (call->op && (!team->few || call->op->user_defined || !call->send.type->dense)))
        return false;
    struct seat_blocks send = seat_blocks_of(schedule, &call->send);
    struct seat_blocks receive = seat_blocks_of(schedule, &call->receive);
    bool rooted = kind == NODE_GATHER, at_root = call->root == team->rank;
    bool sends_only = call->kind == (at_root ? COLLECTIVE_SCATTER : COLLECTIVE_GATHER);
    int64_t longest = (sends_only ? send : receive).first.bytes;
    for (int seat = 0; receive.listed && seat < team->size; seat++)
        longest = MAX(longest, receive.listed[seat].bytes);
    if (!node_takes(schedule, team, kind, longest))
        return false;

    struct block_exchange work = exchange_of(team->node, call->kind, call->root, longest);
    work.stage = stage_at(schedule->arena, schedule->round);
    work.stage.swaps = !rooted && team->size == 2;
    work.send = send;
    work.receive = receive;
    work.piece = piece_of(work.shape, places_in_post(&work), longest);
    if (call->op) {
        work.reducer = (struct reducer){call->op, call->send.type};
        work.send.stride = longest;
    }
    if (!rooted && team->size > node_choices.flat_ranks[work.shape])
        work.family = node_family(team->node, 0);
    stage_state(schedule, &work.stage, sizeof work, exchange_advance, call->send.type,
                call->receive.type);
    if (!call->op && (!rooted || at_root))
        schedule_copy(schedule, block_of_seat(&receive, team->rank),
                      block_of_seat(&send, team->rank));
    return true;
}

SHORT_PATH int node_exchange_at_once(struct node *node, enum collective_kind kind, int root,
                                     const void *send, void *receive, int64_t bytes)
{
    struct arena *arena = node->arenas[FORM_BLOCKING];
    struct block_exchange work = exchange_of(node, kind, root, bytes);
    work.stage = stage_at(arena, node_enter_at_once(node));
    work.send = (struct seat_blocks){data_of_bytes(send, bytes), work.personal ? bytes : 0, NULL};
    work.receive = (struct seat_blocks){data_of_bytes(receive, bytes),
                                        kind == COLLECTIVE_SCATTER ? 0 : bytes, NULL};
    if (node_work_of(kind) != NODE_GATHER && arena->size == 2) {
        work.stage.swaps = true;
        work.reader_count = work.writer_count = 1;
        stage_take_step(&work.stage, exchange_advance);
    } else {
        stage_take_step(&work.stage, exchange_advance);
    }
    if (!work.with_root)
        bytes_copy(block_of_seat(&work.receive, arena->seat).base,
                   block_of_seat(&work.send, arena->seat).base, bytes);
    return work.stage.error;
}
