#include "diagnose/explain.h"

#include "boot/boot.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINES_SHOWN = 32, LEAST_IN_A_PATTERN = 3 };

/* One line: ranks in the same state that have the same peer, or a peer at the same distance. */
struct state_line {
    const struct shared_state *state;
    struct words ranks;
    int first_rank, peer;
    bool relative;
};

/* Finding a source line starts a process, so an earlier answer is used again. */
struct place_cache {
    int count;
    struct {
        const struct site *site;
        char text[SITE_TEXT_LIMIT];
    } places[3 * LINES_SHOWN];
};

static const char *place_of(struct place_cache *cache, const struct site *site)
{
    int i = 0;
    while (i < cache->count && memcmp(cache->places[i].site, site, sizeof *site) != 0)
        i++;
    if (i == cache->count) {
        cache->places[cache->count++].site = site;
        site_describe(site, cache->places[i].text);
    }
    return cache->places[i].text;
}

static bool is_message(const struct shared_state *state)
{
    return state->cause != CAUSE_STRAGGLER && state->cause != CAUSE_PROGRAM;
}

/* How far along the ring of ranks the peer is, the shorter way. */
static int distance_between(int rank, int peer)
{
    int ahead = (peer - rank + job.size) % job.size;
    return 2 * ahead > job.size ? ahead - job.size : ahead;
}

static bool is_rank(int peer)
{
    return peer >= 0 && process_in_own_job(peer);
}

static bool run_fits(const struct state_line *line, const struct rank_run *run)
{
    if (!is_message(line->state))
        return true;
    if (run->count > 1 && run->step != line->relative)
        return false;
    return line->relative ? is_rank(run->peer) && is_rank(line->peer) &&
                                distance_between(run->first, run->peer) ==
                                    distance_between(line->first_rank, line->peer)
                          : run->peer == line->peer;
}

/* Counts the ranks that fit the line and are not yet shown. If `take`, the line gets them. */
static int find_alike(struct state_line *line, const struct rank_set *ranks, bool *shown, bool take)
{
    struct rank_words words = {0};
    int count = 0;
    for (int i = 0; i < ranks->count; i++) {
        if (shown[i] || !run_fits(line, &ranks->runs[i]))
            continue;
        count += ranks->runs[i].count;
        rank_words_add(&words, ranks->runs[i].first, ranks->runs[i].count);
        shown[i] = take;
    }
    line->ranks = rank_words_end(&words);
    return count;
}

/* Adds the lines of one state while there is room, and returns how many ranks that leaves out. */
static int add_lines(const struct survey_group *group, struct state_line *lines, int *count)
{
    bool *shown = memory_zeroed((size_t)group->ranks.count, sizeof *shown);
    int left_out = 0;
    for (int i = 0; i < group->ranks.count; i++) {
        const struct rank_run *run = &group->ranks.runs[i];
        left_out += !shown[i] && *count == LINES_SHOWN ? run->count : 0;
        if (shown[i] || *count == LINES_SHOWN)
            continue;
        struct state_line *line = &lines[(*count)++];
        *line =
            (struct state_line){.state = group->key, .first_rank = run->first, .peer = run->peer};
        int same_peer = find_alike(line, &group->ranks, shown, false);
        line->relative = true;
        int same_distance = find_alike(line, &group->ranks, shown, false);
        line->relative = run->count > 1
                             ? run->step
                             : same_distance >= LEAST_IN_A_PATTERN && same_distance > same_peer;
        find_alike(line, &group->ranks, shown, true);
    }
    free(shown);
    return left_out;
}

static bool is_known(const struct state_communicator *communicator)
{
    return *communicator->name || communicator->ordinal;
}

/* A name is the program's text: keep it from steering the terminal. */
static void write_communicator(FILE *out, const struct state_communicator *communicator,
                               struct place_cache *cache)
{
    if (communicator->ordinal == 1) {
        fprintf(out, "the communicator made at %s", place_of(cache, &communicator->made_at));
    } else if (communicator->ordinal) {
        fprintf(out, "communicator %d of those made at %s", communicator->ordinal,
                place_of(cache, &communicator->made_at));
    } else {
        fputc('"', out);
        for (const char *at = communicator->name; *at; at++)
            fputc((unsigned char)*at < ' ' ? '?' : *at, out);
        fputc('"', out);
    }
}

static void write_operation(FILE *out, const struct state_line *line, struct place_cache *cache)
{
    const struct shared_state *state = line->state;
    if (is_message(state)) {
        fputs(state->sending ? " to " : " from ", out);
        if (line->peer < 0)
            fputs("any rank", out);
        else if (!is_rank(line->peer))
            fputs("a rank of another job", out);
        else if (line->relative)
            fprintf(out, "rank%+d", distance_between(line->first_rank, line->peer));
        else
            fprintf(out, "%d", line->peer);
        if (state->tag < 0)
            fputs(", any tag", out);
        else
            fprintf(out, ", tag %d", state->tag);
        if (state->sending)
            fprintf(out, ", %s", words_for_bytes(state->bytes).text);
        fputc(',', out);
    }
    if (is_known(&state->communicator)) {
        fputs(" on ", out);
        write_communicator(out, &state->communicator, cache);
        fputc(',', out);
    }
}

