/* The few things in a report that are worth acting on.
 *
 * Waits that were followed to their origin are report_causes.c's. This file judges the rest where
 * it shows: moving and packing data, and waits whose end never came. Such time is a finding only if
 * it is much of a rank's run, enough to notice, and not merely the latency of many quick calls. */
#include "report.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

static const double least_part_of_run = 0.1, least_seconds = 0.1, least_seconds_a_call = 50e-6;
static const double slowest_normal_bytes_a_second = 50e6;

/* The ranks that lost time to one use at one place. */
struct loss {
    double total, worst;
    struct share share; /* the worst rank's largest */
    int count;
    struct words others;
};

struct ranking {
    struct loss losses[FINDINGS_SHOWN];
    int count;
};

static bool is_blamable(int use, bool lateness_explained)
{
    if (use < WORKS)
        return use == WORK_PACKING;
    return use != WORKS + CAUSE_PROGRAM && !(lateness_explained && cause_is_lateness(use - WORKS));
}

/* Moving data always takes time, so only an unusually slow transfer is a finding. */
static bool is_normal_transfer(const struct share *share, double seconds, double calls)
{
    return share->use == WORKS + CAUSE_IN_FLIGHT &&
           (double)share->bytes * calls > slowest_normal_bytes_a_second * seconds;
}

/* Data stands still while either end waits for a core. */
static bool is_for_want_of_cores(const struct report *report, const struct share *share,
                                 double seconds)
{
    return share->use == WORKS + CAUSE_IN_FLIGHT && share->peer >= 0 &&
           report->ranks[share->rank].queued + report->ranks[share->peer].queued > seconds;
}

static void ranking_offer(struct ranking *ranking, const struct loss *loss)
{
    int at = ranking->count < FINDINGS_SHOWN ? ranking->count++ : FINDINGS_SHOWN;
    for (; at > 0 && ranking->losses[at - 1].total < loss->total; at--)
        if (at < FINDINGS_SHOWN)
            ranking->losses[at] = ranking->losses[at - 1];
    if (at < FINDINGS_SHOWN)
        ranking->losses[at] = *loss;
}

/* `first` to `end` are the shares of one place; `ranks` is scratch space. */
static struct loss loss_at(const struct report *report, const struct share *first,
                           const struct share *end, int use, int *ranks)
{
    struct loss loss = {0};
    int worst = 0;
    while (first < end) {
        const struct share *largest = NULL;
        struct time time = {0};
        for (int rank = first->rank; first < end && first->rank == rank; first++) {
            time_add(&time, first);
            if (first->use == use && (!largest || first->seconds > largest->seconds))
                largest = first;
        }
        double lost = time.by_use[use];
        if (!largest || lost < least_seconds || lost < least_seconds_a_call * time.calls ||
            lost < least_part_of_run * report->ranks[largest->rank].elapsed ||
            is_normal_transfer(largest, lost, time.calls) ||
            is_for_want_of_cores(report, largest, lost))
            continue;
        loss.total += lost;
        if (lost > loss.worst) {
            loss.worst = lost;
            loss.share = *largest;
            worst = loss.count;
        }
        ranks[loss.count++] = largest->rank;
    }
    if (loss.count > 1) {
        memmove(ranks + worst, ranks + worst + 1, (size_t)(loss.count - worst - 1) * sizeof *ranks);
        loss.others = words_for_ranks(ranks, loss.count - 1);
    }
    return loss;
}

/* In a collective a rank waits for a neighbour, who may be waiting too. The straggler is where that
 * chain ends, or else the caller that waited least; -1 if all waited much alike. */
static int find_straggler(const struct report *report, const struct loss *loss)
{
    struct caller {
        double waited, largest;
        int peer;
        bool called;
    } *callers = memory_zeroed((size_t)report->size, sizeof *callers);
    int call = report->places[loss->share.place].call_index;
    for (size_t i = 0; i < report->share_count; i++) {
        const struct share *share = &report->shares[i];
        struct caller *caller = &callers[share->rank];
        if (report->places[share->place].call_index != call)
            continue;
        caller->called = true;
        if (share->use != WORKS + CAUSE_STRAGGLER)
            continue;
        caller->waited += share->seconds;
        if (share->seconds > caller->largest) {
            caller->largest = share->seconds;
            caller->peer = share->peer;
        }
    }
    double much = loss->worst / 2;
    int rank = loss->share.peer;
    for (int steps = 0; rank >= 0 && callers[rank].waited > much; steps++)
        rank = steps < report->size ? callers[rank].peer : -1;
    bool chain_ended = rank >= 0;
    for (int other = 0; other < report->size && !chain_ended; other++)
        if (callers[other].called &&
            callers[other].waited <= (rank < 0 ? much : callers[rank].waited))
            rank = other;
    free(callers);
    return rank;
}

