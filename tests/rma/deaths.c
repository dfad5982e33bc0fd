/* A rank dies at any instant of each kind of epoch, on each kind of window. Calls that need it
 * fail, and those among the living give the right values. */
#include "rounds.h"

#include <stddef.h>
#include <string.h>

enum kind { ALLOCATED, SHARED, CREATED, DYNAMIC, KINDS };
enum { MOST = 64, BULK = 4096, AFTER_DEATH = 40 };

struct memory {
    int owner, counts[MOST], bulk[BULK];
};

static struct {
    MPI_Win win;
    struct memory *memory;
    MPI_Aint starts[MOST];
} window;
static struct memory own_memory;
static int bulk[BULK], expected_counts[MOST];

#define AT(target, field) window.starts[target] + (MPI_Aint)offsetof(struct memory, field)

static int window_make(const struct round *round, enum kind kind)
{
    MPI_Aint size = sizeof(struct memory);
    window.memory = memset(&own_memory, 0, sizeof own_memory);
    if (kind == DYNAMIC)
        return MPI_Win_create_dynamic(MPI_INFO_NULL, round->comm, &window.win);
    if (kind == CREATED)
        return MPI_Win_create(window.memory, size, 1, MPI_INFO_NULL, round->comm, &window.win);
    int error = MPI_ERR_RMA_SHARED;
    if (kind == SHARED)
        error = MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, round->comm, &window.memory,
                                        &window.win);
    if (test_class_of(error) != MPI_ERR_RMA_SHARED)
        return error;
    return MPI_Win_allocate(size, 1, MPI_INFO_NULL, round->comm, &window.memory, &window.win);
}

static bool window_open(struct round *round)
{
    enum kind kind = test_random() % KINDS;
    MPI_Aint start = 0;
    CHECK_CLASS(window_make(round, kind), MPI_SUCCESS);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    if (kind == DYNAMIC) {
        MPI_Win_attach(window.win, window.memory, sizeof(struct memory));
        MPI_Get_address(window.memory, &start);
    }
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, round->comm);
    round_arm_together(round);
    return kind == CREATED || kind == DYNAMIC;
}

static void window_close(void)
{
    CHECK(!SURVIVES(MPI_Win_free(&window.win)));
    CHECK(window.win == MPI_WIN_NULL);
}

static void making_and_freeing(struct round *round)
{
    round_arm_together(round);
    for (unsigned i = 0; SURVIVES(window_make(round, i % KINDS)); i++) {
        MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
        if (!SURVIVES(MPI_Win_fence(0, window.win)))
            MPIX_Comm_revoke(round->comm);
        if (!SURVIVES(MPI_Win_free(&window.win)))
            break;
    }
    CHECK(window.win == MPI_WIN_NULL);
    if (round->choice % 4 < 2)
        MPIX_Comm_revoke(round->comm);
}

static void fences(struct round *round)
{
    int next = (round->rank + 1) % round->size;
    window_open(round);
    for (int step = 0; MPI_Win_fence(0, window.win) == MPI_SUCCESS;) {
        CHECK_EQUAL(window.memory->counts[step % 2], step);
        step++;
        bulk[0] = step;
        SURVIVES(
            MPI_Put(bulk, 1, MPI_INT, next, AT(next, counts[step % 2]), 1, MPI_INT, window.win));
    }
    CHECK_CLASS(MPI_Win_fence(0, window.win), MPIX_ERR_PROC_FAILED);
    window_close();
}

static int exposure_end(int step)
{
    int done = 0, error = MPI_SUCCESS;
    while (step % 2 && !done && error == MPI_SUCCESS)
        error = MPI_Win_test(window.win, &done);
    return step % 2 ? error : MPI_Win_wait(window.win);
}

/* Only the victim's neighbours see its death. Their revocation frees the others. */
static void ring_of_posts(struct round *round)
{
    int next = (round->rank + 1) % round->size, previous = (next + round->size - 2) % round->size;
    MPI_Group all, target, origin;
    MPI_Comm_group(round->comm, &all);
    MPI_Group_incl(all, 1, &next, &target);
    MPI_Group_incl(all, 1, &previous, &origin);
    window_open(round);
    for (bulk[0] = 1;
         SURVIVES(MPI_Win_post(origin, 0, window.win)) &&
         SURVIVES(MPI_Win_start(target, 0, window.win)) &&
         SURVIVES(MPI_Put(bulk, BULK, MPI_INT, next, AT(next, bulk), BULK, MPI_INT, window.win)) &&
         SURVIVES(MPI_Win_complete(window.win)) && SURVIVES(exposure_end(bulk[0]));
         bulk[0]++)
        CHECK_EQUAL(window.memory->bulk[0], bulk[0]);
    MPIX_Comm_revoke(round->comm);
    window_close();
    MPI_Group_free(&all);
    MPI_Group_free(&target);
    MPI_Group_free(&origin);
}

