#include "diagnose/cycle.h"

#include "base/clock.h"
#include "base/settings.h"
#include "diagnose/explain.h"
#include "diagnose/outputs.h"
#include "diagnose/stuck.h"
#include "diagnose/wire.h"
#include "p2p/p2p.h"
#include "process/process.h"

#include <errno.h>
#include <string.h>

/* Long enough for a deadlock of the whole job to be reported first. Later tokens come at growing
 * intervals. */
#define FIRST_TOKEN_AFTER (1200 * MILLISECOND)
#define SURVEY_TIME SECOND
/* One job's end takes the connected ones with it, so they get this long to report too. */
#define END_AFTER SECOND

/* The first lap finds the cycle. Matching takes up to two round trips, which the others outlast. */
enum { MEMBERS_MOST = 256, LAPS = 7 };

struct cycle_member {
    struct process_id id;
    uint64_t wait; /* its serial number */
};

struct cycle_token {
    uint8_t kind, lap;
    uint16_t count, at; /* members; which of them receives this */
    uint64_t context;   /* in the first lap, of the sender's wait */
    struct cycle_member members[MEMBERS_MOST];
};
_Static_assert(sizeof(struct cycle_token) <= FRAME_LIMIT_LEAST, "a token is one frame");

static struct {
    uint64_t wait, reported_wait;
    int64_t since, next_token_at;
    int members; /* of the cycle that is being reported, or 0 */
    struct process_id cycle[MEMBERS_MOST];
    bool deferred;  /* to the report of the whole job, once for each wait */
    int64_t end_at; /* 0 unless the job is to be ended */
    struct survey survey;
} watch;

static uint64_t wait_serial(void)
{
    return list_empty(&engine.waits) ? 0
                                     : CONTAINER_OF(engine.waits.first, struct wait, link)->serial;
}

/* Whether this rank cannot go on until one particular peer's program does. Credit can come from
 * third ranks, and so can the end of a wait for a window. */
static bool is_stuck_on_peer(struct blocker *blocker)
{
    if (list_empty(&engine.waits) || engine.waits.first != engine.waits.last)
        return false;
    *blocker = blocker_of_wait(CONTAINER_OF(engine.waits.first, struct wait, link));
    bool in_collective =
        blocker->cause == CAUSE_STRAGGLER && blocker->context % CONTEXT_USES == CONTEXT_COLLECTIVE;
    return blocker->peer >= 0 && !blocker->one_of_several &&
           (blocker->cause == CAUSE_LATE_SENDER || blocker->cause == CAUSE_LATE_RECEIVER ||
            in_collective) &&
           rank_is_stuck(false);
}

static void note_background(const struct blocker *blocker, void *found)
{
    *(bool *)found |= blocker->context % CONTEXT_USES != CONTEXT_POINT_TO_POINT ||
                      blocker->cause == CAUSE_STRAGGLER || blocker->cause == CAUSE_PROGRAM;
}

/* A non-blocking collective goes on while its rank is blocked in something else, so a rank that has
 * one may yet serve a waiter that is in a collective. */
static bool may_serve_in_background(uint64_t context)
{
    bool found = false;
    if (context % CONTEXT_USES != CONTEXT_POINT_TO_POINT)
        pending_requests_each(note_background, &found);
    return found;
}

static void token_send(const struct cycle_token *token, int process)
{
    if (process >= 0)
        frame_send(endpoint_of(process), token,
                   offsetof(struct cycle_token, members) + token->count * sizeof *token->members,
                   NULL, 0);
}

static void token_extend(struct cycle_token *token, const struct blocker *blocker)
{
    token->members[token->count++] = (struct cycle_member){process_id_of(job.rank), wait_serial()};
    token->context = blocker->context;
    token_send(token, blocker->peer);
}

static bool spans_jobs(void)
{
    for (int i = 0; i < watch.members; i++)
        if (watch.cycle[i].job != boot_job_id())
            return true;
    return false;
}

static void end_job(void)
{
    boot_abort(1);
}