char *advice_for_wait(const struct report *report, const struct share *share, const char *who)
{
    const char *call = report->places[share->place].call;
    switch (share->use) {
    case WORKS + CAUSE_LATE_SENDER:
        if (!text_among(call, "MPI_Recv MPI_Recv_c"))
            return text_printf("%s", "");
        return text_printf("If rank %d has other work to do meanwhile, receive with MPI_Irecv.",
                           share->rank);
    case WORKS + CAUSE_LATE_RECEIVER:
        if (!share->synchronous && share->bytes > report->eager_limit)
            return text_printf(
                "A send of %s is above the eager limit, so it waits for its receive. "
                "Have %s post that before it computes, or run with --eager-limit %s.",
                words_for_bytes(share->bytes).text, who, words_for_setting(share->bytes).text);
        return text_printf("The send waits for its receive. Have %s post that before it computes.",
                           who);
    case WORKS + CAUSE_NO_CREDIT:
        return text_printf("Messages reach %s faster than it receives them, and fill its budget. "
                           "Have it receive sooner, or raise --early-budget.",
                           who);
    case WORKS + CAUSE_TRANSPORT_FULL:
        return text_printf(
            "Data was sent faster than the link or %s took it in. Send less at once, "
            "or use MPI_Isend and compute meanwhile.",
            who);
    case WORKS + CAUSE_IN_FLIGHT:
        return text_printf(
            "Both sides were ready, but the data moved slowly. Look at the link to %s and at "
            "whether it has a core to run on; under --progress wait, it must call MPI.",
            who);
    case WORKS + CAUSE_STRAGGLER:
        return text_printf("%s", "");
    default:
        return text_printf("Send longer runs of contiguous memory; weir measure shows what each "
                           "layout costs here.");
    }
}

static struct finding describe_loss(const struct report *report, const struct loss *loss)
{
    static const char *const reasons[USES] = {
        [WORK_PACKING] = "packing data",
        [WORKS + CAUSE_LATE_SENDER] = "for a late sender",
        [WORKS + CAUSE_LATE_RECEIVER] = "for a late receiver",
        [WORKS + CAUSE_NO_CREDIT] = "for credit from a full receiver",
        [WORKS + CAUSE_TRANSPORT_FULL] = "for room in a full transport to its peer",
        [WORKS + CAUSE_IN_FLIGHT] = "for data in flight with its peer",
        [WORKS + CAUSE_STRAGGLER] = "for a straggler"};
    const struct share *share = &loss->share;
    const struct place *place = &report->places[share->place];
    int peer = share->use == WORKS + CAUSE_STRAGGLER ? find_straggler(report, loss)
               : share->use < WORKS                  ? -1
                                                     : share->peer;
    struct words who = peer < 0 ? (struct words){"the other rank"} : words_for_ranks(&peer, 1);
    struct finding finding = {NULL, advice_for_wait(report, share, who.text), place->path,
                              loss->total};
    if (share->use == WORKS + CAUSE_LATE_SENDER || share->use == WORKS + CAUSE_STRAGGLER) {
        char *advice = finding.advice;
        finding.advice =
            text_printf("Have %s get here sooner.%s%s", peer < 0 ? "the others" : who.text,
                        *advice ? " " : "", advice);
        free(advice);
    }
    if (peer >= 0 && peer != share->rank && report->ranks[peer].time.waiting > 0.75 * loss->worst) {
        char *advice = finding.advice;
        finding.advice =
            text_printf("Look first at what %s waits for: it waited %s itself. %s", who.text,
                        words_for_seconds(report->ranks[peer].time.waiting).text, advice);
        free(advice);
    }
    size_t length;
    FILE *out = open_memstream(&finding.fact, &length);
    fprintf(out, "rank %d %s %s %s", share->rank, share->use < WORKS ? "spent" : "waited",
            words_for_seconds(loss->worst).text, reasons[share->use]);
    if (peer >= 0)
        fprintf(out, ", %s%s,", share->seconds < 0.75 * loss->worst ? "most often " : "", who.text);
    fprintf(out, " at %s (%s", place->line, place->call);
    if (*share->communicator && strcmp(share->communicator, "MPI_COMM_WORLD") != 0)
        fprintf(out, " on \"%s\"", share->communicator);
    fprintf(out, "): %.0f%% of its run.",
            100 * loss->worst / MAX(report->ranks[share->rank].elapsed, loss->worst));
    if (loss->count > 1)
        fprintf(out, " So did %s, for %s on average.", loss->others.text,
                words_for_seconds((loss->total - loss->worst) / (loss->count - 1)).text);
    fclose(out);
    return finding;
}

/* Refused credit costs round trips, even where nobody waited long for it. A send that is held only
 * until credit is first granted is nothing to act on. */
static bool find_full_budget(const struct report *report, struct finding *finding)
{
    const struct rank *fullest = NULL;
    double held = 0;
    for (const struct rank *rank = report->ranks; rank < report->ranks + report->size; rank++) {
        held += (double)rank->sends_held;
        if (rank->early_budget && rank->refusals > (fullest ? fullest->refusals : 0))
            fullest = rank;
    }
    if (held == 0 || !fullest)
        return false;
    *finding = (struct finding){
        .fact = text_printf("%.0f sends were held for want of credit; rank %d stored up to %s of "
                            "early arrivals, against a budget of %s.",
                            held, fullest->rank, words_for_bytes(fullest->early_peak).text,
                            words_for_bytes(fullest->early_budget).text),
        .advice =
            text_printf("Have rank %d receive sooner, or raise --early-budget.", fullest->rank),
        .path = ""};
    return true;
}

