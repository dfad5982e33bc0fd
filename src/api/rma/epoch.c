/* The synchronization calls of one-sided communication. */
#include "rma/epoch.h"
#include "api/call.h"
#include "api_calls.h"
#include "observe/finding.h"

static int assert_argument(int given, int allowed, const char *names)
{
    if (given & ~allowed)
        return fail(MPI_ERR_ASSERT, "assert is %d, but may only hold %s", given, names);
    return MPI_SUCCESS;
}

#define ASSERT_ARGUMENT(given, allowed) assert_argument(given, allowed, #allowed)

int api_win_fence(int assert, struct window *window)
{
    /* MPI_MODE_NOCHECK means nothing here, but programs pass it and other libraries let them. */
    TRY(ASSERT_ARGUMENT(assert & ~MPI_MODE_NOCHECK, MPI_MODE_NOSTORE | MPI_MODE_NOPUT |
                                                        MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED));
    if (unlikely(settings.check) && assert & MPI_MODE_NOPRECEDE && window->epoch == EPOCH_FENCE &&
        finding_is_new(FOUND_FALSE_ASSERTION, &current_call))
        finding_print("%s asserts MPI_MODE_NOPRECEDE, but completes operations of this rank",
                      call_describe(&current_call).text);
    return epoch_fence(window, assert &MPI_MODE_NOSUCCEED);
}

int api_win_post(struct group *group, int assert, struct window *window)
{
    TRY(ASSERT_ARGUMENT(assert, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT));
    return epoch_post(window, group, !(assert &MPI_MODE_NOCHECK));
}

int api_win_start(struct group *group, int assert, struct window *window)
{
    TRY(ASSERT_ARGUMENT(assert, MPI_MODE_NOCHECK));
    return epoch_start(window, group, !assert);
}

int api_win_complete(struct window *window)
{
    return epoch_complete(window);
}

int api_win_wait(struct window *window)
{
    return epoch_end_exposure(window, NULL);
}

int api_win_test(struct window *window, int *flag)
{
    return epoch_end_exposure(window, flag);
}

int api_win_lock(int lock_type, int rank, int assert, struct window *window)
{
    if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        return fail(MPI_ERR_LOCKTYPE,
                    "lock_type is %d, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE",
                    lock_type);
    TRY(ASSERT_ARGUMENT(assert, MPI_MODE_NOCHECK));
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    TRY(rank_argument(rank, window->comm, "rank"));
    return epoch_lock(window, rank, lock_type == MPI_LOCK_SHARED ? LOCK_SHARED : LOCK_EXCLUSIVE,
                      !assert);
}

int api_win_unlock(int rank, struct window *window)
{
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    TRY(rank_argument(rank, window->comm, "rank"));
    return epoch_unlock(window, rank);
}

int api_win_lock_all(int assert, struct window *window)
{
    TRY(ASSERT_ARGUMENT(assert, MPI_MODE_NOCHECK));
    return epoch_lock_all(window, !assert);
}

int api_win_unlock_all(struct window *window)
{
    return epoch_unlock_all(window);
}

ALWAYS_INLINE int flush_one(int rank, struct window *window, bool local)
{
    if (likely(epoch_try_flush(window, rank)) || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    TRY(rank_argument(rank, window->comm, "rank"));
    return epoch_flush(window, rank, local);
}

int api_win_flush(int rank, struct window *window)
{
    return flush_one(rank, window, false);
}

int api_win_flush_local(int rank, struct window *window)
{
    return flush_one(rank, window, true);
}

int api_win_flush_all(struct window *window)
{
    return epoch_flush(window, ANY, false);
}

int api_win_flush_local_all(struct window *window)
{
    return epoch_flush(window, ANY, true);
}

int api_win_sync(struct window *window)
{
    epoch_sync(window);
    return MPI_SUCCESS;
}
