/* The tables of time inside MPI, as text that both the terminal and the page show. */
#include "base/error.h"
#include "report.h"
#include "text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The time of a call, a place, a peer or a rank. */
struct time_group {
    struct time time;
    int index;
    const struct share *largest; /* of its waits */
};

void text_table_add(struct text_table *table, const char *format, ...)
{
    char *row;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&row, format, arguments);
    va_end(arguments);
    if (length < 0)
        fatal("out of memory");
    char *rest = row;
    for (size_t column = 0; table->alignment[column]; column++)
        table->cells[table->rows][column] = text_printf("%s", rest ? strsep(&rest, "\t") : "");
    table->rows++;
    free(row);
}

void text_table_end(struct text_table *table, const struct table_writer *writer)
{
    if (table->rows > 1)
        writer->write(table, writer->out);
    for (size_t cell = 0; cell < table->rows * TABLE_COLUMNS; cell++)
        free(table->cells[cell / TABLE_COLUMNS][cell % TABLE_COLUMNS]);
    free(table->cells);
}

struct text_table text_table_new(const char *title, const char *alignment, size_t rows,
                                 const char *heading)
{
    struct text_table table = {title, alignment, memory_zeroed(rows + 1, sizeof *table.cells), 0,
                               0};
    text_table_add(&table, "%s", heading);
    return table;
}

static double total_of(const struct time *time)
{
    return time->work + time->waiting;
}

static int group_compare(const void *left, const void *right)
{
    const struct time_group *a = left, *b = right;
    double first = total_of(&a->time), second = total_of(&b->time);
    return first != second ? (first < second) - (first > second) : a->index - b->index;
}

enum grouping { BY_CALL, BY_PLACE, BY_PEER, BY_RANK };

/* Those that have any time, the most first. `count` goes from all the groups to those. */
static struct time_group *groups_of(const struct report *report, enum grouping grouping,
                                    size_t *count)
{
    struct time_group *groups = memory_zeroed(*count + 1, sizeof *groups);
    for (size_t i = 0; i < report->share_count; i++) {
        const struct share *share = &report->shares[i];
        const int keys[] = {[BY_CALL] = report->places[share->place].call_index,
                            [BY_PLACE] = share->place,
                            [BY_PEER] = share->peer,
                            [BY_RANK] = share->rank};
        if (keys[grouping] < 0)
            continue;
        struct time_group *group = &groups[keys[grouping]];
        group->index = grouping == BY_CALL ? share->place : keys[grouping];
        time_add(&group->time, share);
        if (share->use >= WORKS && (!group->largest || share->seconds > group->largest->seconds))
            group->largest = share;
    }
    qsort(groups, *count, sizeof *groups, group_compare);
    while (*count && total_of(&groups[*count - 1].time) == 0)
        --*count;
    return groups;
}

static struct words work_and_waiting(const struct time *time)
{
    struct words words;
    snprintf(words.text, sizeof words.text, "%.40s\t%.40s", words_for_seconds(time->work).text,
             words_for_seconds(time->waiting).text);
    return words;
}

/* "rank 3: late sender, rank 0". */
static struct words largest_wait(const struct time_group *group)
{
    struct words words = {""};
    const struct share *share = group->largest;
    if (share)
        snprintf(words.text, sizeof words.text,
                 share->peer < 0 ? "rank %d: %s" : "rank %d: %s, rank %d", share->rank,
                 use_name(share->use), share->peer);
    return words;
}

static struct text_table table_of_causes(const struct report *report)
{
    struct text_table table = text_table_new("Time in MPI by cause, all ranks together", "llrr",
                                             USES, "Kind\tCause\tTime\tShare");
    struct time time = {0};
    for (size_t i = 0; i < report->share_count; i++)
        time_add(&time, &report->shares[i]);
    for (int use = 0; use < USES; use++)
        if (time.by_use[use] > 0)
            text_table_add(&table, "%s\t%s\t%s\t%.1f%%", use < WORKS ? "work" : "waiting",
                           use_name(use), words_for_seconds(time.by_use[use]).text,
                           100 * time.by_use[use] / total_of(&time));
    return table;
}