/* This finding is given when no other applies, so that a run that mostly waits is never called
 * healthy. */
static struct finding describe_waiting(const struct report *report, double waiting, double elapsed)
{
    struct time *times = memory_zeroed(report->place_count + 1, sizeof *times), *most = times;
    for (size_t i = 0; i < report->share_count; i++) {
        struct time *time = &times[report->shares[i].place];
        time_add(time, &report->shares[i]);
        most = time->waiting > most->waiting ? time : most;
    }
    const struct place *place = &report->places[most - times];
    double each = most->waiting / MAX(most->calls, 1);
    double queued = 0;
    for (int rank = 0; rank < report->size; rank++)
        queued += report->ranks[rank].queued;
    const char *advice =
        2 * queued > waiting
            ? "For much of that time they lack a core. Give each rank one of its own."
        : 2 * most->by_use[WORKS + CAUSE_PROGRAM] > most->waiting
            ? "No other rank is at fault: the wait is for a file, a generalized request or a "
              "thread."
        : 2 * most->by_use[WORKS + CAUSE_IN_FLIGHT] > most->waiting
            ? "The time is that of moving the data. Send less, or compute while it moves."
        : each < least_seconds_a_call
            ? "The calls are many and quick, so latency adds up. Send fewer, larger messages."
            : "The trace shows what the other ranks do meanwhile: run with --trace.";
    struct finding finding = {
        text_printf(
            "The ranks wait for %.0f%% of the run, and no one rank is at fault. The most is "
            "in %s at %s: %s in %.0f calls.",
            100 * waiting / elapsed, place->call, place->where,
            words_for_seconds(most->waiting).text, most->calls),
        text_printf("%s", advice), place->path, waiting};
    free(times);
    return finding;
}

void findings_offer(struct findings *findings, struct finding finding)
{
    struct finding *list = findings->list;
    int at = findings->count;
    if (at == FINDINGS_SHOWN) {
        struct finding *dropped = list[--at].cost < finding.cost ? &list[at] : &finding;
        free(dropped->fact);
        free(dropped->advice);
        if (dropped == &finding)
            return;
    }
    findings->count = at + 1;
    for (; at > 0 && list[at - 1].cost < finding.cost; at--)
        list[at] = list[at - 1];
    list[at] = finding;
}

void findings_free(struct findings *findings)
{
    for (int i = 0; i < findings->count; i++) {
        free(findings->list[i].fact);
        free(findings->list[i].advice);
    }
}

static struct ranking rank_losses(const struct report *report, bool lateness_explained)
{
    struct ranking ranking = {0};
    int *ranks = memory_zeroed((size_t)report->size, sizeof *ranks);
    for (size_t first = 0, end = 0; first < report->share_count; first = end) {
        while (end < report->share_count &&
               report->shares[end].place == report->shares[first].place)
            end++;
        for (int use = 0; use < USES; use++) {
            if (!is_blamable(use, lateness_explained))
                continue;
            struct loss loss =
                loss_at(report, report->shares + first, report->shares + end, use, ranks);
            if (loss.count)
                ranking_offer(&ranking, &loss);
        }
    }
    free(ranks);
    return ranking;
}

void report_findings(const struct report *report, struct findings *findings)
{
    double elapsed = 0, waiting = 0, lateness = 0;
    bool credit_named = false, cut_short = false;
    *findings = (struct findings){0};
    for (const struct rank *rank = report->ranks; rank < report->ranks + report->size; rank++) {
        elapsed += rank->elapsed;
        waiting += rank->time.waiting;
        cut_short |= !rank->host || strcmp(rank->ending, "finalized") != 0;
        for (int cause = 0; cause < CAUSES; cause++)
            lateness += cause_is_lateness(cause) ? rank->time.by_use[WORKS + cause] : 0;
    }
    double explained = report_find_causes(report, findings);
    /* The waits that a job was ended in have no known origin. Otherwise the rest is latency. */
    struct ranking ranking = rank_losses(report, explained > (cut_short ? 0.8 : 0.25) * lateness);
    for (int i = 0; i < ranking.count; i++)
        findings_offer(findings, describe_loss(report, &ranking.losses[i]));
    for (int i = 0; i < findings->count; i++)
        credit_named |= strstr(findings->list[i].advice, "--early-budget") != NULL;
    struct finding full_budget;
    if (!credit_named && find_full_budget(report, &full_budget))
        findings_offer(findings, full_budget);
    if (!findings->count && 2 * waiting > elapsed && report->elapsed >= least_seconds)
        findings_offer(findings, describe_waiting(report, waiting, elapsed));
}

const char *report_no_findings(const struct report *report)
{
    return report->elapsed < least_seconds ? "The run is too short to judge." : "No findings.";
}
