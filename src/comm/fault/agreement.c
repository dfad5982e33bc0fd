#include "comm/fault/agreement.h"

#include "base/error.h"
#include "comm/fault/revocation.h"
#include "comm/fault/trouble.h"
#include "endpoint/outbox.h"

#include <stdlib.h>

enum { FRAME_BALLOT = FRAMES_FAULT + 1, FRAME_ASK_DECISION, FRAME_DECISION };
enum { FAN_OUT = 8, DEAD_A_FRAME = 1024 };

/* Some of the ballot's dead follow. A long ballot takes several frames. */
struct ballot_frame {
    uint8_t kind;
    bool more_follows;
    bool closing; /* the round is the one after the communicator is freed */
    uint32_t flags[2];
    uint64_t comm, round, id;
};

struct voting_round {
    struct ballot merged, decision;
    struct table heard;   /* the processes whose ballots are merged, by process like the next two */
    struct table waiting; /* for the decision */
    struct table told;    /* that we have sent our ballot to, or asked */
};

struct agreement {
    struct task task;
    uint64_t comm;
    struct group *members;         /* NULL until this process first votes */
    uint64_t round;                /* the first that is undecided */
    struct ballot latest;          /* the decision of the one before */
    bool unreported;               /* and the first vote has not yet been given it */
    struct voting_round rounds[2]; /* by parity: a child may be one ahead */
    struct list votes;
    struct table partial; /* ballots that have come in part, by process */
    int awaited;          /* a process */
};

struct table agreements;

static void ballot_send(int process, struct ballot_frame header, const struct ballot *ballot)
{
    header.flags[0] = ballot->flags[0];
    header.flags[1] = ballot->flags[1];
    header.id = ballot->id;
    int sent = 0;
    do {
        int count = MIN(ballot->count - sent, DEAD_A_FRAME);
        header.more_follows = sent + count < ballot->count;
        frame_send(endpoint_of(process), &header, sizeof header, count ? ballot->dead + sent : NULL,
                   (size_t)count * sizeof *ballot->dead);
        sent += count;
    } while (header.more_follows);
}

static struct vote *first_vote(const struct agreement *agreement)
{
    struct link *first = agreement->votes.first;
    return first ? CONTAINER_OF(first, struct vote, link) : NULL;
}

static struct voting_round *current_round(struct agreement *agreement)
{
    return &agreement->rounds[agreement->round % 2];
}

/* Sends one kind of frame to a process, once in a round. */
static void tell(struct agreement *agreement, int process, int kind, const struct ballot *ballot)
{
    struct table *told = &current_round(agreement)->told;
    if (table_get(told, (uint64_t)process))
        return;
    table_put(told, (uint64_t)process, agreement);
    ballot_send(process,
                (struct ballot_frame){(uint8_t)kind, .closing = !first_vote(agreement)->comm,
                                      .comm = agreement->comm, .round = agreement->round},
                ballot);
}

/* One that has left in good order has had the last decision, so it counts as gone too. */
static bool is_gone(const struct agreement *agreement, int member)
{
    const struct endpoint *endpoint = endpoint_find(group_process(agreement->members, member));
    return endpoint && endpoint_ended(endpoint);
}

/* It is our own place if we are the root. */
static int parent_find(const struct agreement *agreement)
{
    int member = agreement->members->rank;
    while (member > 0)
        if (!is_gone(agreement, member = (member - 1) / FAN_OUT))
            return member;
    while (is_gone(agreement, member))
        member++;
    return member;
}

/* Whether the nearest living members from `first` to `last` and below have all sent ballots. */
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the tree
static bool members_heard(struct agreement *agreement, int64_t first, int64_t last)
{
    bool all = true;
    for (int64_t member = first; member <= last && member < agreement->members->size; member++) {
        int process = group_process(agreement->members, (int)member);
        if (member == agreement->members->rank || is_gone(agreement, (int)member)) {
            all &= members_heard(agreement, member * FAN_OUT + 1, (member + 1) * FAN_OUT);
        } else if (!table_get(&current_round(agreement)->heard, (uint64_t)process)) {
            if (endpoints.failed)
                tell(agreement, process, FRAME_ASK_DECISION, &(struct ballot){0});
            agreement->awaited = process;
            all = false;
        }
    }
    return all;
}

static void deaths_add(struct ballot *ballot, const struct comm *comm, struct group *members,
                       int acknowledged)
{
    for (int i = 0; comm && i < comm->dead.count; i++)
        ballot_add_dead(ballot, group_rank_of(members, comm->dead.processes[i]), i < acknowledged);
}

