/* Mistakes with buffers and windows for --check to find, and their correct neighbours. */
#include "scenario.h"

static int table[4];

static MPI_Win window_open(void)
{
    MPI_Win win;
    int *cells;
    MPI_Win_allocate(1024 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
    memset(cells, 0, 1024 * sizeof(int));
    MPI_Barrier(WORLD);
    return win;
}

static void errors_return(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++)
        MPI_Bcast(out, 1, MPI_CHAR, rank, WORLD); /* errors_return */
}

static void short_variable(void)
{
    int pair[2] = {0};
    if (rank == 0)
        MPI_Send(pair, 1, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv(pair + 1, 2, MPI_INT, 0, 0, WORLD, IGNORE); /* short_variable */
}

static void wrong_type(void)
{
    MPI_Bcast(table, 4, MPI_FLOAT, 0, WORLD); /* wrong_type */
}

static void unmapped(void)
{
    MPI_Win win;
    MPI_Win_create(NULL, 64, 1, MPI_INFO_NULL, WORLD, &win); /* unmapped */
    MPI_Win_free(&win);
}

__attribute__((noinline)) static MPI_Win window_on_stack(void)
{
    int cells[64];
    MPI_Win win;
    MPI_Win_create(cells, sizeof cells, 1, MPI_INFO_NULL, WORLD, &win);
    return win;
}

static void returned(void)
{
    MPI_Win win = window_on_stack();
    MPI_Win_free(&win); /* returned */
}

static void lost_request(void)
{
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

/* Rank 0 changes its buffer before the other rank has come. */
static void changed_in_place(void)
{
    MPI_Request request;
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, table, 4, MPI_INT, MPI_SUM, WORLD, &request); /* in_place */
    if (rank == 0)
        table[2]++;
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    MPI_Wait(&request, IGNORE);
}

static void changed_in_epoch(void)
{
    MPI_Win win = window_open();
    MPI_Win_fence(0, win);
    if (rank == 0)
        MPI_Put(table, 4, MPI_INT, 1, 0, 4, MPI_INT, win); /* changed_put */
    else
        MPI_Get(table, 4, MPI_INT, 0, 0, 4, MPI_INT, win); /* changed_get */
    table[3]++;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win); /* false_assertion */
    MPI_Win_free(&win);
}

static void touch_from_both(MPI_Win win)
{
    if (rank == 0)
        MPI_Put(table, 4, MPI_INT, 1, 0, 4, MPI_INT, win); /* conflict_put */
    else
        MPI_Get(table, 4, MPI_INT, 1, 3, 4, MPI_INT, win); /* conflict_get */
}

static void conflict_in_fence(void)
{
    MPI_Win win = window_open();
    MPI_Win_fence(0, win);
    pause_for(rank * 50); /* so that rank 0 is in the fence by then */
    touch_from_both(win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void expose_to_all(MPI_Win win, void (*touch)(MPI_Win win))
{
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    MPI_Win_post(group, 0, win);
    MPI_Win_start(group, 0, win);
    touch(win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    MPI_Group_free(&group);
}

static void conflict_in_exposure(void)
{
    MPI_Win win = window_open();
    expose_to_all(win, touch_from_both);
    MPI_Win_free(&win);
}

static void conflict_under_locks(void)
{
    MPI_Win win = window_open();
    MPI_Win_lock_all(0, win);
    touch_from_both(win);
    MPI_Get(in, 1, MPI_INT, 1, 9, 1, MPI_INT, win); /* it makes sure that the notes have arrived */
    MPI_Barrier(WORLD);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void conflict_with_itself(void)
{
    MPI_Win win = window_open();
    int value;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Put(table, 4, MPI_INT, 1, 0, 4, MPI_INT, win); /* own_put */
    MPI_Win_flush_local(1, win);
    MPI_Get(&value, 1, MPI_INT, 1, 2, 1, MPI_INT, win); /* own_get */
    MPI_Win_unlock(1, win);
    MPI_Win_free(&win);
}

/* Both ranks read and add to the same cells, and write interleaved ones. */
static void touch_correctly(MPI_Win win)
{
    static int got[4], values[400];
    MPI_Datatype alternate;
    MPI_Type_vector(400, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Get(got, 4, MPI_INT, 1, 0, 4, MPI_INT, win);
    MPI_Accumulate(table, 4, MPI_INT, 1, 4, 4, MPI_INT, MPI_SUM, win);
    MPI_Put(values, 400, MPI_INT, 1, 8 + rank, 1, alternate, win);
    MPI_Type_free(&alternate);
}

static void correct(void)
{
    MPI_Win win = window_open();
    MPI_Request request;
    int value = 0, pair[2] = {0};
    for (int round = 0; round < 3; round++) {
        MPI_Win_fence(0, win);
        touch_correctly(win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int round = 0; round < 3; round++)
        expose_to_all(win, touch_correctly);
    MPI_Barrier(WORLD);
    for (int round = 0; round < 20; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        MPI_Get(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
        MPI_Win_flush_local_all(win);
        value++;
        MPI_Put(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
        MPI_Win_flush_local_all(win);
        MPI_Win_flush_all(win);
        MPI_Rget(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win, &request);
        MPI_Wait(&request, IGNORE);
        value++;
        MPI_Rput(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win, &request);
        MPI_Wait(&request, IGNORE);
        value = 0;
        MPI_Win_unlock(1, win);
    }
    MPI_Win_free(&win);
    MPI_Bcast(pair, sizeof pair, MPI_BYTE, 0, WORLD);
    MPI_Bcast(in, 2, MPI_DOUBLE, 0, WORLD);
    MPI_Allgather(&value, 1, MPI_INT, pair, 1, MPI_INT, WORLD);
    MPI_Gather(&value, 1, MPI_INT, rank ? &value : pair, 1, MPI_INT, 0, WORLD);
    MPI_Send(pair, 100, MPI_INT, MPI_PROC_NULL, 0, WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{SCENARIO(errors_return), 0},
                                                {SCENARIO(short_variable), 0},
                                                {SCENARIO(wrong_type), 0},
                                                {SCENARIO(unmapped), 0},
                                                {SCENARIO(returned), 0},
                                                {SCENARIO(lost_request), 0},
                                                {SCENARIO(changed_in_place), 0},
                                                {SCENARIO(changed_in_epoch), 0},
                                                {SCENARIO(conflict_in_fence), 0},
                                                {SCENARIO(conflict_in_exposure), 0},
                                                {SCENARIO(conflict_under_locks), 0},
                                                {SCENARIO(conflict_with_itself), 0},
                                                {SCENARIO(correct), 0},
                                                {0}};
    return scenario_main(argc, argv, scenarios);
}
