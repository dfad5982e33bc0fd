#include "derive/introduce.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/connections.h"
#include "comm/other_deaths.h"
#include "p2p/trouble.h"
#include "process/jobs.h"
#include "transport/transports.h"

#include <stdio.h>
#include <stdlib.h>

enum { GROUP_SIZE_LIMIT = 1 << 24 };

struct meeting {
    struct comm *local;
    int leader, class;
    struct leader_link *link;
    int leader_error;
    bool is_last_swap;
};

/* Tells the other leader whether this group goes on, and learns the same of its group. So neither
 * waits for one that has given up. */
static int leaders_confer(struct meeting *meeting, int own_error)
{
    int64_t ours = own_error, theirs = MPI_SUCCESS;
    TRY(meeting->link->exchange(meeting->link, &ours, sizeof ours, &theirs, sizeof theirs));
    if (theirs == MPIX_ERR_PROC_FAILED)
        return fail(MPIX_ERR_PROC_FAILED, "a rank of the other group has died");
    return theirs ? fail(meeting->class, "the call has failed in the other group") : MPI_SUCCESS;
}

/* Every rank gets what the other group's leader gave, or the leader's error. */
static int swap(struct meeting *meeting, const void *mine, size_t bytes, void *theirs,
                size_t their_bytes)
{
    struct {
        int class;
        char words[508];
    } outcome = {0};
    if (meeting->local->rank == meeting->leader) {
        int error =
            meeting->leader_error ? meeting->leader_error : leaders_confer(meeting, MPI_SUCCESS);
        if (!error)
            error = meeting->link->exchange(meeting->link, mine, bytes, theirs, their_bytes);
        meeting->leader_error = error;
        if (error) {
            outcome.class = error_is_fault(error) ? error : meeting->class;
            snprintf(outcome.words, sizeof outcome.words, "at the root, rank %d, %s",
                     meeting->leader, error_words(error) ? error_words(error) : "the call failed");
        }
    }
    /* The words wait in the leader's thread, where a broadcast that works records none over them.
     */
    TRY(coll_bcast_bytes(&outcome, sizeof outcome, meeting->leader, meeting->local));
    if (outcome.class)
        return meeting->leader_error ? meeting->leader_error
                                     : fail(outcome.class, "%s", outcome.words);
    return coll_bcast_bytes(theirs, (int64_t)their_bytes, meeting->leader, meeting->local);
}

static int keep_greatest(const struct meeting *meeting, int64_t *value)
{
    return coll_allreduce_int64(value, 1, MPI_MAX, meeting->local);
}

/* A network slows every poll a little, so it is started only if some pair needs one. */
static int start_network_if_needed(struct meeting *meeting)
{
    int64_t own = (int64_t)neighbour_own_contact()->locality, bounds[] = {own, ~own}, theirs = 0;
    TRY(coll_allreduce_int64(bounds, 2, MPI_MAX, meeting->local));
    int64_t shared = bounds[0] == ~bounds[1] ? own : 0;
    TRY(swap(meeting, &shared, sizeof shared, &theirs, sizeof theirs));
    if (!shared || shared != theirs)
        transports_start_network();
    return MPI_SUCCESS;
}

struct group_summary {
    uint64_t id; /* for the intercommunicator: the lower of the two is used */
    uint64_t size, contact_bytes;
};

static int summaries_swap(struct meeting *meeting, struct group_summary *ours,
                          struct group_summary *theirs)
{
    TRY(coll_bcast_bytes(&ours->id, sizeof ours->id, meeting->leader, meeting->local));
    TRY(swap(meeting, ours, sizeof *ours, theirs, sizeof *theirs));
    if (theirs->size < 1 || theirs->size > GROUP_SIZE_LIMIT || theirs->contact_bytes % 8 ||
        theirs->contact_bytes < sizeof(struct process_contact) ||
        theirs->contact_bytes > sizeof(struct process_contact) + CONTACT_ADDRESS_LIMIT)
        return fail(meeting->class, "the other group's description of itself is damaged");
    return MPI_SUCCESS;
}

