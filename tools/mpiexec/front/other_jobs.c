/* Runs the job's herald, from which connected jobs hear of its deaths, and takes their suspicions.
 */
#include "front/front.h"
#include "transport/network/herald.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The kernel kills the ranks of this host when mpiexec dies. */
#define TIME_TO_DIE (100 * MILLISECOND)
enum { DESCRIPTORS_WANTED = 1 << 20 }; /* one for each process of a connected job */

static int to_loop = -1;

/* A suspicion that does not fit in the pipe is repeated by its sender. */
static void pass_to_loop(struct tiding suspicion)
{
    while (write(to_loop, &suspicion, sizeof suspicion) < 0 && errno == EINTR)
        continue;
}

static void take_suspicion(struct watcher *watcher)
{
    struct tiding suspicion;
    if (read(watcher->descriptor, &suspicion, sizeof suspicion) == sizeof suspicion &&
        suspicion.rank >= 0 && suspicion.rank < plan.ranks)
        survivors_receive(&(struct control_message){
            MESSAGE_SUSPECT, suspicion.rank, .number = accusation_make(-1, suspicion.programs)});
}

static void prepare(void)
{
    static struct watcher from_herald;
    descriptors_reserve(DESCRIPTORS_WANTED);
    int ends[2];
    pipe_make(ends, 0);
    fcntl(to_loop = ends[1], F_SETFL, O_NONBLOCK);
    from_herald = (struct watcher){ends[0], .ready = take_suspicion};
    loop_watch(&from_herald, true);
}

void other_jobs_answer(int rank, bool for_other_hosts)
{
    if (to_loop < 0)
        prepare();
    struct herald_contact contact;
    herald_open(for_other_hosts || !agents_are_in_process(), pass_to_loop, &contact);
    contact.grace_if_silent = HOST_LOSS_BEATS * briefing_heartbeat();
    contact.grace_if_closed = agents_are_in_process() ? TIME_TO_DIE : contact.grace_if_silent;
    agents_tell(plan.placement[rank].host,
                &(struct control_message){MESSAGE_ADDRESSES, rank, .data = (char *)&contact,
                                          .bytes = sizeof contact});
}

void other_jobs_take_leave(bool aborted)
{
    if (to_loop < 0)
        return;
    if (aborted)
        herald_post((struct tiding){.kind = TIDING_ABORTED});
    if (!agents_are_in_doubt())
        herald_post((struct tiding){.kind = TIDING_ENDED});
    herald_flush();
}
