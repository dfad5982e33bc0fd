#include "coll/node/board.h"

#include "endpoint/outbox.h"

struct board_effort board_effort;

struct node_board *board_new(struct board_seat *seats, const struct team *team, bool for_tasks)
{
    static const _Atomic uint64_t always = 1;
    struct node_board *board =
        memory_zeroed(1, sizeof *board + (size_t)team->size * sizeof *board->readers);
    board->seats = seats;
    board->own = &seats[team->rank];
    board->swap_out = &board->own->swap;
    board->swap_in = &seats[!team->rank].swap;
    board->team = team;
    board->size = team->size;
    board->seat = team->rank;
    board->has_waiters = for_tasks || team->size > 64 ? &always : board->own->waiters;
    board->for_tasks = for_tasks;
    board->next_round = ROUNDS_A_COLLECTIVE;
    return board;
}

static int process_in_seat(const struct node_board *board, int seat)
{
    return group_job_rank(board->team->comm->group, team_member(board->team, seat));
}

bool board_reclaim(struct node_board *board, uint64_t round)
{
    uint64_t reclaimed = board->latest;
    for (int seat = 0; seat < board->team->size; seat++) {
        struct board_reader *reader = &board->readers[seat];
        if (seat == board->team->rank || reader->released >= reader->owed)
            continue;
        if (reader->released < round) {
            const _Atomic uint64_t *word = &board->seats[seat].released;
            /* Acquire: pairs with the release in board_release(). */
            reader->released = atomic_load_explicit(word, memory_order_acquire);
            if (reader->released < MIN(round, reader->owed))
                return board_must_wait(board, seat, word, reader->released);
            board_effort.flags_awaited++;
        }
        if (reader->released < reader->owed)
            reclaimed = MIN(reclaimed, reader->released);
    }
    board->reclaimed = MAX(board->reclaimed, reclaimed);
    return true;
}

/* Small posts keep to the front of the ring, so that the rest is never touched. */
char *board_reserve_in_ring(struct node_board *board, uint64_t round, int64_t bytes)
{
    enum { POSTS_AHEAD = 32, RING_LEAST_BYTES = 8 * BOARD_SEGMENT_BYTES };
    bytes = ROUND_UP(bytes, CACHE_LINE);
    int64_t limit = MIN(MAX(POSTS_AHEAD * bytes, RING_LEAST_BYTES), BOARD_RING_BYTES);
    int64_t start = board->head + bytes <= limit ? board->head : 0;
    int64_t end = ROUND_UP(start + bytes, BOARD_SEGMENT_BYTES) / BOARD_SEGMENT_BYTES;
    /* The rest of a segment that we are in the middle of was reclaimed when we entered it. */
    uint64_t needed = 0;
    for (int64_t i = ROUND_UP(start, BOARD_SEGMENT_BYTES) / BOARD_SEGMENT_BYTES; i < end; i++)
        needed = MAX(needed, board->segment_rounds[i]);
    if (needed > board->reclaimed && !board_reclaim(board, needed))
        return NULL;
    for (int64_t i = start / BOARD_SEGMENT_BYTES; i < end; i++)
        board->segment_rounds[i] = round;
    board->head = start + bytes;
    return board->own->ring + start;
}

static void wake(const struct node_board *board, int seat)
{
    static const uint64_t frame = FRAME_BOARD_CHANGED;
    if (board->for_tasks)
        frame_send(endpoint_of(process_in_seat(board, seat)), &frame, sizeof frame, NULL, 0);
    else
        engine_wake_peer(process_in_seat(board, seat));
}

void board_wake_waiters(struct node_board *board)
{
    /* Pairs with board_watch(): either we see its bit, or it sees what we have just stored. A
     * thread needs no such fence, since it looks again before it sleeps for long: see
     * engine/sleep.h. */
    if (board->for_tasks)
        atomic_thread_fence(memory_order_seq_cst);
    for (int first = 0; first < board->team->size; first += 64) {
        _Atomic uint64_t *word = &board->own->waiters[first / 64];
        if (!atomic_load_explicit(word, memory_order_relaxed))
            continue;
        for (uint64_t bits = atomic_exchange(word, 0); bits; bits &= bits - 1)
            wake(board, first + __builtin_ctzll(bits));
    }
}

/* Relaxed: whoever goes on loads the word again. */
static bool has_changed(const struct node_board *board)
{
    return atomic_load_explicit(board->awaited.word, memory_order_relaxed) != board->awaited.value;
}

bool board_watch(struct node_board *board)
{
    int own = board->team->rank;
    _Atomic uint64_t *word = &board->seats[board->awaited.seat].waiters[own / 64];
    uint64_t bit = UINT64_C(1) << own % 64;
    /* Sequentially consistent, all three: they pair with board_wake_waiters(). */
    if (!(atomic_load(word) & bit))
        atomic_fetch_or(word, bit);
    return atomic_load(board->awaited.word) == board->awaited.value;
}

void board_blocker(const struct node_board *board, struct blocker *blocker)
{
    *blocker = (struct blocker){.cause = CAUSE_STRAGGLER,
                                .peer = process_in_seat(board, board->awaited.seat),
                                .tag = -1,
                                .context = board->team->comm->id + CONTEXT_COLLECTIVE};
}

struct board_wait {
    struct wait wait;
    struct node_board *board;
};

static bool wait_done(struct wait *wait)
{
    struct node_board *board = CONTAINER_OF(wait, struct board_wait, wait)->board;
    return has_changed(board) || !board_watch(board);
}

static void wait_blocker(struct wait *wait, struct blocker *blocker)
{
    board_blocker(CONTAINER_OF(wait, struct board_wait, wait)->board, blocker);
}

void board_wait(struct node_board *board)
{
    enum { LOOKS = 96 }; /* a microsecond or two, before we poll for frames as well */
    for (int looks = job.oversubscribed || observing ? 0 : LOOKS; looks > 0; looks--) {
        processor_pause();
        if (has_changed(board))
            return;
    }
    struct board_wait waiting = {{.done = wait_done, .blocker = wait_blocker, .unannounced = true},
                                 board};
    engine_wait(&waiting.wait);
}