/* Gives the other group's contacts, which the caller frees. */
static int contacts_swap(struct meeting *meeting, const struct process_contact *own,
                         struct group_summary *theirs, char **contacts)
{
    int64_t address_bytes = own->address_bytes;
    TRY(keep_greatest(meeting, &address_bytes));
    size_t each = sizeof *own + ROUND_UP((size_t)address_bytes, 8);
    struct group_summary ours = {comm_id_new(), (uint64_t)meeting->local->size, each};
    TRY(summaries_swap(meeting, &ours, theirs));
    theirs->id = MIN(theirs->id, ours.id);
    size_t their_bytes = theirs->size * theirs->contact_bytes;
    *contacts = memory_allocate(their_bytes);
    char *all = memory_allocate(ours.size * each);
    int error = coll_allgather_bytes(own, all, (int64_t)each, meeting->local);
    if (error == MPI_SUCCESS)
        error = swap(meeting, all, ours.size * each, *contacts, their_bytes);
    free(all);
    return error;
}

/* The caller frees it. */
static struct process_contact *own_contact(void)
{
    struct process_contact *own = memory_zeroed(1, sizeof *own + CONTACT_ADDRESS_LIMIT);
    jobs_describe_self(own);
    other_deaths_offer(&own->herald);
    own->address_bytes = (uint32_t)process_address(job.rank, own->address, CONTACT_ADDRESS_LIMIT);
    return own;
}

static int group_learn(const struct meeting *meeting, const struct group_summary *summary,
                       const char *contacts, struct group **group)
{
    struct rank_map members = {0};
    for (uint64_t rank = 0; rank < summary->size; rank++) {
        int process, error = jobs_learn((const void *)(contacts + rank * summary->contact_bytes),
                                        summary->contact_bytes, meeting->class, &process);
        if (error != MPI_SUCCESS) {
            rank_map_clear(&members);
            return error;
        }
        connections_renew(process);
        rank_map_append(&members, process);
    }
    *group = group_of_members(members, meeting->local->group->session);
    int common = group_count_common(*group, meeting->local->group);
    if (common > 0)
        return fail(MPI_ERR_COMM, "the two groups have %d ranks in common, but must have none",
                    common);
    return other_deaths_follow(*group, meeting->class);
}

/* Either every process of both groups goes on, or none does, unless one dies meanwhile. */
static int agree(struct meeting *meeting, int own_error)
{
    int64_t ours = own_error ? meeting->local->rank + 1 : 0, theirs = 0;
    TRY(keep_greatest(meeting, &ours));
    meeting->is_last_swap = true;
    int error = swap(meeting, &ours, sizeof ours, &theirs, sizeof theirs);
    if (error || own_error)
        return error ? error : own_error;
    if (ours || theirs)
        return fail(meeting->class, "rank %lld of %s group could not reach the other processes",
                    (long long)(ours ? ours : theirs) - 1, ours ? "this" : "the other");
    return MPI_SUCCESS;
}

static void give_up(struct meeting *meeting, int error)
{
    char words[512];
    snprintf(words, sizeof words, "%s",
             error_words(error) ? error_words(error) : "the call failed");
    leaders_confer(meeting, error);
    error_record(error, "%s", words);
}

int derive_introduce(struct comm *local, int leader, struct leader_link *link, int leader_error,
                     int class, struct comm **inter)
{
    struct meeting meeting = {local, leader, class, link, .leader_error = leader_error};
    connections_collect();
    struct group_summary theirs = {0};
    struct group *remote = NULL;
    char *contacts = NULL;
    int error = start_network_if_needed(&meeting);
    if (error == MPI_SUCCESS) {
        struct process_contact *own = own_contact();
        error = contacts_swap(&meeting, own, &theirs, &contacts);
        free(own);
    }
    if (error == MPI_SUCCESS)
        error = agree(&meeting, group_learn(&meeting, &theirs, contacts, &remote));
    if (error == MPI_SUCCESS) {
        *inter = comm_new(local->group, remote);
        comm_open(*inter, theirs.id);
    }
    if (error && local->rank == leader && !meeting.leader_error && !meeting.is_last_swap)
        give_up(&meeting, error);
    if (remote)
        group_release(remote);
    free(contacts);
    return error;
}
