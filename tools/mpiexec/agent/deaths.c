/* Tells a death from an orderly exit, and lists the job's dead on the board for the ranks to read.
 *
 * Invariant: a rank of this host is listed only when its slot is both condemned and vacant. Its
 * program is then gone, and no other can start there. The front hears of a rank's death before it
 * hears of its exit. */
#include "agent/host.h"
#include "base/futex.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define DYING_TIME MILLISECOND

struct life {
    struct watcher program; /* a pidfd, for a program behind a script */
    enum { ALIVE, CONDEMNED, LISTED } stage;
    bool has_exited; /* the agent's own child has, and `how` says how */
    int how;
    bool was_killed; /* for being out of the reach of `accuser` */
    int accuser;
};

static struct life *lives; /* by slot */
static int condemned;      /* and not yet listed */
static struct table listed;

static void list_death(int rank)
{
    if (table_get(&listed, (uint64_t)rank))
        return;
    board_fates(host.board)[listed.count].nth_death = rank;
    table_put(&listed, (uint64_t)rank, &listed);
    host.board->deaths = (uint32_t)listed.count;
    futex_wake(&host.board->deaths);
}

/* The words follow the rank's name. There are none if it may be no MPI program at all. */
static int describe_death(int slot, char *words, size_t room)
{
    const struct life *life = &lives[slot];
    int how = life->how, code = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    if (life->was_killed && life->accuser >= 0)
        snprintf(words, room, "was killed because rank %d could not reach it", life->accuser);
    else if (life->was_killed)
        snprintf(words, room, "was killed because a connected job could not reach it");
    else if (!life->has_exited)
        snprintf(words, room, "(pid %d) died without calling MPI_Finalize",
                 host.board->slots[slot].pid);
    else if (WIFSIGNALED(how))
        snprintf(words, room, "was killed by signal %d (%s)%s", WTERMSIG(how),
                 strsignal(WTERMSIG(how)), WCOREDUMP(how) ? " and dumped core" : "");
    else if (host.board->slots[slot].state != RANK_NOT_STARTED)
        snprintf(words, room, "exited with status %d without calling MPI_Finalize", code);
    else if (code)
        snprintf(words, room, "exited with status %d", code);
    return code ? code : 1;
}

static bool is_own_child(int slot)
{
    return table_get(&host.slots, (uint64_t)host.board->slots[slot].pid) == &host.ranks[slot];
}

/* The agent's own child is waited for, since its status says more. */
static void list_if_gone(int slot)
{
    struct life *life = &lives[slot];
    if (life->stage != CONDEMNED || is_own_child(slot) ||
        !board_is_vacant(host.board_descriptor, slot))
        return;
    life->stage = LISTED;
    condemned--;
    list_death(host.ranks[slot]);
    loop_close(&life->program);
    char words[128] = "";
    int status = describe_death(slot, words, sizeof words);
    TELL_FRONT(MESSAGE_DIED, host.ranks[slot], status, words, strlen(words));
    requests_excuse(slot);
    if (life->has_exited)
        agent_tell_exit(slot, life->how);
}

static void condemn(int slot)
{
    if (lives[slot].stage == ALIVE) {
        lives[slot].stage = CONDEMNED;
        condemned++;
        host.board->slots[slot].condemned = true;
        pid_t victim = is_own_child(slot) ? host.board->slots[slot].pid
                                          : board_holder(host.board_descriptor, slot);
        if (victim)
            kill(victim, SIGKILL);
    }
    list_if_gone(slot);
}

bool deaths_take_exit(int slot, int how)
{
    struct life *life = &lives[slot];
    const struct slot *on_board = &host.board->slots[slot];
    if (life->stage == LISTED || on_board->state == RANK_ABORTED ||
        (life->stage == ALIVE && on_board->finished && !WIFSIGNALED(how)))
        return false;
    life->has_exited = true;
    life->how = how;
    condemn(slot);
    return true;
}

/* Looked at twice, since the program may finish and exit in between, or a script's next one may
 * take over. */
static void look_at(int slot)
{
    const struct slot *watched = &host.board->slots[slot];
    int programs = watched->programs;
    if (lives[slot].stage == ALIVE && programs && !watched->finished &&
        board_is_vacant(host.board_descriptor, slot) && !watched->finished &&
        watched->programs == programs && watched->state != RANK_ABORTED)
        condemn(slot);
}

void deaths_inspect(void)
{
    for (int slot = 0; slot < host.size; slot++)
        look_at(slot);
}

static void on_program_exit(struct watcher *program)
{
    loop_close(program);
    if (host.outlives_deaths)
        look_at((int)(CONTAINER_OF(program, struct life, program) - lives));
}

/* Without a pidfd, as before Linux 5.3, the next inspection finds the death. */
void deaths_watch_program(int slot)
{
    struct watcher *program = &lives[slot].program;
    loop_close(program);
    pid_t pid = board_holder(host.board_descriptor, slot);
    program->descriptor = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (program->descriptor >= 0)
        loop_watch(program, true);
    look_at(slot);
}

void deaths_advance(void)
{
    for (int slot = 0; condemned && slot < host.size; slot++)
        list_if_gone(slot);
    if (condemned)
        loop_reached(clock_now() + DYING_TIME);
}

static void judge_suspect(int slot, int64_t accusation)
{
    const struct slot *suspect = &host.board->slots[slot];
    struct life *life = &lives[slot];
    if (life->stage != ALIVE || !host.outlives_deaths || suspect->state == RANK_ABORTED)
        return;
    if (suspect->finished || suspect->programs > (int32_t)accusation) {
        TELL_FRONT(MESSAGE_FINISHED, host.ranks[slot], accusation);
        return;
    }
    life->was_killed = !board_is_vacant(host.board_descriptor, slot);
    life->accuser = (int)(accusation >> ACCUSER_SHIFT);
    condemn(slot);
}

bool deaths_receive(const struct control_message *message)
{
    int rank = message->rank, slot = board_slot_of(host.board, rank);
    if (!lives || rank < 0 || rank >= host.orders.hosts.ranks)
        return false;
    if (message->kind == MESSAGE_DIED && message->number)
        board_fates(host.board)[rank].host_is_lost = true;
    if (message->kind == MESSAGE_DIED)
        list_death(rank);
    else if (message->kind == MESSAGE_FINISHED)
        board_fates(host.board)[rank].programs_left = (int32_t)message->number;
    else if (slot >= 0)
        judge_suspect(slot, message->number);
    return true;
}

void deaths_start(void)
{
    host.outlives_deaths = true;
    lives = memory_allocate((size_t)host.size * sizeof *lives);
    for (int slot = 0; slot < host.size; slot++)
        lives[slot] = (struct life){.program = {-1, .ready = on_program_exit}};
}
