/* A job that goes on after a death: names each one, tells every host, and has suspects killed. */
#include "base/settings_text.h"
#include "base/table.h"
#include "front/front.h"
#include "front/output.h"
#include "transport/network/herald.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { STATUS_KILLED = 128 + SIGKILL };

static struct standing {
    bool is_dead, has_exited, is_accused;
} * standings;      /* by rank */
static int *living; /* by host: its ranks that have not died */
static struct table dead;
static struct table outsiders;   /* exited quietly, which is worth a line only if others use MPI */
static bool uses_mpi, has_heirs; /* heirs are spawned jobs that ended well after their spawner */
static int first_status, heirs_status;

static void announce(char *line)
{
    const char *program = plan.programs->arguments[0];
    char *whole = plan.is_spawned ? text_printf("spawned job %.200s: %s", program, line) : line;
    output_notice(whole, strlen(whole));
    if (whole != line)
        free(whole);
    free(line);
}

static void name_outsiders(void)
{
    if (!uses_mpi)
        return;
    TABLE_EACH (entry, &outsiders)
        announce(
            text_printf("%s exited without calling MPI_Init", front_name_rank((int)entry->key)));
    table_clear(&outsiders);
}

void survivors_note_mpi(void)
{
    uses_mpi = true;
    name_outsiders();
}

static void spread_death(int rank, int status, bool host_is_lost)
{
    standings[rank].is_dead = true;
    table_put(&dead, (uint64_t)rank, &standings[rank]);
    first_status = first_status ? first_status : status;
    agents_broadcast(&(struct control_message){MESSAGE_DIED, rank, .number = host_is_lost});
    herald_post((struct tiding){host_is_lost ? TIDING_LOST : TIDING_DIED, .rank = rank});
    int host = plan.placement[rank].host;
    if (--living[host] == 0)
        relay_excuse(host);
}

void survivors_brief(int host)
{
    TABLE_EACH (entry, &dead)
        agents_tell(host, &(struct control_message){MESSAGE_DIED, .rank = (int)entry->key});
}

static void take_death(const struct control_message *message)
{
    int rank = message->rank;
    if (standings[rank].is_dead)
        return;
    spread_death(rank, (int)message->number, false);
    if (message->bytes)
        announce(text_printf("%s %.*s", front_name_rank(rank), (int)message->bytes, message->data));
    else
        table_put(&outsiders, (uint64_t)rank, &standings[rank]);
    name_outsiders();
}

bool survivors_take_exit(int rank, enum rank_state state)
{
    standings[rank].has_exited = true;
    if (state == RANK_FINALIZED && !standings[rank].is_dead)
        herald_post((struct tiding){TIDING_FINISHED, rank, INT_MAX});
    if (state != RANK_NOT_STARTED)
        survivors_note_mpi();
    return standings[rank].is_dead;
}

void survivors_lose_host(int host, const char *how)
{
    announce(text_printf("lost host %s: %s", plan.hosts[host].name, how));
    for (int rank = 0; rank < plan.ranks; rank++) {
        if (plan.placement[rank].host != host || standings[rank].has_exited)
            continue;
        standings[rank].has_exited = true;
        front_note_exit(rank, STATUS_KILLED);
        if (standings[rank].is_dead)
            continue;
        spread_death(rank, 1, true);
        announce(text_printf("%s was lost with its host", front_name_rank(rank)));
    }
}

static void acquit(int rank, int64_t accusation)
{
    int accuser = (int)(accusation >> ACCUSER_SHIFT);
    standings[rank].is_accused = false;
    if (accuser >= 0)
        agents_tell(plan.placement[accuser].host,
                    &(struct control_message){MESSAGE_FINISHED, rank, .number = accusation});
    else
        herald_post((struct tiding){TIDING_FINISHED, rank, (int32_t)accusation});
}

/* Two ranks that lose each other both complain, and only the first is heard. */
static void accuse(int rank, int64_t accusation)
{
    int accuser = (int)(accusation >> ACCUSER_SHIFT);
    if (standings[rank].is_dead ||
        (accuser >= 0 && (standings[accuser].is_accused || standings[accuser].is_dead)))
        return;
    standings[rank].is_accused = true;
    if (standings[rank].has_exited)
        acquit(rank, accusation);
    else
        agents_tell(plan.placement[rank].host,
                    &(struct control_message){MESSAGE_SUSPECT, rank, .number = accusation});
}

/* A status from 128 up says that the spawned job has died, which is no failure of this one. */
static void take_orphan(int how)
{
    has_heirs |= how == 0;
    if (WIFEXITED(how) && WEXITSTATUS(how) < 128 && !heirs_status)
        heirs_status = WEXITSTATUS(how);
}

bool survivors_receive(const struct control_message *message)
{
    if (message->number >> ACCUSER_SHIFT >= plan.ranks)
        return false;
    if (message->kind == MESSAGE_DIED)
        take_death(message);
    else if (message->kind == MESSAGE_SUSPECT)
        accuse(message->rank, message->number);
    else if (message->kind == MESSAGE_FINISHED)
        acquit(message->rank, message->number);
    else if (message->kind == MESSAGE_HERALD)
        other_jobs_answer(message->rank, message->number);
    else
        take_orphan((int)message->number);
    return true;
}

int survivors_status(void)
{
    if (heirs_status || has_heirs || dead.count - outsiders.count < (size_t)plan.ranks)
        return heirs_status;
    return plan.is_spawned ? STATUS_KILLED : first_status;
}

void survivors_start(void)
{
    standings = memory_zeroed((size_t)plan.ranks, sizeof *standings);
    living = memory_zeroed((size_t)plan.host_count, sizeof *living);
    for (int host = 0; host < plan.host_count; host++)
        living[host] = plan.hosts[host].ranks;
}