/* Returns whether the round has a decision. */
static bool round_advance(struct agreement *agreement, const struct vote *vote)
{
    struct voting_round *round = current_round(agreement);
    if (round->decision.cast)
        return true;
    int own = agreement->members->rank, parent = parent_find(agreement);
    int top = parent == own ? 0 : own;
    if (!members_heard(agreement, top, top))
        return false;
    ballot_merge(&round->merged, &vote->ballot);
    deaths_add(&round->merged, vote->comm, agreement->members, 0);
    if (parent == own) {
        ballot_merge(&round->decision, &round->merged);
        return true;
    }
    agreement->awaited = group_process(agreement->members, parent);
    tell(agreement, agreement->awaited, FRAME_BALLOT, &round->merged);
    return false;
}

static void round_clear(struct voting_round *round)
{
    ballot_clear(&round->merged);
    ballot_clear(&round->decision);
    table_clear(&round->heard);
    table_clear(&round->waiting);
    table_clear(&round->told);
}

static void round_end(struct agreement *agreement)
{
    struct voting_round *round = current_round(agreement);
    struct ballot_frame header = {FRAME_DECISION, .comm = agreement->comm,
                                  .round = agreement->round++};
    TABLE_EACH (entry, &round->waiting)
        ballot_send((int)entry->key, header, &round->decision);
    ballot_clear(&agreement->latest);
    ballot_merge(&agreement->latest, &round->decision);
    agreement->unreported = true;
    round_clear(round);
}

/* The program must find every death of a decision among those that it can ask about. */
static bool deaths_are_known(const struct agreement *agreement)
{
    bool known = true;
    for (int i = 0; i < agreement->latest.count; i++) {
        int process = group_process(agreement->members, ballot_dead_member(&agreement->latest, i));
        known &= process_has_died(process);
        death_note(process);
    }
    return known;
}

static void agreement_free(struct agreement *agreement)
{
    table_remove(&agreements, agreement->comm);
    task_cancel(&agreement->task);
    round_clear(&agreement->rounds[0]);
    round_clear(&agreement->rounds[1]);
    ballot_clear(&agreement->latest);
    TABLE_EACH (entry, &agreement->partial) {
        ballot_clear(entry->value);
        free(entry->value);
    }
    table_clear(&agreement->partial);
    if (agreement->members)
        group_release(agreement->members);
    free(agreement);
}

static void advance(struct task *task)
{
    struct agreement *agreement = CONTAINER_OF(task, struct agreement, task);
    struct vote *vote = first_vote(agreement);
    if (!vote || (!agreement->unreported && !round_advance(agreement, vote)))
        return;
    if (!agreement->unreported)
        round_end(agreement);
    if (!vote->comm) {
        free(vote);
        agreement_free(agreement);
        return;
    }
    if (!deaths_are_known(agreement))
        return;
    agreement->unreported = false;
    list_pop(&agreement->votes);
    if (first_vote(agreement))
        task_post(task);
    ballot_clear(&vote->ballot);
    ballot_merge(&vote->ballot, &agreement->latest);
    if (vote->decided)
        vote->decided(vote, agreement->members);
    request_complete(&vote->request);
}

static struct agreement *agreement_get(uint64_t comm)
{
    struct agreement *agreement = table_get(&agreements, comm);
    if (!agreement) {
        agreement = memory_allocate(sizeof *agreement);
        *agreement = (struct agreement){.task.run = advance, .comm = comm, .awaited = -1};
        table_put(&agreements, comm, agreement);
    }
    return agreement;
}

/* False unless the ballot is now whole. */
static bool ballot_receive(struct agreement *agreement, int process,
                           const struct ballot_frame *header, size_t bytes, struct ballot *ballot)
{
    struct ballot *before = table_remove(&agreement->partial, (uint64_t)process);
    *ballot = (struct ballot){true,
                              {header->flags[0], header->flags[1]},
                              header->id,
                              before ? before->count : 0,
                              before ? before->dead : NULL};
    free(before);
    size_t count = (bytes - sizeof *header) / sizeof(int32_t);
    ballot->dead = memory_resize(ballot->dead, (ballot->count + count + 1) * sizeof(int32_t));
    memcpy(ballot->dead + ballot->count, header + 1, count * sizeof(int32_t));
    ballot->count += (int)count;
    if (header->more_follows)
        table_put(&agreement->partial, (uint64_t)process, memory_copy_of(ballot, sizeof *ballot));
    return !header->more_follows;
}