static void add_group(struct text_table *table, const struct report *report, enum grouping grouping,
                      const struct time_group *group)
{
    struct words time = work_and_waiting(&group->time), wait = largest_wait(group);
    if (grouping == BY_PEER) {
        text_table_add(table, "%d\t%s\t%s", group->index, time.text, wait.text);
    } else if (grouping == BY_RANK) {
        const struct rank *rank = &report->ranks[group->index];
        text_table_add(table, "%d\t%s\t%s\t%s\t%s\t%s of %s\t%lld", rank->rank, rank->host,
                       words_for_seconds(rank->elapsed).text, time.text,
                       words_for_seconds(rank->helper).text, words_for_bytes(rank->early_peak).text,
                       words_for_bytes(rank->early_budget).text, (long long)rank->sends_held);
    } else {
        const struct place *place = &report->places[group->index];
        text_table_add(table, "%s%s%s\t%.0f\t%s\t%s", place->call, grouping == BY_PLACE ? "\t" : "",
                       grouping == BY_PLACE ? place->line : "", group->time.calls, time.text,
                       wait.text);
    }
}

static struct text_table table_of_groups(const struct report *report, enum grouping grouping,
                                         size_t limit)
{
    static const struct {
        const char *title, *alignment, *heading;
    } kinds[] = {
        [BY_CALL] = {"By call", "lrrrl", "Call\tCalls\tWork\tWaiting\tLargest wait"},
        [BY_PLACE] = {"By call site", "llrrrl", "Call\tSite\tCalls\tWork\tWaiting\tLargest wait"},
        [BY_PEER] = {"By peer: time that went to each rank", "rrrl",
                     "Peer\tWork\tWaiting\tLargest wait"},
        [BY_RANK] = {"By rank", "rlrrrrrr",
                     "Rank\tHost\tRun\tWork\tWaiting\tHelper\tEarly-arrival peak\tHeld sends"}};
    size_t count = grouping == BY_CALL    ? report->call_count
                   : grouping == BY_PLACE ? report->place_count
                                          : (size_t)report->size;
    struct time_group *groups = groups_of(report, grouping, &count);
    struct text_table table = text_table_new(kinds[grouping].title, kinds[grouping].alignment,
                                             MIN(count, limit), kinds[grouping].heading);
    for (size_t i = 0; i < MIN(count, limit); i++)
        add_group(&table, report, grouping, &groups[i]);
    table.left_out = count - MIN(count, limit);
    free(groups);
    return table;
}

static int share_compare_by_time(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static struct text_table table_of_shares(const struct report *report, size_t limit)
{
    size_t count = MIN(report->share_count, limit);
    struct text_table table = text_table_new("By rank, site, cause and peer", "rlllrr", count,
                                             "Rank\tCall\tSite\tCause\tPeer\tTime");
    if (!count)
        return table;
    struct share *shares = memory_copy_of(report->shares, report->share_count * sizeof *shares);
    qsort(shares, report->share_count, sizeof *shares, share_compare_by_time);
    for (const struct share *share = shares; share < shares + count; share++) {
        char peer[16] = "";
        if (share->peer >= 0)
            snprintf(peer, sizeof peer, "%d", share->peer);
        text_table_add(&table, "%d\t%s\t%s\t%s\t%s\t%s", share->rank,
                       report->places[share->place].call, report->places[share->place].line,
                       use_name(share->use), peer, words_for_seconds(share->seconds).text);
    }
    table.left_out = report->share_count - count;
    free(shares);
    return table;
}

static struct text_table table_of_sizes(const struct report *report)
{
    struct text_table table =
        text_table_new("Messages by size and protocol, those of collectives included", "rrrr",
                       SIZE_CLASSES, "Up to\tEager\tRendezvous\tHeld");
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
        const double *row = report->messages[size_class];
        if (row[PROTOCOL_EAGER] + row[PROTOCOL_RENDEZVOUS] + row[PROTOCOL_HELD] > 0)
            text_table_add(&table, "%s\t%.0f\t%.0f\t%.0f",
                           words_for_bytes(size_class_limit(size_class)).text, row[PROTOCOL_EAGER],
                           row[PROTOCOL_RENDEZVOUS], row[PROTOCOL_HELD]);
    }
    return table;
}

