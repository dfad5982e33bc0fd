/* Forces the races of sleeping, parking and the biased lock, by holding a thread at a hook until
 * the other party has made its move. Linked with the library's objects, to reach the hooks. */
#include "outside.h"

#include "engine/engine.h"
#include "engine/hook.h"
#include "observe/counters.h"

#include <pthread.h>

static _Atomic enum hook_point trap;
static _Atomic bool sprung, released;
static bool bell_was_rung;
static int64_t sleeps_at_trap;

static void wait_until(_Atomic bool *flag)
{
    while (!*flag)
        usleep(100);
}

static void trap_set(enum hook_point point, void (*hook)(enum hook_point))
{
    trap = point;
    sprung = released = false;
    race_hook = hook;
}

static void let_peer_send(enum hook_point point)
{
    if (point != trap || atomic_exchange(&sprung, true))
        return;
    outside_follow(0);
    outside_follow(1);
    bell_was_rung = !bell_armed(&attention.own->sleeper);
    sleeps_at_trap = counters.sleeps;
}

/* The message comes at the worst moment, and the wait still ends without sleeping again. */
static void message_at(enum hook_point point)
{
    int value = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        outside_follow(0);
        MPI_Send(&(int){5}, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        outside_follow(1);
        return;
    }
    trap_set(point, let_peer_send);
    MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    race_hook = NULL;
    CHECK(value == 5 && bell_was_rung);
    CHECK_EQUAL(counters.sleeps, sleeps_at_trap);
}

static void hold_until_released(enum hook_point point)
{
    if (point == trap && !atomic_exchange(&sprung, true))
        wait_until(&released);
}

/* An operation starts just as the helper parks. Nobody rings, since the peer is this rank. */
static void operation_while_parking(void)
{
    static int out = 7, in;
    MPI_Request requests[2];
    trap_set(HOOK_HELPER_PARKING, hold_until_released);
    engine_summon_helper();
    wait_until(&sprung);
    MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Issend(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    released = true;
    for (bool pending = true; pending; usleep(100)) {
        engine_lock();
        pending = engine.operations;
        engine_unlock();
    }
    race_hook = NULL;
    CHECK_EQUAL(in, 7);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static int guarded;
static bool task_ran;

static void *intrude(void *unused)
{
    engine_lock();
    guarded++;
    engine_unlock();
    return unused;
}

static void *release_when_queued(void *unused)
{
    while (atomic_load(&engine_lock_state.waiting) < 2)
        usleep(100);
    released = true;
    return unused;
}

static void note_run(struct task *task)
{
    (void)task;
    task_ran = true;
}

/* The program wants the lock back before the helper has it, as in a loop of calls that never poll.
 */
static void entry_while_helping(void)
{
    static struct task task = {.run = note_run};
    pthread_t releaser;
    if (thread_role != THREAD_FAVOURED)
        return;
    engine_lock();
    trap_set(HOOK_AFTER_BARRING, hold_until_released);
    task_post(&task);
    engine_unlock();
    engine_summon_helper();
    wait_until(&sprung);
    pthread_create(&releaser, NULL, release_when_queued, NULL);
    engine_lock();
    CHECK(task_ran);
    engine_unlock();
    pthread_join(releaser, NULL);
    race_hook = NULL;
}

/* The favoured thread enters while another is half-way through taking the lock from it. */
static void entry_while_revoking(void)
{
    pthread_t intruder, releaser;
    if (thread_role != THREAD_FAVOURED) /* membarrier is denied: there is no bias to revoke */
        return;
    trap_set(HOOK_AFTER_BARRING, hold_until_released);
    pthread_create(&intruder, NULL, intrude, NULL);
    wait_until(&sprung);
    pthread_create(&releaser, NULL, release_when_queued, NULL);
    engine_lock();
    CHECK(released);
    guarded++;
    engine_unlock();
    pthread_join(intruder, NULL);
    pthread_join(releaser, NULL);
    race_hook = NULL;
    intrude(NULL);
    CHECK(guarded == 3 && thread_role == THREAD_OTHER);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    outside_begin();
    message_at(HOOK_BEFORE_ARMING);
    message_at(HOOK_BEFORE_SLEEP);
    outside_end();
    operation_while_parking();
    entry_while_helping();
    entry_while_revoking();
    return test_end();
}
