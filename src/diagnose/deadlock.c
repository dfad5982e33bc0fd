#include "diagnose/deadlock.h"

#include "base/clock.h"
#include "base/handle.h"
#include "base/settings.h"
#include "base/table.h"
#include "boot/boot.h"
#include "diagnose/explain.h"
#include "diagnose/outputs.h"
#include "diagnose/stuck.h"
#include "diagnose/survivors.h"
#include "diagnose/tree.h"
#include "diagnose/wire.h"

/* How long a stuck rank goes without a wave before it asks whether the ranks below it have left. */
#define LEADER_CHECK_PERIOD SECOND

struct wave_sum {
    uint64_t activity, ranks; /* modulo 2^64 */
};

struct wave_frame {
    uint8_t kind, is_echo, flush;
    int32_t end;    /* of the branch that the receiver answers for */
    int32_t deaths; /* that the leader knew of */
    uint32_t number;
    struct wave_sum sum; /* of an echo */
};

/* A channel keeps its order, so the answer shows that all earlier frames have been handled. */
struct flush_frame {
    uint8_t kind, is_answer;
};

static struct {
    struct wave_frame frame;
    struct rank_tree tree;
    int parent; /* -1 in the leader */
    bool open, spread, flush_sent, sampled;
    uint64_t sampled_activity;
    struct table unflushed; /* the endpoints that owe an answer, by process */
    int64_t heard_at;
} wave;

static struct {
    int lower_rank; /* the nearest below this one that may still be there, or -1 */
    struct wave_sum previous;
    int repeats; /* of that sum */
    int deaths;  /* known when its waves began */
    bool reported;
    struct survey survey;
} leader;

static void end_job(void)
{
    boot_abort(1);
}

static void write_report(FILE *out, struct survey *survey)
{
    fputs("weir: deadlock: every rank is blocked and no message is in flight\n", out);
    explain_states(out, survey);
    explain_cycle(out, survey);
    explain_buffering(out, survey);
    explain_stacks(out, survey);
    if (settings.deadlock == DEADLOCK_STAY)
        explain_processes(out, survey);
}

static void report_deadlock(struct gather *gather)
{
    (void)gather;
    survey_end(&leader.survey);
    if (wave.frame.deaths != dead_rank_count()) {
        leader.reported = false;
        survey_free(&leader.survey);
        return;
    }
    explain_on_standard_error(write_report, &leader.survey);
    survey_free(&leader.survey);
    outputs_save(ENDING_DEADLOCKED, settings.deadlock == DEADLOCK_STAY ? NULL : end_job);
}

static void flush_channel(struct endpoint *endpoint, void *unused)
{
    (void)unused;
    if (endpoint_ended(endpoint) || table_get(&wave.unflushed, (uint64_t)endpoint->process))
        return;
    table_put(&wave.unflushed, (uint64_t)endpoint->process, endpoint);
    frame_send(endpoint, &(struct flush_frame){FRAME_FLUSH, false}, sizeof(struct flush_frame),
               NULL, 0);
}

static void on_flush(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    struct flush_frame answer = {FRAME_FLUSH, true};
    if (((const struct flush_frame *)frame)->is_answer)
        table_remove(&wave.unflushed, (uint64_t)from->process);
    else
        frame_send(from, &answer, sizeof answer, NULL, 0);
}

static void ask_branch(struct rank_tree *tree, struct tree_branch branch)
{
    (void)tree;
    struct wave_frame frame = wave.frame;
    frame.end = branch.end;
    frame_send(endpoint_of(branch.head), &frame, sizeof frame, NULL, 0);
}

static void wave_spread(void)
{
    if (wave.spread)
        return;
    wave.spread = true;
    tree_spread(&wave.tree, job.rank + 1, wave.frame.end);
}

/* If this rank has moved since the last wave, the sum will differ and no flush is needed. */
static void wave_flush(void)
{
    if (wave.flush_sent || !wave.frame.flush || wave.sampled_activity != rank_activity())
        return;
    wave.flush_sent = true;
    endpoints_each(flush_channel, NULL);
}

static void wave_open(const struct wave_frame *frame, int parent)
{
    wave.frame = *frame;
    wave.frame.sum = (struct wave_sum){0};
    wave.tree = (struct rank_tree){.ask = ask_branch};
    wave.parent = parent;
    wave.open = true;
    wave.spread = wave.flush_sent = wave.sampled = false;
    wave.heard_at = clock_now();
    if (!list_empty(&engine.waits)) {
        wave_spread();
        wave_flush();
    }
}

