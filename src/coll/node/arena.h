/* An arena: the shared memory through which the ranks of one host run a communicator's collectives.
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
 * waits. A function that cannot go on notes in the arena which word has to change first. */
#pragma once

#include "base/processor.h"
#include "coll/node/stores.h"
#include "coll/team.h"

#include <stdatomic.h>

enum {
    ARENA_SEATS_MOST = 1024,
    ARENA_LINES = 256,
    ARENA_RING_BYTES = 512 * 1024,
    ARENA_POST_BYTES = ARENA_RING_BYTES / 4, /* the most in one post */
    ARENA_SEGMENT_BYTES = 8192,              /* the unit in which the ring is reused */
    ARENA_INLINE_BYTES = 32,
};

/* From its high bits down, a round counts collectives, their stages, and the steps of a stage. */
#define ROUNDS_A_STAGE (UINT64_C(1) << 21)
#define ROUNDS_A_COLLECTIVE (32 * ROUNDS_A_STAGE)

enum { PLACE_BITS = 16, TOTAL_SHIFT = PLACE_BITS + MARK_BITS, POST_INLINE = (1 << PLACE_BITS) - 1 };

struct flag_line {
    _Atomic uint64_t round;
    /* From the high bits down: the bytes of the whole block, a mark (see stores.h), and PLACE_BITS
     * for the cache line of the ring at which the post begins. */
    uint64_t extent;
    _Alignas(32) char payload[ARENA_INLINE_BYTES];
};
_Static_assert(sizeof(struct flag_line) == CACHE_LINE, "a flag has one cache line");

struct swap_buffer {
    struct flag_line line;
    char payload[ARENA_POST_BYTES];
};

struct arena_seat {
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t released;
    _Alignas(2 * CACHE_LINE) _Atomic bool given_up; /* after a death; it writes nothing more */
    /* A bit for each seat that asks to be told when this one next posts or releases. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t waiters[ARENA_SEATS_MOST / 64];
    _Alignas(2 * CACHE_LINE) struct copy_costs reading[POST_CLASSES]; /* of others' posts */
    _Alignas(2 * CACHE_LINE) struct flag_line lines[ARENA_LINES];
    _Alignas(4096) char ring[ARENA_RING_BYTES];
    struct swap_buffer swap;
};

/* Some seats of an arena. */
struct seats {
    const uint16_t *list;
    int count;
};

/* One rank's view of an arena. */
struct arena {
    struct arena_seat *seats, *own;
    const struct team *team; /* its members are the seats */
    int size, seat;          /* the team's size, and our rank in it */
    /* Not 0 when arena_wake_waiters() may have something to do. */
    const _Atomic uint64_t *has_waiters;
    bool for_tasks;                         /* waiters are tasks, which are woken by a frame */
    struct swap_buffer *swap_out, *swap_in; /* of the next step that swaps */
    uint64_t next_round; /* the first of the next collective; 0 if there is to be none */
    bool given_up;
    uint64_t reclaimed; /* our posts up to this round have all been read */
    uint64_t latest;    /* our latest post */
    int64_t head;       /* where that ends in the ring */
    struct {
        const _Atomic uint64_t *word;
        uint64_t value;
        int seat;
    } awaited;
    struct list stages; /* of non-blocking collectives, in the order in which they must run */
    struct post_stores stores;
    uint64_t line_rounds[ARENA_LINES];
    uint64_t segment_rounds[ARENA_RING_BYTES / ARENA_SEGMENT_BYTES];
    struct arena_reader {
        uint64_t owed;     /* our latest post that this seat reads */
        uint64_t released; /* as we last saw it */
    } readers[];
};

/* What this rank has done in all arenas. */
extern struct arena_effort {
    int64_t bytes_copied, flags_awaited;
} arena_effort;

/* `seats` is zeroed memory, with one for each member of the team. Release the view with free(). */
struct arena *arena_new(struct arena_seat *seats, const struct team *team, bool for_tasks);

/* The factors keep the rounds that can be in use together on different lines. */
static inline size_t arena_line_of(uint64_t round)
{
    return (round / ROUNDS_A_COLLECTIVE + round % ROUNDS_A_COLLECTIVE / ROUNDS_A_STAGE * 38 +
            round * 17) %
           ARENA_LINES;
}

/* Writing. */

/* Whether all our posts up to `round` have been read. */
bool arena_reclaim(struct arena *arena, uint64_t round);
char *arena_reserve_in_ring(struct arena *arena, uint64_t round, int64_t bytes, int reader);

/* Where to write the post of `round`, or NULL. All the posts of a stage must ask for the same
 * number of bytes, so that none has to wait for the one before it to be read. */
ALWAYS_INLINE char *arena_reserve(struct arena *arena, uint64_t round, int64_t bytes,
                                  struct seats readers)
{
    size_t line = arena_line_of(round);
    if (unlikely(arena->line_rounds[line] > arena->reclaimed) &&
        !arena_reclaim(arena, arena->line_rounds[line]))
        return NULL;
    return bytes <= ARENA_INLINE_BYTES
               ? arena->own->lines[line].payload
               : arena_reserve_in_ring(arena, round, bytes, readers.list[readers.count - 1]);
}

void arena_wake_waiters(struct arena *arena);

/* Relaxed: see arena_wake_waiters(). */
ALWAYS_INLINE void arena_notify(struct arena *arena)
{
    if (unlikely(atomic_load_explicit(arena->has_waiters, memory_order_relaxed)))
        arena_wake_waiters(arena);
}

COLD void arena_stamp_waiters(struct arena *arena);

/* For the report: before a write that may end their wait, tells the waiters why it is so late. */
ALWAYS_INLINE void arena_stamp(struct arena *arena)
{
    if (unlikely(stamping))
        arena_stamp_waiters(arena);
}

