/* Starting under Weir's own mpiexec, or under no launcher. The board holds all there is to know,
 * except the addresses of ranks on other hosts, which mpiexec fetches on request. */
#include "base/error.h"
#include "base/futex.h"
#include "boot/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int requests = -1;

static void take_slot(int index)
{
    struct slot *slot = &boot.board->slots[index];
    slot->pid = getpid();
    if (slot->programs++)
        board_publish(boot.board, index, "", 0);
    slot->finished = false;
    slot->state = RANK_ACTIVE;
    boot.slot = slot;
    boot.host = host_map_host_of(&boot.hosts, slot->rank);
    job = (struct job){.rank = slot->rank,
                       .size = boot.hosts.ranks,
                       .appnum = slot->appnum,
                       .host_count = boot.hosts.hosts,
                       .local_rank = index,
                       .local_size = boot.board->size};
}

static void be_alone(void)
{
    boot.board = board_create(1, 0, &boot.board_descriptor);
    boot.host_memory = board_create_host_memory();
    cpus_of_this_thread(&boot.board->cpus);
    board_claim(boot.board_descriptor, 0);
    host_map_append(&boot.hosts, 0);
    take_slot(0);
}

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* Otherwise each of a launcher's processes would do the whole work, unaware of the others. */
static void refuse_to_be_one_of_many(void)
{
    static const struct {
        const char *variable;
        int alone; /* its greatest value in a job of one: 1 for a size and 0 for a rank */
    } signs[] = {
        {"PMI_SIZE", 1},        {"OMPI_COMM_WORLD_SIZE", 1}, {"MV2_COMM_WORLD_SIZE", 1},
        {"MPIRUN_NPROCS", 1},   {"JSM_NAMESPACE_SIZE", 1},   {"FLUX_JOB_SIZE", 1},
        {"PALS_LOCAL_SIZE", 1}, {"MPI_LOCALNRANKS", 1},      {"PMI_RANK", 0},
        {"PMIX_RANK", 0},       {"OMPI_COMM_WORLD_RANK", 0}, {"PALS_RANKID", 0},
        {"ALPS_APP_PE", 0},
    };
    if (number_in("SLURM_STEP_NUM_TASKS") > 1)
        fatal("srun started %ld tasks, but gave them no way to find each other: add --mpi=pmi2 or "
              "--mpi=pmix, or run mpiexec -n 1 for jobs of one",
              number_in("SLURM_STEP_NUM_TASKS"));
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (number_in(signs[i].variable) > signs[i].alone)
            fatal("%s is %ld, so this process is one of many, but its launcher offers neither "
                  "PMI-1 nor PMIx: start the job with Weir's mpiexec, or run mpiexec -n 1 for jobs "
                  "of one",
                  signs[i].variable, number_in(signs[i].variable));
}

void singleton_connect(void)
{
    /* With WEIR_RANK, the signs are mpiexec's own, and the user has unset WEIR_JOB on purpose. */
    if (!getenv("WEIR_RANK"))
        refuse_to_be_one_of_many();
    be_alone();
}

static int reopen(long pid, long descriptor, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/%ld", pid, descriptor);
    return open(path, flags | O_CLOEXEC);
}

/* A wrapper between mpiexec and the program, such as Python's subprocess, may have closed the
 * descriptor or used its number for something else. */
static int inherit(long mpiexec, long descriptor, long inode)
{
    struct stat file;
    if (fstat((int)descriptor, &file) == 0 && (long)file.st_ino == inode) {
        fcntl((int)descriptor, F_SETFD, FD_CLOEXEC);
        return (int)descriptor;
    }
    int reopened = reopen(mpiexec, descriptor, O_RDWR);
    if (reopened < 0 || fstat(reopened, &file) != 0 || (long)file.st_ino != inode)
        fatal("WEIR_JOB names an mpiexec (pid %ld) that is gone or out of reach; unset it to run "
              "this program by itself",
              mpiexec);
    return reopened;
}

/* mpiexec's death kills its ranks' process group, which a wrapper such as timeout(1) leaves. */
static void tie_to_mpiexec(void)
{
    int lifeline =
        reopen(boot.board->mpiexec.pid, boot.board->mpiexec.lifeline, O_RDONLY | O_NONBLOCK);
    if (lifeline < 0)
        return;
    lifeline_arm(lifeline, getpid());
    if (poll(&(struct pollfd){.fd = lifeline}, 1, 0) > 0)
        raise(SIGKILL);
}