static void leader_judge(struct wave_sum sum)
{
    bool same = sum.activity == leader.previous.activity && sum.ranks == leader.previous.ranks;
    leader.repeats = same ? leader.repeats + 1 : 0;
    leader.previous = sum;
    leader.reported = leader.repeats == 2;
    if (leader.reported)
        survey_begin(&leader.survey, ENDING_DEADLOCKED, report_deadlock);
}

static void wave_close_if_whole(void)
{
    if (!wave.open || !wave.sampled || !tree_answered(&wave.tree))
        return;
    wave.open = false;
    wave.frame.is_echo = true;
    if (wave.parent < 0)
        leader_judge(wave.frame.sum);
    else
        frame_send(endpoint_of(wave.parent), &wave.frame, sizeof wave.frame, NULL, 0);
}

static void wave_add(struct wave_sum sum)
{
    wave.frame.sum.activity += sum.activity;
    wave.frame.sum.ranks += sum.ranks;
    wave_close_if_whole();
}

static void on_wave(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct wave_frame *heard = frame;
    struct tree_branch *branch = tree_branch_of(&wave.tree, from->process);
    if (!heard->is_echo && (heard->end <= job.rank || heard->end > job.size))
        frame_refuse(from, "a wave for other ranks");
    if (heard->deaths < wave.frame.deaths)
        return;
    if (!heard->is_echo) {
        wave_open(heard, from->process);
    } else if (wave.open && branch && heard->number == wave.frame.number) {
        branch->head = branch->end;
        wave_add(heard->sum);
    }
}

static int nearest_not_gone(int rank)
{
    while (rank >= 0 && tree_rank_is_gone(rank))
        rank--;
    return rank;
}

static void note_session(void *session, void *found)
{
    (void)session;
    *(bool *)found = true;
}

/* Only with sessions can a rank leave alone. Sending to one that has left makes that known. */
static void check_lower_rank(void)
{
    leader.lower_rank = nearest_not_gone(leader.lower_rank);
    bool sessions = false;
    if (clock_now() - wave.heard_at < LEADER_CHECK_PERIOD)
        return;
    wave.heard_at = clock_now();
    handle_each(HANDLE_SESSION, note_session, &sessions);
    if (sessions && leader.lower_rank >= 0)
        flush_channel(endpoint_of(leader.lower_rank), NULL);
}

static void leader_look(void)
{
    if (leader.reported)
        return;
    if (leader.deaths != dead_rank_count()) {
        leader.deaths = dead_rank_count();
        leader.previous = (struct wave_sum){0};
        leader.repeats = 0;
        wave.open = false;
    }
    if (!wave.open)
        wave_open(&(struct wave_frame){.kind = FRAME_WAVE,
                                       .flush = leader.previous.ranks && !leader.repeats,
                                       .end = job.size,
                                       .deaths = leader.deaths,
                                       .number = wave.frame.number + 1},
                  -1);
}

/* A sample is taken only here, by a blocked thread that has made progress since the wave came. */
void deadlock_look(void)
{
    if (leader.lower_rank >= 0)
        check_lower_rank();
    else
        leader_look();
    if (!wave.open || wave.sampled || wave.frame.deaths != dead_rank_count() ||
        !rank_is_stuck(true))
        return;
    wave_spread();
    wave_flush();
    if (wave.flush_sent && wave.unflushed.count)
        return;
    wave.sampled = true;
    wave.sampled_activity = rank_activity();
    wave_add((struct wave_sum){wave.sampled_activity, 1});
}

void deadlock_pass_over(int process)
{
    table_remove(&wave.unflushed, (uint64_t)process);
    if (wave.open && (wave.parent == process || wave.frame.deaths < dead_rank_count()))
        wave.open = false;
    if (wave.open && tree_pass_over(&wave.tree, process))
        wave_close_if_whole();
    if (process != leader.lower_rank)
        return;
    leader.lower_rank = nearest_not_gone(process);
    if (leader.lower_rank >= 0 && !list_empty(&engine.waits))
        flush_channel(endpoint_of(leader.lower_rank), NULL);
}

void deadlock_start(void)
{
    frame_register(FRAME_WAVE, sizeof(struct wave_frame), on_wave);
    frame_register(FRAME_FLUSH, sizeof(struct flush_frame), on_flush);
    leader.lower_rank = job.rank - 1;
    wave.heard_at = clock_now();
}
