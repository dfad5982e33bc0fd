/* A board: the shared memory through which the ranks of one host run a communicator's collectives.
 *
 * Each rank has a seat, which only it writes. It posts data there once, under a round number, and
 * any number of others read it in place. A post is a flag line, which holds a tiny payload itself
 * or else points into the seat's ring. Each rank also says up to which round it has finished
 * reading, and a writer looks at that only when it needs a line or a part of its ring again.
 *
 * Two ranks that both post and both read in every step use the two swap buffers instead. Each
 * writes into the one that it has just read, whose cache lines its core already owns. So every line
 * crosses between the cores once, where in a ring it crosses twice.
 *
 * Invariant: the rounds that a rank posts, and those that it releases, only rise. Nothing here
 * waits. A function that cannot go on notes in the board which word has to change first. */
#pragma once

#include "base/processor.h"
#include "coll/team.h"

#include <stdatomic.h>

enum {
    BOARD_SEATS_MOST = 1024,
    BOARD_LINES = 256,
    BOARD_RING_BYTES = 512 * 1024,
    BOARD_POST_BYTES = BOARD_RING_BYTES / 4, /* the most in one post */
    BOARD_SEGMENT_BYTES = 8192,              /* the unit in which the ring is reused */
    BOARD_INLINE_BYTES = 32,
};

/* From its high bits down, a round counts collectives, their stages, and the steps of a stage. */
#define ROUNDS_A_STAGE (UINT64_C(1) << 21)
#define ROUNDS_A_COLLECTIVE (32 * ROUNDS_A_STAGE)

struct flag_line {
    _Atomic uint64_t round;
    uint64_t
        extent; /* the bytes of the whole block, above 16 bits of the post's line in the ring */
    _Alignas(16) char stamp[16]; /* for observers */
    char payload[BOARD_INLINE_BYTES];
};
_Static_assert(sizeof(struct flag_line) == CACHE_LINE, "a flag has one cache line");

struct swap_buffer {
    struct flag_line line;
    char payload[BOARD_POST_BYTES];
};

