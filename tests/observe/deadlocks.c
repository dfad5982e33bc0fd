/* Programs that can never finish. */
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

static void head_to_head(void)
{
    printf("rank %d was here\n", rank);
    MPI_Send(out, LARGE, MPI_CHAR, 1 - rank, 0, WORLD); /* head_to_head */
    MPI_Recv(in, LARGE, MPI_CHAR, 1 - rank, 0, WORLD, IGNORE);
}

static void receive_ring(void)
{
    MPI_Recv(in, 1, MPI_CHAR, (rank + 1) % ranks, 3, WORLD, IGNORE); /* receive_ring */
}

static void synchronous(void)
{
    MPI_Ssend(out, 1, MPI_CHAR, 1 - rank, 0, WORLD); /* synchronous */
}

static void wrong_tag(void)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_CHAR, 1, 7, WORLD);
    else
        MPI_Recv(in, 1, MPI_CHAR, 0, 8, WORLD, IGNORE); /* wrong_tag */
}

static void wrong_communicator(void)
{
    MPI_Comm halo;
    MPI_Comm_dup(WORLD, &halo);
    MPI_Comm_set_name(halo, "halo");
    if (rank == 0)
        MPI_Send(out, 1, MPI_CHAR, 1, 7, halo);
    else
        MPI_Recv(in, 1, MPI_CHAR, 0, 7, WORLD, IGNORE); /* wrong_communicator */
}

static void wrong_sender(void)
{
    if (rank == 2)
        MPI_Send(out, 1, MPI_CHAR, 1, 7, WORLD);
    if (rank == 1)
        MPI_Recv(in, 1, MPI_CHAR, 0, 7, WORLD, IGNORE); /* wrong_sender */
}

static void missed_barrier(void)
{
    if (rank == 3)
        MPI_Recv(in, 1, MPI_CHAR, 0, 0, WORLD, IGNORE);
    MPI_Barrier(WORLD); /* missed_barrier */
}

static void crossed_collectives(void)
{
    MPI_Comm comms[2];
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_set_name(comms[0], "rows");
    MPI_Comm_set_name(comms[1], "columns");
    MPI_Allreduce(out, in, 1, MPI_BYTE, MPI_BOR, comms[rank]); /* crossed_collectives */
}

static void any_source(void)
{
    MPI_Recv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); /* any_source */
}

static void wait_for_all(void)
{
    MPI_Request requests[2];
    MPI_Isend(out, 1, MPI_CHAR, 1 - rank, 1, WORLD, &requests[0]);
    MPI_Irecv(in, 1, MPI_CHAR, 1 - rank, 2, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* wait_for_all */
}

static void probe(void)
{
    MPI_Probe(1 - rank, 4, WORLD, IGNORE); /* probe */
}

static void self_send(void)
{
    MPI_Send(out, LARGE, MPI_CHAR, rank, 0, WORLD); /* self_send */
}

static void full_budget(void)
{
    for (int i = 0; i < 100; i++)
        MPI_Send(out, 16384, MPI_CHAR, 1 - rank, 0, WORLD); /* full_budget */
}

static void missed_fence(void)
{
    MPI_Win window;
    MPI_Win_create(in, LARGE, 1, MPI_INFO_NULL, WORLD, &window);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_CHAR, 1, 0, WORLD, IGNORE);
    MPI_Win_fence(0, window); /* missed_fence */
}

static void lock_kept(void)
{
    MPI_Win window;
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_CHAR, 1, 0, WORLD, IGNORE); /* lock_kept */
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(out, 1, MPI_CHAR, 0, 0, 1, MPI_CHAR, window);
    MPI_Win_unlock(0, window);
}

static void buffered_send(void)
{
    static char attached[2 * LARGE];
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend(out, LARGE, MPI_CHAR, 1 - rank, 0, WORLD);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0}); /* buffered_send */
}

static void missed_ibarrier(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank != 1)
        MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, IGNORE); /* missed_ibarrier */
}

static void missed_split(void)
{
    MPI_Comm comm;
    if (rank != 0)
        MPI_Comm_split(WORLD, 0, 0, &comm); /* missed_split */
}

static void unsent_partition(void)
{
    MPI_Request request;
    MPI_Precv_init(in, 2, 1, MPI_CHAR, 1 - rank, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE); /* unsent_partition */
}

static void *receive_forever(void *unused)
{
    MPI_Recv(in + 1, 1, MPI_CHAR, 1 - rank, 9, WORLD, IGNORE); /* both_threads */
    return unused;
}

static void both_threads(void)
{
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, receive_forever, NULL), 0);
    MPI_Recv(in, 1, MPI_CHAR, 1 - rank, 0, WORLD, IGNORE);
}

static void unready_partition(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(out, 2, 1, MPI_CHAR, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 2, 1, MPI_CHAR, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0)
        MPI_Pready(0, request);
    MPI_Wait(&request, IGNORE); /* unready_partition */
}

static void forgotten_generalized(void)
{
    MPI_Request request;
    MPI_Grequest_start(NULL, NULL, NULL, NULL, &request);
    MPI_Wait(&request, IGNORE); /* forgotten_generalized */
}