static void write_report(FILE *out, struct survey *survey)
{
    if (spans_jobs())
        fprintf(out, "weir: deadlock across connected jobs; these are the ranks of %s%s\n",
                program_invocation_short_name, watch.end_at ? "" : ", which is left running");
    else
        fputs("weir: deadlock among some ranks, which can never go on; the job is left running\n",
              out);
    explain_states(out, survey);
    explain_members(out, watch.cycle, watch.members);
    explain_buffering(out, survey);
    explain_stacks(out, survey);
}

static void report_cycle(struct gather *gather)
{
    (void)gather;
    survey_end(&watch.survey);
    bool all_blocked = !watch.survey.running && !watch.survey.silent.count;
    if (all_blocked && spans_jobs() && settings.deadlock == DEADLOCK_ABORT)
        watch.end_at = clock_now() + END_AFTER;
    if (all_blocked && !watch.deferred && !spans_jobs()) {
        watch.deferred = true;
        watch.reported_wait = 0;
    } else if (!state_deadlock_reported()) {
        explain_on_standard_error(write_report, &watch.survey);
    }
    survey_free(&watch.survey);
    watch.members = 0;
}

static void report_if_lowest(const struct cycle_token *token)
{
    for (int i = 0; i < token->count; i++)
        if (token->members[i].id.job == boot_job_id() && token->members[i].id.rank < job.rank)
            return;
    if (watch.members || watch.reported_wait == wait_serial())
        return;
    watch.reported_wait = wait_serial();
    for (; watch.members < token->count; watch.members++)
        watch.cycle[watch.members] = token->members[(token->at + watch.members) % token->count].id;
    survey_begin(&watch.survey, ENDING_NONE, report_cycle);
}

static void token_go_round(struct cycle_token *token, const struct blocker *blocker)
{
    struct process_id next = token->members[(token->at + 1) % token->count].id;
    if (token->members[token->at].wait != wait_serial() || process_of_id(next) != blocker->peer)
        return;
    token->lap += token->at == 0;
    if (token->lap == LAPS - 1)
        report_if_lowest(token);
    if (token->lap == LAPS)
        return;
    token->at = (uint16_t)((token->at + (token->lap % 2 ? token->count - 1 : 1)) % token->count);
    token_send(token, process_of_id(token->members[token->at].id));
}

static void on_token(struct endpoint *from, const void *frame, size_t bytes)
{
    struct cycle_token token;
    struct blocker blocker;
    memcpy(&token, frame, MIN(bytes, sizeof token));
    if (token.count > MEMBERS_MOST || token.at >= token.count ||
        bytes < offsetof(struct cycle_token, members) + token.count * sizeof *token.members)
        frame_refuse(from, "a malformed token");
    if (!is_stuck_on_peer(&blocker) || (token.lap == 0 && may_serve_in_background(token.context)))
        return;
    /* The only waiter may be too busy with other ranks' frames ever to have slept for long. */
    if (thread_role != THREAD_HELPER)
        state_note_stack(CONTAINER_OF(engine.waits.first, struct wait, link));
    int own = 0;
    while (own < token.count && process_of_id(token.members[own].id) != job.rank)
        own++;
    /* A token that comes to any member but its first has run into a cycle that it is not part of.
     */
    if (own == token.at)
        token_go_round(&token, &blocker);
    else if (own == token.count && token.count < MEMBERS_MOST)
        token_extend(&token, &blocker);
}

void cycle_look(void)
{
    int64_t now = clock_now();
    struct blocker blocker;
    if (watch.end_at && now >= watch.end_at) {
        watch.end_at = 0;
        outputs_save(ENDING_DEADLOCKED, end_job);
    }
    if (watch.members && survey_is_over(&watch.survey, SURVEY_TIME))
        report_cycle(NULL);
    if (watch.wait != wait_serial()) {
        watch.wait = wait_serial();
        watch.since = now;
        watch.next_token_at = now + FIRST_TOKEN_AFTER;
        watch.deferred = false;
    }
    if (now < watch.next_token_at || watch.reported_wait == watch.wait)
        return;
    watch.next_token_at = now + (now - watch.since) / 2;
    if (is_stuck_on_peer(&blocker))
        token_extend(&(struct cycle_token){.kind = FRAME_CYCLE}, &blocker);
}

void cycle_start(void)
{
    frame_register(FRAME_CYCLE, offsetof(struct cycle_token, members), on_token);
}