/* Every post is made here. Readers compare `total` with the bytes that they expect. */
ALWAYS_INLINE void flag_raise(struct arena *arena, struct flag_line *line, uint64_t round,
                              int64_t total, uint64_t place)
{
    arena_stamp(arena);
    line->extent = (uint64_t)total << TOTAL_SHIFT | place;
    /* Release: pairs with the acquire in flag_is_raised(). */
    atomic_store_explicit(&line->round, round, memory_order_release);
    arena_notify(arena);
}

/* `post` is what arena_reserve() gave. */
ALWAYS_INLINE void arena_publish(struct arena *arena, uint64_t round, const char *post,
                                 int64_t total, struct seats readers)
{
    size_t index = arena_line_of(round);
    struct flag_line *line = &arena->own->lines[index];
    flag_raise(arena, line, round, total,
               post == line->payload ? POST_INLINE
                                     : (uint64_t)(post - arena->own->ring) / CACHE_LINE |
                                           arena->stores.mark << PLACE_BITS);
    arena->line_rounds[index] = arena->latest = round;
    for (int i = 0; i < readers.count; i++)
        arena->readers[readers.list[i]].owed = round;
}

/* Reading. */

ALWAYS_INLINE bool arena_must_wait(struct arena *arena, int seat, const _Atomic uint64_t *word,
                                   uint64_t value)
{
    arena->awaited.word = word;
    arena->awaited.value = value;
    arena->awaited.seat = seat;
    return false;
}

ALWAYS_INLINE bool flag_is_raised(struct arena *arena, const struct flag_line *line, int seat,
                                  uint64_t round)
{
    /* Acquire: pairs with the release in flag_raise(). */
    uint64_t found = atomic_load_explicit(&line->round, memory_order_acquire);
    if (found != round)
        return arena_must_wait(arena, seat, &line->round, found);
    arena_effort.flags_awaited++;
    return true;
}

ALWAYS_INLINE bool arena_has_posted(struct arena *arena, int seat, uint64_t round)
{
    return flag_is_raised(arena, &arena->seats[seat].lines[arena_line_of(round)], seat, round);
}

struct arena_post {
    const char *bytes;
    int64_t total;
    unsigned mark;
};

/* A post that is known to be there. It stays until we release its round. */
ALWAYS_INLINE struct arena_post arena_read(const struct arena *arena, int seat, uint64_t round)
{
    const struct flag_line *line = &arena->seats[seat].lines[arena_line_of(round)];
    uint64_t place = line->extent & POST_INLINE;
    return (struct arena_post){
        place == POST_INLINE ? line->payload : arena->seats[seat].ring + place * CACHE_LINE,
        (int64_t)(line->extent >> TOTAL_SHIFT), (line->extent >> PLACE_BITS) % (1 << MARK_BITS)};
}

/* Where `bytes` from `offset` of a post are, which we are about to use. */
ALWAYS_INLINE const char *post_part(const struct arena *arena, struct arena_post post,
                                    int64_t offset, int64_t bytes)
{
    if (unlikely(post.mark))
        post_time_reading(arena->own->reading, post.mark, post.bytes + offset, bytes);
    return post.bytes + offset;
}

/* We have finished reading all posts up to `round`. */
ALWAYS_INLINE void arena_release(struct arena *arena, uint64_t round)
{
    arena_stamp(arena);
    /* Release: pairs with the acquire in arena_reclaim(), after which the post is overwritten. */
    atomic_store_explicit(&arena->own->released, round, memory_order_release);
    arena_notify(arena);
}

/* Swapping. A buffer is always free when our turn comes, so nothing is reserved or released. */

ALWAYS_INLINE char *swap_reserve(const struct arena *arena, int64_t bytes)
{
    return bytes <= ARENA_INLINE_BYTES ? arena->swap_out->line.payload : arena->swap_out->payload;
}

ALWAYS_INLINE void swap_publish(struct arena *arena, uint64_t round, const char *post,
                                int64_t total)
{
    struct flag_line *line = &arena->swap_out->line;
    flag_raise(arena, line, round, total, post == line->payload ? POST_INLINE : 0);
}

ALWAYS_INLINE bool swap_has_posted(struct arena *arena, uint64_t round)
{
    return flag_is_raised(arena, &arena->swap_in->line, !arena->seat, round);
}

ALWAYS_INLINE struct arena_post swap_read(const struct arena *arena)
{
    const struct swap_buffer *buffer = arena->swap_in;
    uint64_t extent = buffer->line.extent;
    return (struct arena_post){extent & POST_INLINE ? buffer->line.payload : buffer->payload,
                               (int64_t)(extent >> TOTAL_SHIFT), 0};
}

ALWAYS_INLINE void swap_turn(struct arena *arena)
{
    struct swap_buffer *read = arena->swap_in;
    arena->swap_in = arena->swap_out;
    arena->swap_out = read;
}

/* Waiting, after a function above has said that it cannot go on. */

/* Returns when the awaited word has changed, or else with arena_refusal(). */
int arena_wait(struct arena *arena);

/* An error if a death or a revocation means that the word will not change. We have then given up.
 */
int arena_refusal(struct arena *arena);

/* Leaves the arena for good, in the middle of any stage, and tells those that wait for us. */
COLD void arena_give_up(struct arena *arena);

/* Asks to be woken when it changes. Returns false if it already has. */
bool arena_watch(struct arena *arena);

void arena_blocker(const struct arena *arena, struct blocker *blocker);

/* Tells a rank that one of the words that its tasks watch may have changed. It has no payload. */
enum { FRAME_ARENA_CHANGED = FRAMES_COLLECTIVE };