static int lock_and_look(struct round *round, int target)
{
    static int first, second;
    bool writes = rand_r(&round->seed) % 3;
    int error = MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window.win);
    if (error != MPI_SUCCESS)
        return error;
    first = round->rank;
    if (writes)
        MPI_Put(&first, 1, MPI_INT, target, AT(target, owner), 1, MPI_INT, window.win);
    else
        MPI_Get(&first, 1, MPI_INT, target, AT(target, owner), 1, MPI_INT, window.win);
    MPI_Win_flush(target, window.win);
    round_has_lost(round);
    MPI_Get(&second, 1, MPI_INT, target, AT(target, owner), 1, MPI_INT, window.win);
    error = MPI_Win_unlock(target, window.win);
    CHECK(error != MPI_SUCCESS || first == second);
    return error;
}

static int count_and_move(struct round *round, int target)
{
    static int one = 1, before;
    MPI_Request request;
    MPI_Aint counter = AT(target, counts[round->rank]);
    MPI_Accumulate(bulk, BULK, MPI_INT, target, AT(target, bulk), BULK, MPI_INT, MPI_BXOR,
                   window.win);
    MPI_Fetch_and_op(&one, &before, MPI_INT, target, counter, MPI_SUM, window.win);
    int error = MPI_Win_flush(target, window.win);
    if (error != MPI_SUCCESS)
        return error;
    CHECK_EQUAL(before, expected_counts[target]++);
    CHECK_CLASS(MPI_Rget(bulk, BULK, MPI_INT, target, AT(target, bulk), BULK, MPI_INT, window.win,
                         &request),
                MPI_SUCCESS);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void visit_at_random(struct round *round, int (*visit)(struct round *round, int target))
{
    for (int left = AFTER_DEATH; left > 0;) {
        int target = rand_r(&round->seed) % round->size;
        bool lost = round_has_lost(round);
        int class = test_class_of(visit(round, target));
        if (target != round->victim)
            CHECK_EQUAL(class, MPI_SUCCESS);
        else if (lost || class != MPI_SUCCESS)
            CHECK_EQUAL(class, MPIX_ERR_PROC_FAILED);
        left -= lost;
    }
}

static void locks(struct round *round)
{
    window_open(round);
    visit_at_random(round, lock_and_look);
    window_close();
}

static void atomics(struct round *round)
{
    window_open(round);
    memset(expected_counts, 0, sizeof expected_counts);
    CHECK_CLASS(MPI_Win_lock_all(0, window.win), MPI_SUCCESS);
    visit_at_random(round, count_and_move);
    SURVIVES(MPI_Win_unlock_all(window.win));
    window_close();
}

/* One rank revokes and frees while the others still write to it. Its memory is then its own. */
static void early_free(struct round *round)
{
    int leaver = (round->victim + 1) % round->size;
    bool owns_memory = window_open(round);
    if (round->rank == leaver) {
        while (!round_has_lost(round))
            continue;
        MPIX_Comm_revoke(round->comm);
    } else if (SURVIVES(MPI_Win_lock(MPI_LOCK_SHARED, leaver, 0, window.win))) {
        bulk[0] = 1;
        while (SURVIVES(MPI_Put(bulk, BULK, MPI_INT, leaver, AT(leaver, bulk), BULK, MPI_INT,
                                window.win)) &&
               SURVIVES(MPI_Win_flush(leaver, window.win)))
            round_has_lost(round);
    }
    window_close();
    own_memory.bulk[0] = 0;
    MPIX_Comm_agree(round->comm, &(int){1});
    CHECK(!owns_memory || own_memory.bulk[0] == 0);
}

/* The holder of a lock has gone into recovery with it. */
static void lock_kept(struct round *round)
{
    int holder = (round->victim + 1) % round->size, target = (holder + 1) % round->size;
    window_open(round);
    if (round->rank == holder)
        CHECK_CLASS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win), MPI_SUCCESS);
    MPIX_Comm_agree(round->comm, &(int){1});
    if (round->rank == holder) {
        while (!round_has_lost(round))
            continue;
        MPIX_Comm_revoke(round->comm);
    } else {
        int type = round->rank % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
        CHECK_CLASS(MPI_Win_lock(type, target, 0, window.win), MPIX_ERR_REVOKED);
    }
    MPIX_Comm_agree(round->comm, &(int){1});
    window_close();
}

static void play(struct round *round)
{
    static void (*const plays[])(struct round *) = {
        making_and_freeing, fences, ring_of_posts, locks, atomics, early_free, lock_kept};
    plays[round->choice % (sizeof plays / sizeof *plays)](round);
}

int main(int argc, char **argv)
{
    return rounds_main(argc, argv, play);
}