static void on_frame(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct ballot_frame *header = frame;
    struct ballot_frame answer = {FRAME_DECISION, .comm = header->comm, .round = header->round};
    bool wants_answer = header->kind != FRAME_DECISION;
    if (!table_get(&agreements, header->comm) && (header->round || comm_is_gone(header->comm))) {
        if (wants_answer && header->closing) /* which we have finished */
            ballot_send(from->process, answer, &(struct ballot){0});
        return;
    }
    struct agreement *agreement = agreement_get(header->comm);
    struct ballot ballot;
    if (!ballot_receive(agreement, from->process, header, bytes, &ballot))
        return;
    struct voting_round *round = &agreement->rounds[header->round % 2];
    if (header->round < agreement->round) {
        if (wants_answer && header->round + 1 == agreement->round)
            ballot_send(from->process, answer, &agreement->latest);
    } else if (header->round > agreement->round + 1) {
        frame_refuse(from, "a ballot for a round that cannot have begun");
    } else if (wants_answer) {
        table_put(&round->waiting, (uint64_t)from->process, agreement);
        if (header->kind == FRAME_BALLOT) {
            table_put(&round->heard, (uint64_t)from->process, agreement);
            ballot_merge(&round->merged, &ballot);
        }
    } else if (!round->decision.cast) {
        ballot_merge(&round->decision, &ballot);
    }
    ballot_clear(&ballot);
    task_post(&agreement->task);
}

static void vote_blocker(struct request *request, struct blocker *blocker)
{
    uint64_t comm = ((struct vote *)request)->comm->id;
    *blocker = (struct blocker){.cause = CAUSE_STRAGGLER,
                                .peer = agreement_get(comm)->awaited,
                                .tag = -1,
                                .context = comm + CONTEXT_SETUP};
}

static void vote_destroy(struct request *request)
{
    struct vote *vote = (struct vote *)request;
    ballot_clear(&vote->ballot);
    comm_release(vote->comm);
    free(vote);
}

static int vote_explain(struct request *request)
{
    return fail(request->error, "a rank has died, and not every other rank had acknowledged that");
}

/* 0 for the group that comes first among the members. */
static int side_of(const struct comm *comm, const struct group *members)
{
    return members->rank != comm->rank;
}

struct request *agreement_vote(struct vote *vote, struct comm *comm, uint32_t flag,
                               void (*decided)(struct vote *vote, struct group *members))
{
    static const struct request_kind kind = {.blocker = vote_blocker,
                                             .destroy = vote_destroy,
                                             .explain = vote_explain,
                                             .must_be_waited_for = true};
    struct agreement *agreement = agreement_get(comm->id);
    if (!agreement->members)
        agreement->members = comm_members(comm);
    *vote = (struct vote){.comm = comm,
                          .ballot = {true, {UINT32_MAX, UINT32_MAX}, comm_id_new(), 0, NULL},
                          .decided = decided};
    vote->ballot.flags[side_of(comm, agreement->members)] = flag;
    deaths_add(&vote->ballot, comm, agreement->members, comm->dead.acknowledged);
    comm_retain(comm);
    request_init(&vote->request, &kind);
    request_activate(&vote->request);
    vote->request.target = &comm->target;
    list_append(&agreement->votes, &vote->link);
    advance(&agreement->task);
    return &vote->request;
}

struct flag_vote {
    struct vote vote;
    int *flag;
};

static void flag_decided(struct vote *vote, struct group *members)
{
    int side = side_of(vote->comm, members) ^ vote->comm->inter;
    *((struct flag_vote *)vote)->flag = (int)vote->ballot.flags[side];
    if (ballot_unacknowledged(&vote->ballot) >= 0)
        vote->request.error = MPIX_ERR_PROC_FAILED;
}

struct request *comm_agree(struct comm *comm, int *flag)
{
    struct flag_vote *vote = memory_allocate(sizeof *vote);
    vote->flag = flag;
    return agreement_vote(&vote->vote, comm, (uint32_t)*flag, flag_decided);
}

struct request *comm_meet(struct comm *comm)
{
    return agreement_vote(memory_allocate(sizeof(struct vote)), comm, 0, NULL);
}

void comm_agree_blocking(struct comm *comm)
{
    p2p_conclude(comm_meet(comm));
}

void agreement_end(struct comm *comm)
{
    struct agreement *agreement = table_get(&agreements, comm->id);
    if (agreement && agreement->members && settings.fault_tolerance) {
        struct vote *closing = memory_zeroed(1, sizeof *closing);
        list_append(&agreement->votes, &closing->link);
        advance(&agreement->task);
    } else if (agreement) {
        agreement_free(agreement);
    }
}

static void on_ended(struct endpoint *endpoint)
{
    (void)endpoint;
    TABLE_EACH (entry, &agreements) {
        struct agreement *agreement = entry->value;
        if (first_vote(agreement))
            task_post(&agreement->task);
    }
}

void agreement_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_ended};
    endpoint_watch(&watcher);
    for (int kind = FRAME_BALLOT; kind <= FRAME_DECISION; kind++)
        frame_register(kind, sizeof(struct ballot_frame), on_frame);
}
