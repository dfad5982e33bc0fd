#include "coll/node/arena.h"

#include "coll/node/stage.h"
#include "endpoint/outbox.h"
#include "endpoint/stamp.h"
#include "p2p/trouble.h"

struct arena_effort arena_effort;

struct arena *arena_new(struct arena_seat *seats, const struct team *team, bool for_tasks)
{
    static const _Atomic uint64_t always = 1;
    struct arena *arena =
        memory_zeroed(1, sizeof *arena + (size_t)team->size * sizeof *arena->readers);
    arena->seats = seats;
    arena->own = &seats[team->rank];
    arena->swap_out = &arena->own->swap;
    arena->swap_in = &seats[!team->rank].swap;
    arena->team = team;
    arena->size = team->size;
    arena->seat = team->rank;
    arena->has_waiters = for_tasks || team->size > 64 ? &always : arena->own->waiters;
    arena->for_tasks = for_tasks;
    arena->next_round = ROUNDS_A_COLLECTIVE;
    return arena;
}

bool arena_reclaim(struct arena *arena, uint64_t round)
{
    uint64_t reclaimed = arena->latest;
    for (int seat = 0; seat < arena->team->size; seat++) {
        struct arena_reader *reader = &arena->readers[seat];
        if (seat == arena->team->rank || reader->released >= reader->owed)
            continue;
        if (reader->released < round) {
            const _Atomic uint64_t *word = &arena->seats[seat].released;
            /* Acquire: pairs with the release in arena_release(). */
            reader->released = atomic_load_explicit(word, memory_order_acquire);
            if (reader->released < MIN(round, reader->owed))
                return arena_must_wait(arena, seat, word, reader->released);
            arena_effort.flags_awaited++;
        }
        if (reader->released < reader->owed)
            reclaimed = MIN(reclaimed, reader->released);
    }
    arena->reclaimed = MAX(arena->reclaimed, reclaimed);
    return true;
}

/* Small posts keep to the front of the ring, so that the rest is never touched. */
char *arena_reserve_in_ring(struct arena *arena, uint64_t round, int64_t bytes, int reader)
{
    enum { POSTS_AHEAD = 32, RING_LEAST_BYTES = 8 * ARENA_SEGMENT_BYTES };
    bytes = ROUND_UP(bytes, CACHE_LINE);
    int64_t limit = MIN(MAX(POSTS_AHEAD * bytes, RING_LEAST_BYTES), ARENA_RING_BYTES);
    if (arena->team->oversubscribed) /* the rings of a core's ranks all share its cache */
        limit = MIN(limit, MAX(4 * bytes, ARENA_RING_BYTES / 2));
    int64_t start = arena->head + bytes <= limit ? arena->head : 0;
    int64_t end = ROUND_UP(start + bytes, ARENA_SEGMENT_BYTES) / ARENA_SEGMENT_BYTES;
    /* The rest of a segment that we are in the middle of was reclaimed when we entered it. */
    uint64_t needed = 0;
    for (int64_t i = ROUND_UP(start, ARENA_SEGMENT_BYTES) / ARENA_SEGMENT_BYTES; i < end; i++)
        needed = MAX(needed, arena->segment_rounds[i]);
    if (needed > arena->reclaimed && !arena_reclaim(arena, needed))
        return NULL;
    for (int64_t i = start / ARENA_SEGMENT_BYTES; i < end; i++)
        arena->segment_rounds[i] = round;
    arena->head = start + bytes;
    arena->stores.mark = 0;
    if (bytes >= STREAMING_LEAST)
        post_stores_choose(&arena->stores, arena->seats[reader].reading, bytes);
    return arena->own->ring + start;
}

static void wake(const struct arena *arena, int seat)
{
    static const uint64_t frame = FRAME_ARENA_CHANGED;
    if (arena->for_tasks)
        frame_send(endpoint_of(team_process(arena->team, seat)), &frame, sizeof frame, NULL, 0);
    else
        engine_wake_peer(team_process(arena->team, seat));
}