static int network_compare(const void *left, const void *right, void *ranks)
{
    int a = *(const int *)left, b = *(const int *)right;
    int order = strcmp(((struct rank *)ranks)[a].network, ((struct rank *)ranks)[b].network);
    return order ? order : a - b;
}

static struct text_table table_of_networks(const struct report *report, size_t row_limit)
{
    int *ranks = memory_zeroed((size_t)report->size, sizeof *ranks), count = 0;
    for (int i = 0; i < report->size; i++)
        if (report->ranks[i].network)
            ranks[count++] = i;
    qsort_r(ranks, (size_t)count, sizeof *ranks, network_compare, report->ranks);
    struct text_table table =
        text_table_new("Networks", "ll", MIN((size_t)count, row_limit), "Who\tUsed");
    for (int first = 0, end = 0; first < count; first = end) {
        const char *network = report->ranks[ranks[first]].network;
        while (end < count && strcmp(report->ranks[ranks[end]].network, network) == 0)
            end++;
        if (table.rows > row_limit)
            table.left_out++;
        else
            text_table_add(&table, "%s\t%s", words_for_ranks(ranks + first, end - first).text,
                           network);
    }
    free(ranks);
    return table;
}

void report_tables(const struct report *report, const struct table_writer *writer)
{
    size_t row_limit = writer->row_limit;
    struct text_table tables[] = {table_of_causes(report),
                                  table_of_groups(report, BY_CALL, row_limit),
                                  table_of_groups(report, BY_PLACE, row_limit),
                                  table_of_groups(report, BY_PEER, row_limit),
                                  table_of_shares(report, row_limit),
                                  table_of_groups(report, BY_RANK, row_limit),
                                  table_of_sizes(report),
                                  table_of_networks(report, row_limit)};
    for (struct text_table *table = tables; table < tables + COUNT_OF(tables); table++)
        text_table_end(table, writer);
}

char *report_summary(const struct report *report)
{
    double elapsed = 0, work = 0, waiting = 0;
    const char *ending = NULL;
    int *missing = memory_zeroed((size_t)report->size, sizeof *missing), missing_count = 0;
    int *dead = memory_zeroed((size_t)report->size, sizeof *dead), dead_count = 0;
    for (int i = 0; i < report->size; i++) {
        const struct rank *rank = &report->ranks[i];
        elapsed += rank->elapsed;
        work += rank->time.work;
        waiting += rank->time.waiting;
        if (rank->died)
            dead[dead_count++] = i;
        else if (!rank->host)
            missing[missing_count++] = i;
        else if (strcmp(rank->ending, "finalized") != 0)
            ending = rank->ending;
    }
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    fprintf(out, "%s: %d rank%s, %s; %.1f%% at work in MPI, %.1f%% waiting.", report->program,
            report->size, report->size == 1 ? "" : "s", words_for_seconds(report->elapsed).text,
            100 * work / MAX(elapsed, 1e-9), 100 * waiting / MAX(elapsed, 1e-9));
    if (report->spawned_count)
        fprintf(out, " It spawned %zu job%s.", report->spawned_count,
                report->spawned_count > 1 ? "s" : "");
    if (report->partial)
        fputs(" Some regions are left out.", out);
    if (ending)
        fprintf(out, " The job %s.", ending);
    if (dead_count)
        fprintf(out, " It lost %s, which died.", words_for_ranks(dead, dead_count).text);
    if (missing_count)
        fprintf(out, " There is nothing from %s.", words_for_ranks(missing, missing_count).text);
    fclose(out);
    free(missing);
    free(dead);
    return text;
}