/* One rank's collective write is never joined, and its close waits for that. */
static void missed_file_write(void)
{
    MPI_File file;
    MPI_File_open(WORLD, getenv("FILE_NAME"), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    if (rank == 0) {
        MPI_File_iwrite_at_all(file, 0, out, 8, MPI_CHAR, &(MPI_Request){0});
        MPI_File_close(&file); /* missed_file_write */
    }
    MPI_Recv(in, 1, MPI_CHAR, 1 - rank, 0, WORLD, IGNORE);
}

static void unnamed_communicators(void)
{
    MPI_Comm comms[3];
    MPI_Comm_dup(WORLD, &comms[0]); /* first_made */
    for (int i = 1; i < ranks; i++)
        MPI_Comm_dup(WORLD, &comms[i]); /* others_made */
    MPI_Barrier(comms[rank]);           /* unnamed_communicators */
}

static void parent_and_child(void)
{
    MPI_Comm other = scenario_spawn("parent_and_child", 1);
    MPI_Recv(in, 1, MPI_CHAR, 0, 0, other, IGNORE); /* parent_and_child */
}

/* Each rank has its own state. */
static void many_states(void)
{
    MPI_Recv(in, 1, MPI_CHAR, (rank + 1) % ranks, rank, WORLD, IGNORE); /* many_states */
}

static __attribute__((noinline)) void take_from(int source)
{
    MPI_Recv(in, 1, MPI_CHAR, source, 0, WORLD, IGNORE); /* take_from */
}

static bool told_to_go_on(void)
{
    const char *go_on = getenv("GO_ON");
    CHECK(go_on);
    return remove(go_on) == 0;
}

/* Ranks 1 to 3 wait in a ring, while rank 0 keeps one of them busy with other messages. */
static void some_ranks(void)
{
    if (rank == 3)
        take_from(1); /* last_of_ring */
    if (rank > 0)
        take_from(rank + 1); /* some_ranks */
    for (; !told_to_go_on(); pause_for(10))
        MPI_Send(out, 1, MPI_CHAR, 2, 1, WORLD);
    MPI_Abort(WORLD, 9);
}

/* Only two ranks, those from KEPT on, make a communicator. The rest finalize and exit. */
static int after_others_left(void)
{
    const char *kept = getenv("KEPT");
    CHECK(kept);
    int first = (int)strtol(kept, NULL, 10);
    MPI_Session session;
    MPI_Group world, pair;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_incl(world, 2, (int[]){first, first + 1}, &pair);
    MPI_Group_rank(pair, &rank);
    if (rank != MPI_UNDEFINED) {
        MPI_Comm_create_from_group(pair, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Recv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, comm, IGNORE); /* after_others_left */
    }
    return MPI_Session_finalize(&session);
}

/* No deadlock to the detector, since rank 0 polls and rank 1 is outside MPI; they go on once the
 * file exists. */
static void hung_for_status(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Irecv(in, 1, MPI_CHAR, 1, 5, WORLD, &request);
    for (int done = 0; rank == 0 && !done; pause_for(1))
        MPI_Test(&request, &done, IGNORE); /* polling */
    while (rank == 1 && !told_to_go_on())
        pause_for(10);
    if (rank == 1)
        MPI_Send(out, 1, MPI_CHAR, 0, 5, WORLD);
    MPI_Barrier(WORLD); /* hung_for_status */
    MPI_Wait(&request, IGNORE);
}

/* Naming the sites of a warning starts a process, which the program must not take for its own. */
static void no_child(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    hung_for_status();
    sigpending(&signals);
    CHECK(!sigismember(&signals, SIGCHLD));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{SCENARIO(head_to_head), 0},
                                                {SCENARIO(receive_ring), 0},
                                                {SCENARIO(synchronous), 0},
                                                {SCENARIO(wrong_tag), 0},
                                                {SCENARIO(wrong_communicator), 0},
                                                {SCENARIO(wrong_sender), 0},
                                                {SCENARIO(missed_barrier), 0},
                                                {SCENARIO(crossed_collectives), 0},
                                                {SCENARIO(any_source), 0},
                                                {SCENARIO(wait_for_all), 0},
                                                {SCENARIO(probe), 0},
                                                {SCENARIO(self_send), 0},
                                                {SCENARIO(full_budget), 0},
                                                {SCENARIO(missed_fence), 0},
                                                {SCENARIO(lock_kept), 0},
                                                {SCENARIO(buffered_send), 0},
                                                {SCENARIO(missed_ibarrier), 0},
                                                {SCENARIO(missed_split), 0},
                                                {SCENARIO(unsent_partition), 0},
                                                {SCENARIO(both_threads), 1},
                                                {SCENARIO(hung_for_status), 0},
                                                {SCENARIO(unready_partition), 0},
                                                {SCENARIO(forgotten_generalized), 0},
                                                {SCENARIO(missed_file_write), 0},
                                                {SCENARIO(unnamed_communicators), 0},
                                                {SCENARIO(many_states), 0},
                                                {SCENARIO(some_ranks), 0},
                                                {SCENARIO(no_child), 0},
                                                {SCENARIO(parent_and_child), 0},
                                                {0}};
    if (argc > 1 && strcmp(argv[1], "after_others_left") == 0)
        return after_others_left();
    return scenario_main(argc, argv, scenarios);
}