void arena_wake_waiters(struct arena *arena)
{
    /* Pairs with arena_watch(): either we see its bit, or it sees what we have just stored. A
     * thread needs no such fence, since it looks again before it sleeps for long: see
     * engine/sleep.h. */
    if (arena->for_tasks)
        atomic_thread_fence(memory_order_seq_cst);
    for (int first = 0; first < arena->team->size; first += 64) {
        _Atomic uint64_t *word = &arena->own->waiters[first / 64];
        if (!atomic_load_explicit(word, memory_order_relaxed))
            continue;
        for (uint64_t bits = atomic_exchange(word, 0); bits; bits &= bits - 1)
            wake(arena, first + __builtin_ctzll(bits));
    }
}

/* Relaxed: a waiter that is missed has only just begun to wait. */
void arena_stamp_waiters(struct arena *arena)
{
    for (int first = 0; first < arena->team->size; first += 64) {
        uint64_t bits =
            atomic_load_explicit(&arena->own->waiters[first / 64], memory_order_relaxed);
        for (; bits; bits &= bits - 1)
            stamp_send_to_waiter(team_process(arena->team, first + __builtin_ctzll(bits)));
    }
}

/* Relaxed: whoever goes on loads the word again. */
static bool has_changed(const struct arena *arena)
{
    return atomic_load_explicit(arena->awaited.word, memory_order_relaxed) != arena->awaited.value;
}

bool arena_watch(struct arena *arena)
{
    int own = arena->team->rank;
    _Atomic uint64_t *word = &arena->seats[arena->awaited.seat].waiters[own / 64];
    uint64_t bit = UINT64_C(1) << own % 64;
    /* Sequentially consistent, all three: they pair with arena_wake_waiters(). */
    if (!(atomic_load(word) & bit))
        atomic_fetch_or(word, bit);
    return atomic_load(arena->awaited.word) == arena->awaited.value;
}

void arena_blocker(const struct arena *arena, struct blocker *blocker)
{
    *blocker = (struct blocker){.cause = CAUSE_STRAGGLER,
                                .peer = team_process(arena->team, arena->awaited.seat),
                                .tag = -1,
                                .context = arena->team->comm->id + CONTEXT_COLLECTIVE};
}

void arena_give_up(struct arena *arena)
{
    arena->given_up = true;
    arena->next_round = 0;
    /* Sequentially consistent: pairs with arena_is_stuck(), and follows all our posts. */
    arena->own->given_up = true;
    arena_wake_waiters(arena);
    stages_rouse(arena);
}

static struct context *context_of(const struct arena *arena)
{
    return arena->team->comm->contexts[CONTEXT_COLLECTIVE];
}

/* Word that a seat has given up counts only once the death behind it is known here too. */
static bool arena_is_stuck(const struct arena *arena)
{
    struct context *context = context_of(arena);
    if (likely(!context->troubled))
        return false;
    int seat = arena->awaited.seat;
    context_note_wait(context);
    return (context->error || process_has_died(team_process(arena->team, seat)) ||
            arena->seats[seat].given_up) &&
           !has_changed(arena);
}

int arena_refusal(struct arena *arena)
{
    if (likely(!arena->given_up && !arena_is_stuck(arena)))
        return MPI_SUCCESS;
    struct context *context = context_of(arena);
    if (!arena->given_up) {
        context_break(context, MPIX_ERR_PROC_FAILED);
        arena_give_up(arena);
    }
    return trouble_explain(context->error, team_process(arena->team, arena->awaited.seat));
}

struct arena_wait {
    struct wait wait;
    struct arena *arena;
};

static bool wait_done(struct wait *wait)
{
    struct arena *arena = CONTAINER_OF(wait, struct arena_wait, wait)->arena;
    return has_changed(arena) || !arena_watch(arena) || arena_is_stuck(arena);
}

static void wait_blocker(struct wait *wait, struct blocker *blocker)
{
    arena_blocker(CONTAINER_OF(wait, struct arena_wait, wait)->arena, blocker);
}

int arena_wait(struct arena *arena)
{
    enum { LOOKS = 96 }; /* a microsecond or two, before we poll for frames as well */
    for (int looks = job.oversubscribed || observing ? 0 : LOOKS; looks > 0; looks--) {
        processor_pause();
        if (has_changed(arena))
            return MPI_SUCCESS;
    }
    struct arena_wait waiting = {
        {.done = wait_done, .blocker = wait_blocker, .unannounced = true, .only_looks = true},
        arena};
    engine_wait(&waiting.wait);
    if (unlikely(stamping)) /* the stamp was sent before the write that ended the wait */
        engine_take_in();
    return arena_refusal(arena);
}