struct board_seat {
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t released;
    /* A bit for each seat that asks to be told when this one next posts or releases. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t waiters[BOARD_SEATS_MOST / 64];
    _Alignas(2 * CACHE_LINE) struct flag_line lines[BOARD_LINES];
    _Alignas(4096) char ring[BOARD_RING_BYTES];
    struct swap_buffer swap;
};

/* Some seats of a board. */
struct seats {
    const uint16_t *list;
    int count;
};

/* One rank's view of a board. */
struct node_board {
    struct board_seat *seats, *own;
    const struct team *team; /* its members are the seats */
    int size, seat;          /* the team's size, and our rank in it */
    /* Not 0 when board_wake_waiters() may have something to do. */
    const _Atomic uint64_t *has_waiters;
    bool for_tasks;                         /* waiters are tasks, which are woken by a frame */
    struct swap_buffer *swap_out, *swap_in; /* of the next step that swaps */
    uint64_t next_round;                    /* the first of the next collective */
    uint64_t reclaimed;                     /* our posts up to this round have all been read */
    uint64_t latest;                        /* our latest post */
    int64_t head;                           /* where that ends in the ring */
    struct {
        const _Atomic uint64_t *word;
        uint64_t value;
        int seat;
    } awaited;
    struct list stages; /* of non-blocking collectives, in the order in which they must run */
    uint64_t line_rounds[BOARD_LINES];
    uint64_t segment_rounds[BOARD_RING_BYTES / BOARD_SEGMENT_BYTES];
    struct board_reader {
        uint64_t owed;     /* our latest post that this seat reads */
        uint64_t released; /* as we last saw it */
    } readers[];
};

/* What this rank has done on all boards. */
extern struct board_effort {
    int64_t bytes_copied, flags_awaited;
} board_effort;

/* `seats` is zeroed memory, with one for each member of the team. Release the view with free(). */
struct node_board *board_new(struct board_seat *seats, const struct team *team, bool for_tasks);

/* The factors keep the rounds that can be in use together on different lines. */
static inline size_t board_line_of(uint64_t round)
{
    return (round / ROUNDS_A_COLLECTIVE + round % ROUNDS_A_COLLECTIVE / ROUNDS_A_STAGE * 38 +
            round * 17) %
           BOARD_LINES;
}

/* Writing. */

/* Whether all our posts up to `round` have been read. */
bool board_reclaim(struct node_board *board, uint64_t round);
char *board_reserve_in_ring(struct node_board *board, uint64_t round, int64_t bytes);

/* Where to write the post of `round`, or NULL. All the posts of a stage must ask for the same
 * number of bytes, so that none has to wait for the one before it to be read. */
ALWAYS_INLINE char *board_reserve(struct node_board *board, uint64_t round, int64_t bytes)
{
    size_t line = board_line_of(round);
    if (unlikely(board->line_rounds[line] > board->reclaimed) &&
        !board_reclaim(board, board->line_rounds[line]))
        return NULL;
    return bytes <= BOARD_INLINE_BYTES ? board->own->lines[line].payload
                                       : board_reserve_in_ring(board, round, bytes);
}

void board_wake_waiters(struct node_board *board);

/* Relaxed: see board_wake_waiters(). */
ALWAYS_INLINE void board_notify(struct node_board *board)
{
    if (unlikely(atomic_load_explicit(board->has_waiters, memory_order_relaxed)))
        board_wake_waiters(board);
}

enum { POST_INLINE = 0xffff };

/* Every post is made here. Readers compare `total` with the bytes that they expect. */
ALWAYS_INLINE void flag_raise(struct node_board *board, struct flag_line *line, uint64_t round,
                              int64_t total, uint64_t place)
{
    line->extent = (uint64_t)total << 16 | place;
    /* Release: pairs with the acquire in flag_is_raised(). */
    atomic_store_explicit(&line->round, round, memory_order_release);
    board_notify(board);
}

/* `post` is what board_reserve() gave. */
ALWAYS_INLINE void board_publish(struct node_board *board, uint64_t round, const char *post,
                                 int64_t total, struct seats readers)
{
    size_t index = board_line_of(round);
    struct flag_line *line = &board->own->lines[index];
    flag_raise(board, line, round, total,
               post == line->payload ? POST_INLINE
                                     : (uint64_t)(post - board->own->ring) / CACHE_LINE);
    board->line_rounds[index] = board->latest = round;
    for (int i = 0; i < readers.count; i++)
        board->readers[readers.list[i]].owed = round;
}

/* Reading. */

ALWAYS_INLINE bool board_must_wait(struct node_board *board, int seat, const _Atomic uint64_t *word,
                                   uint64_t value)
{
    board->awaited.word = word;
    board->awaited.value = value;
    board->awaited.seat = seat;
    return false;
}

ALWAYS_INLINE bool flag_is_raised(struct node_board *board, const struct flag_line *line, int seat,
                                  uint64_t round)
{
    /* Acquire: pairs with the release in flag_raise(). */
    uint64_t found = atomic_load_explicit(&line->round, memory_order_acquire);
    if (found != round)
        return board_must_wait(board, seat, &line->round, found);
    board_effort.flags_awaited++;
    return true;
}

ALWAYS_INLINE bool board_has_posted(struct node_board *board, int seat, uint64_t round)
{
    return flag_is_raised(board, &board->seats[seat].lines[board_line_of(round)], seat, round);
}

struct board_post {
    const char *bytes;
    int64_t total;
};

/* A post that is known to be there. It stays until we release its round. */
ALWAYS_INLINE struct board_post board_read(const struct node_board *board, int seat, uint64_t round)
{
    const struct flag_line *line = &board->seats[seat].lines[board_line_of(round)];
    uint64_t place = line->extent & 0xffff;
    return (struct board_post){place == POST_INLINE ? line->payload
                                                    : board->seats[seat].ring + place * CACHE_LINE,
                               (int64_t)(line->extent >> 16)};
}

/* We have finished reading all posts up to `round`. */
ALWAYS_INLINE void board_release(struct node_board *board, uint64_t round)
{
    /* Release: pairs with the acquire in board_reclaim(), after which the post is overwritten. */
    atomic_store_explicit(&board->own->released, round, memory_order_release);
    board_notify(board);
}

/* Swapping. A buffer is always free when our turn comes, so nothing is reserved or released. */

ALWAYS_INLINE char *swap_reserve(const struct node_board *board, int64_t bytes)
{
    return bytes <= BOARD_INLINE_BYTES ? board->swap_out->line.payload : board->swap_out->payload;
}

ALWAYS_INLINE void swap_publish(struct node_board *board, uint64_t round, const char *post,
                                int64_t total)
{
    struct flag_line *line = &board->swap_out->line;
    flag_raise(board, line, round, total, post == line->payload ? POST_INLINE : 0);
}

ALWAYS_INLINE bool swap_has_posted(struct node_board *board, uint64_t round)
{
    return flag_is_raised(board, &board->swap_in->line, !board->seat, round);
}

ALWAYS_INLINE struct board_post swap_read(const struct node_board *board)
{
    const struct swap_buffer *buffer = board->swap_in;
    uint64_t extent = buffer->line.extent;
    return (struct board_post){extent & POST_INLINE ? buffer->line.payload : buffer->payload,
                               (int64_t)(extent >> 16)};
}

ALWAYS_INLINE void swap_turn(struct node_board *board)
{
    struct swap_buffer *read = board->swap_in;
    board->swap_in = board->swap_out;
    board->swap_out = read;
}

/* Waiting, after a function above has said that it cannot go on. */

/* Returns when the awaited word has changed. */
void board_wait(struct node_board *board);

/* Asks to be woken when it changes. Returns false if it already has. */
bool board_watch(struct node_board *board);

void board_blocker(const struct node_board *board, struct blocker *blocker);

/* Tells a rank that one of the words that its tasks watch may have changed. It has no payload. */
enum { FRAME_BOARD_CHANGED = FRAMES_COLLECTIVE };