static void write_reason(FILE *out, const struct shared_state *state, struct place_cache *cache)
{
    static const char *const reasons[CAUSES] = {
        [CAUSE_LATE_SENDER] = "no such message has been sent",
        [CAUSE_LATE_RECEIVER] = "no receive is posted",
        [CAUSE_NO_CREDIT] = "no receive is posted, and the receiver's budget is full",
        [CAUSE_TRANSPORT_FULL] = "the transport is full",
        [CAUSE_STRAGGLER] = "waits for other ranks",
        [CAUSE_IN_FLIGHT] = "the data is on its way",
        [CAUSE_PROGRAM] = "waits for its own program, as for MPI_Pready or MPI_Grequest_complete",
    };
    if (state->miss == MISS_TAG) {
        fprintf(out, "near miss: a message came with tag %d", state->miss_tag);
    } else if (state->miss == MISS_SENDER) {
        fprintf(out, "near miss: a message came from rank %d", state->miss_peer);
    } else if (state->miss == MISS_COMMUNICATOR) {
        fputs("near miss: a message came on another communicator", out);
        if (is_known(&state->miss_communicator)) {
            fputs(", ", out);
            write_communicator(out, &state->miss_communicator, cache);
        }
    } else if (*state->source) {
        fprintf(out, "waits for %s", state->source);
    } else if (state->cause == CAUSE_PROGRAM && !state->blocked) {
        fputs("waits for a file or for the program", out);
    } else {
        fputs(reasons[state->cause], out);
    }
}

static void write_line(FILE *out, const struct state_line *line, struct place_cache *cache)
{
    const struct shared_state *state = line->state;
    const char *place = *state->script_place  ? state->script_place
                        : state->site.address ? place_of(cache, &state->site)
                                              : "its exit";
    if (state->blocked) {
        fputs(state->call, out);
        write_operation(out, line, cache);
        fprintf(out, " at %s    ", place);
        write_reason(out, state, cache);
        return;
    }
    fputs("running", out);
    if (*state->call)
        fprintf(out, ", last in %s at %s", state->call, place);
    if (!state->pending)
        return;
    fprintf(out, state->pending > 1 ? "; %d requests pending, one" : "; %d request pending",
            state->pending);
    write_operation(out, line, cache);
    fputs(is_message(state) ? " for which " : " that ", out);
    write_reason(out, state, cache);
}

static int line_compare(const void *a, const void *b)
{
    return ((const struct state_line *)a)->first_rank - ((const struct state_line *)b)->first_rank;
}

void explain_states(FILE *out, const struct survey *survey)
{
    struct state_line lines[LINES_SHOWN];
    struct place_cache *cache = memory_zeroed(1, sizeof *cache);
    struct words silent = rank_set_words(&survey->silent);
    int count = 0, left_out = survey->states.left_out;
    int width = survey->silent.count ? (int)strlen(silent.text) : 0;
    struct words dead = rank_set_words(&survey->dead);
    if (survey->dead.count)
        width = MAX(width, (int)strlen(dead.text));
    for (int i = 0; i < survey->states.count; i++)
        left_out += add_lines(&survey->states.groups[i], lines, &count);
    qsort(lines, (size_t)count, sizeof *lines, line_compare);
    for (int i = 0; i < count; i++)
        width = MAX(width, (int)strlen(lines[i].ranks.text));
    for (int i = 0; i < count; i++) {
        fprintf(out, "  %-*s  ", width, lines[i].ranks.text);
        write_line(out, &lines[i], cache);
        fputc('\n', out);
    }
    if (survey->silent.count)
        fprintf(out, "  %-*s  %s\n", width, silent.text,
                survey->whole ? "exited"
                              : "no answer: stopped, or computing with no helper thread");
    if (survey->dead.count)
        fprintf(out, "  %-*s  died\n", width, dead.text);
    if (left_out)
        fprintf(out, "  and %d more, in other states\n", left_out);
    free(cache);
}

void explain_processes(FILE *out, const struct survey *survey)
{
    fputs("The job stays for a debugger:\n", out);
    for (int rank = 0; rank < MIN(job.size, SURVEY_PROCESSES); rank++)
        if (survey->pids[rank])
            fprintf(out, "  rank %d is process %d on %s\n", rank, survey->pids[rank],
                    boot_host_name(rank));
}

void explain_on_standard_error(void (*write)(FILE *out, struct survey *survey),
                               struct survey *survey)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    write(out ? out : stderr, survey);
    if (!out)
        return;
    fclose(out);
    dprintf(STDERR_FILENO, "%s", text);
    free(text);
}