bool mpiexec_connect(void)
{
    enum { PID, BOARD, BOARD_INODE, MEMORY_INODE, REQUESTS_INODE, SLOT, FIELDS };
    char *text = getenv("WEIR_JOB");
    if (!text || !*text)
        return false;
    long fields[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        fields[i] = strtol(text, &text, 10);

    boot.board_descriptor = inherit(fields[PID], fields[BOARD], fields[BOARD_INODE]);
    struct board *board = boot.board = board_map(boot.board_descriptor);
    if (!board || fields[SLOT] < 0 || fields[SLOT] >= board->size)
        fatal("this program and its mpiexec are from different versions of Weir");
    if (!board_claim(boot.board_descriptor, (int)fields[SLOT])) {
        close(boot.board_descriptor); /* a rank started this program, as with system() */
        be_alone();
        return true;
    }
    if (!host_map_adopt(&boot.hosts, board_appendix(board), board->mpiexec.map_bytes))
        fatal("the job's shared memory is damaged");
    boot.host_memory = inherit(fields[PID], board->mpiexec.host_memory, fields[MEMORY_INODE]);
    requests = inherit(fields[PID], board->mpiexec.requests, fields[REQUESTS_INODE]);
    if (getpgrp() != board->mpiexec.group)
        tie_to_mpiexec();

    /* mpiexec condemns a slot and then looks who has it, so one of the two sees the other. */
    const struct slot *slot = &board->slots[fields[SLOT]];
    if (board->mpiexec.fates_offset && (slot->condemned || (slot->programs && !slot->finished))) {
        warn("this rank has died, so it cannot take part in another program");
        _exit(1);
    }
    enum rank_state before = slot->state;
    if (before == RANK_ACTIVE || before == RANK_ABORTED)
        for (;;)
            pause(); /* the script's previous program failed, and mpiexec is about to say so */
    take_slot((int)fields[SLOT]);
    if (board->mpiexec.fates_offset && getppid() != board->mpiexec.pid)
        mpiexec_tell((struct board_request){.kind = REQUEST_WATCH});
    return true;
}

static bool send_request(struct board_request request)
{
    request.slot = job.local_rank;
    return TEMP_FAILURE_RETRY(write(requests, &request, sizeof request)) == sizeof request;
}

/* There is no time limit, since this process does not outlive mpiexec. */
static size_t ask(struct board_request request, void *answer, size_t room)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    uint32_t answers = boot.slot->answers;
    bool sent = send_request(request);
    while (sent && boot.slot->answers == answers)
        futex_wait(&boot.slot->answers, answers, FOREVER);
    const struct board_page *reply = board_reply(boot.board, job.local_rank);
    size_t bytes = MIN(reply->bytes, room);
    memcpy(answer, reply->data, bytes);
    pthread_mutex_unlock(&one_at_a_time);
    if (!sent)
        fatal("cannot reach mpiexec: the program has closed descriptor %d", requests);
    return bytes;
}

/* Another job may still be touching what the previous program used, so this one gets its own. */
static void replace_host_memory(void)
{
    int *origin = (int *)board_reply(boot.board, 0)->data;
    close(boot.host_memory);
    if (job.local_rank == 0) {
        origin[0] = getpid();
        origin[1] = boot.host_memory = board_create_host_memory();
    }
    board_barrier(boot.board);
    if (job.local_rank > 0 && (boot.host_memory = reopen(origin[0], origin[1], O_RDWR)) < 0)
        fatal("cannot open the job's shared memory through /proc: %s", strerror(errno));
}

/* Any rank may die at any step, so mpiexec makes the memory. */
static void take_renewed_memory(void)
{
    ask((struct board_request){.kind = REQUEST_NEW_MEMORY}, &(char){0}, 0);
    close(boot.host_memory);
    boot.host_memory = reopen(boot.board->mpiexec.pid, boot.board->mpiexec.renewed_memory, O_RDWR);
    if (boot.host_memory < 0)
        fatal("cannot open the job's shared memory through /proc: %s", strerror(errno));
}

void mpiexec_join(void)
{
    if (boot.slot->programs == 1)
        return;
    /* A script has run an MPI program before this one, which left the host's memory used. */
    if (boot.board->mpiexec.fates_offset) {
        take_renewed_memory();
        return;
    }
    board_barrier(boot.board);
    if (boot.board->memory_is_shared)
        replace_host_memory();
    else if (job.local_rank == 0 && ftruncate(boot.host_memory, 0) != 0)
        fatal("cannot clear the job's shared memory");
    board_barrier(boot.board);
}

void mpiexec_fence(void)
{
    ask((struct board_request){.kind = REQUEST_FENCE}, &(char){0}, 0);
}

size_t mpiexec_fetch_addresses(int rank, char *addresses)
{
    return ask((struct board_request){REQUEST_ADDRESSES, .subject = rank}, addresses,
               ADDRESSES_LIMIT);
}

void mpiexec_fetch_herald(bool for_other_hosts, struct herald_contact *contact)
{
    ask((struct board_request){REQUEST_HERALD, .subject = for_other_hosts}, contact,
        sizeof *contact);
}

void mpiexec_tell(struct board_request request)
{
    if (requests >= 0)
        send_request(request);
}

void mpiexec_wake(void)
{
    mpiexec_tell((struct board_request){.kind = REQUEST_LOOK});
}
