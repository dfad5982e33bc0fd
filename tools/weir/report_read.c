/* Reads the format that docs/report-format.md describes, of this version and of all before it. */
#include "base/error.h"
#include "base/table.h"
#include "report.h"
#include "report_json.h"
#include "report_places.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 2, RANK_LIMIT = 1 << 20 };

struct report_reader {
    struct report *report;
    struct place_reader *places;
    const int *region;
    json_t *region_numbers;
    int **site_places;            /* by rank, then by the index of its site */
    struct table stretches_by_id; /* of any rank */
};

static bool is_kept(const struct report_reader *reader, int level)
{
    return reader->region ? level == *reader->region : level != 0;
}

static struct report_region *region_of(struct report_reader *reader, int level)
{
    struct report *report = reader->report;
    char key[16];
    snprintf(key, sizeof key, "%d", level);
    size_t number = number_of(reader->region_numbers, key);
    if (number == report->region_count)
        APPEND(report->regions, report->region_count, (struct report_region){.level = level});
    report->partial |= !is_kept(reader, level);
    return &report->regions[number];
}

void time_add(struct time *time, const struct share *share)
{
    time->by_use[share->use] += share->seconds;
    *(share->use < WORKS ? &time->work : &time->waiting) += share->seconds;
    time->calls += share->calls;
}

static int read_site(struct report_reader *reader, struct rank *rank, const json_t *part,
                     const json_t *site)
{
    struct report *report = reader->report;
    int place = place_read(reader->places, part, site);
    struct report_region *region = region_of(reader, report->places[place].region);
    const json_t *uses = array_at(site, "time");
    for (size_t i = 0; i < json_array_size(uses); i++) {
        const json_t *use = json_array_get(uses, i);
        struct share share = {.place = place,
                              .rank = rank->rank,
                              .use = choice_at(use, "cause", use_name, USES),
                              .peer = (int)integer_at(use, "peer", -1, report->size - 1),
                              .seconds = seconds_at(use, "ns"),
                              .communicator = ""};
        if (share.use == WORK_MATCHING)
            share.calls = (double)count_at(site, "calls");
        if (share.use >= WORKS) {
            share.bytes = count_at(use, "bytes");
            share.synchronous = json_is_true(json_object_get(use, "synchronous"));
            share.communicator = text_at(use, "communicator");
        }
        *(share.use < WORKS ? &region->work : &region->waiting) += share.seconds;
        if (!is_kept(reader, region->level))
            continue;
        APPEND(report->shares, report->share_count, share);
        time_add(&rank->time, &share);
    }
    return place;
}

/* The place of the site that `key` numbers, or -1. */
static int place_at(const struct report_reader *reader, const json_t *part, const json_t *object,
                    const char *key)
{
    int64_t site =
        integer_at(object, key, -1, (int64_t)json_array_size(array_at(part, "sites")) - 1);
    return site < 0 ? -1 : reader->site_places[count_at(part, "rank")][site];
}

static void read_stretch(struct report_reader *reader, struct rank *rank, const json_t *part,
                         const json_t *row)
{
    struct report *report = reader->report;
    struct report_stretch stretch = {.rank = rank->rank,
                                     .after = place_at(reader, part, row, "after"),
                                     .before = place_at(reader, part, row, "before"),
                                     .id = (uint32_t)integer_at(row, "id", 0, UINT32_MAX),
                                     .count = (double)integer_at(row, "count", 1, INT64_MAX),
                                     .seconds = seconds_at(row, "ns"),
                                     .queued = seconds_at(row, "queued_ns")};
    int place = stretch.before >= 0 ? stretch.before : stretch.after;
    struct report_region *region = region_of(reader, place < 0 ? 1 : report->places[place].region);
    region->own_useful =
        (region->own_rank == rank->rank ? region->own_useful : 0) + stretch.seconds;
    region->own_rank = rank->rank;
    region->most_useful = MAX(region->most_useful, region->own_useful);
    region->useful += stretch.seconds;
    if (!is_kept(reader, region->level))
        return;
    rank->useful += stretch.seconds;
    APPEND(report->stretches, report->stretch_count, stretch);
}

int64_t size_class_limit(int size_class)
{
    return (int64_t)(((uint64_t)1 << size_class) / 2);
}

static void read_messages(struct report *report, int rank, const json_t *part)
{
    const json_t *sent = array_at(part, "sent"), *sizes = array_at(part, "sizes");
    for (size_t i = 0; i < json_array_size(sent); i++) {
        const json_t *row = json_array_get(sent, i);
        report->traffic =
            array_grow(report->traffic, report->traffic_count, sizeof *report->traffic);
        report->traffic[report->traffic_count++] = (struct traffic){
            rank, (int)integer_within(json_array_get(row, 0), "sent", 0, report->size - 1),
            (double)integer_within(json_array_get(row, 1), "sent", 0, INT64_MAX),
            (double)integer_within(json_array_get(row, 2), "sent", 0, INT64_MAX)};
    }
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const json_t *row = json_array_get(sizes, i);
        int64_t limit = count_at(row, "up_to");
        int size_class = 0;
        while (size_class < SIZE_CLASSES - 1 && size_class_limit(size_class) < limit)
            size_class++;
        report->messages[size_class][choice_at(row, "protocol", protocol_name, PROTOCOLS)] +=
            (double)count_at(row, "messages");
    }
}

static void read_rank(struct report_reader *reader, const json_t *part)
{
    struct report *report = reader->report;
    int number = (int)integer_at(part, "rank", 0, report->size - 1);
    struct rank *rank = &report->ranks[number];
    if (rank->host)
        damaged("rank", "different in each part");
    const json_t *counters = json_object_get(part, "counters"), *sites = array_at(part, "sites");
    *rank =
        (struct rank){.rank = number,
                      .host = text_at(part, "host"),
                      .ending = text_at(part, "ending"),
                      .network = json_object_get(part, "network") ? text_at(part, "network") : NULL,
                      .cpus = report->version > 1 ? text_at(part, "cpus") : "",
                      .queued = report->version > 1 ? seconds_at(part, "queued_ns") : 0,
                      .elapsed = seconds_at(part, "elapsed_ns"),
                      .helper = seconds_at(part, "helper_ns"),
                      .early_peak = count_at(counters, "early_peak"),
                      .early_budget = count_at(counters, "early_budget"),
                      .sends_held = count_at(counters, "sends_held_total"),
                      .refusals = count_at(counters, "credit_refusals")};
    report->ranks_present++;
    reader->site_places[number] = memory_zeroed(json_array_size(sites) + 1, sizeof(int));
    for (size_t i = 0; i < json_array_size(sites); i++)
        reader->site_places[number][i] = read_site(reader, rank, part, json_array_get(sites, i));
    read_messages(report, number, part);
    const json_t *stretches = report->version > 1 ? array_at(part, "stretches") : NULL;
    for (size_t i = 0; i < json_array_size(stretches); i++)
        read_stretch(reader, rank, part, json_array_get(stretches, i));
    if (!stretches)
        rank->useful = MAX(0, rank->elapsed - rank->time.work - rank->time.waiting);
}

static void read_dead(struct report *report, const json_t *part)
{
    const json_t *dead = json_object_get(part, "dead") ? array_at(part, "dead") : NULL;
    for (size_t i = 0; i < json_array_size(dead); i++)
        report->ranks[integer_within(json_array_get(dead, i), "dead", 0, report->size - 1)].died =
            true;
}

static int stretch_compare(const void *left, const void *right)
{
    const struct report_stretch *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : (a->id > b->id) - (a->id < b->id);
}

/* -1 if that rank left no part or the stretch's region is left out. A rank of -1 is any. */
static int stretch_of(const struct report_reader *reader, int64_t rank, int64_t id)
{
    const struct report *report = reader->report;
    struct report_stretch key = {.rank = (int)rank, .id = (uint32_t)id};
    const struct report_stretch *found =
        rank < 0 || !report->stretch_count
            ? table_get(&reader->stretches_by_id, key.id)
            : bsearch(&key, report->stretches, report->stretch_count, sizeof key, stretch_compare);
    return found ? (int)(found - report->stretches) : -1;
}

static void read_blame(const struct report_reader *reader, const json_t *part)
{
    struct report *report = reader->report;
    const json_t *rows = array_at(part, "blame");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        bool direct = json_object_get(row, "site");
        struct report_blame blame = {
            .waiter = (int)count_at(part, "rank"),
            .stretch = stretch_of(reader, integer_at(row, "rank", 0, report->size - 1),
                                  integer_at(row, "stretch", 0, UINT32_MAX)),
            .seconds = seconds_at(row, "ns"),
            .place = direct ? place_at(reader, part, row, "site") : -1,
            .use = direct ? choice_at(row, "cause", use_name, USES) : -1};
        if (blame.stretch >= 0)
            APPEND(report->blames, report->blame_count, blame);
    }
}

static int part_compare(const void *left, const void *right)
{
    const struct report_part *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

/* The job's critical path is the longest of those that end at its ranks. */
static void read_critical_path(const struct report_reader *reader, const json_t *part)
{
    struct report *report = reader->report;
    const json_t *path = json_object_get(part, "critical_path"), *rows = array_at(path, "parts");
    if (seconds_at(path, "ns") <= report->critical_path)
        return;
    report->critical_path = seconds_at(path, "ns");
    report->part_count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        int64_t rank = integer_within(json_array_get(row, 0), "parts", -1, report->size - 1);
        int64_t id = integer_within(json_array_get(row, 1), "parts", 0, UINT32_MAX);
        int64_t time = integer_within(json_array_get(row, 2), "parts", 0, INT64_MAX);
        struct report_part found = {(int)rank, stretch_of(reader, rank, id), (double)time / 1e9};
        if (found.stretch >= 0)
            APPEND(report->parts, report->part_count, found);
    }
    if (report->part_count)
        qsort(report->parts, report->part_count, sizeof *report->parts, part_compare);
}

/* These name other ranks' stretches, so they are read last. */
static void read_causes(struct report_reader *reader, const json_t *parts)
{
    struct report *report = reader->report;
    if (report->stretch_count)
        qsort(report->stretches, report->stretch_count, sizeof *report->stretches, stretch_compare);
    for (size_t i = 0; i < report->stretch_count; i++)
        table_put(&reader->stretches_by_id, report->stretches[i].id, &report->stretches[i]);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        read_blame(reader, json_array_get(parts, i));
        read_critical_path(reader, json_array_get(parts, i));
    }
    table_clear(&reader->stretches_by_id);
    if (report->partial)
        report->critical_path = 0;
}

static int share_compare(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    if (a->place != b->place)
        return a->place - b->place;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    return a->use != b->use ? a->use - b->use : a->peer - b->peer;
}

static void check_format(const char *path, const json_t *document)
{
    const char *format = json_string_value(json_object_get(document, "format"));
    if (json_object_get(document, "traceEvents"))
        fatal("'%s' is a trace: open it in Perfetto. A report comes from mpiexec --report", path);
    if (!format || strcmp(format, "weir-report") != 0)
        fatal("'%s' is not a Weir report: it lacks \"format\": \"weir-report\"", path);
    int64_t version = count_at(document, "version");
    if (version < 1 || version > FORMAT_VERSION)
        fatal("'%s' is a report of version %lld, but this weir reads versions 1 to %d", path,
              (long long)version, FORMAT_VERSION);
}

/* `about` has the job's program and size. */
static void read_job(const json_t *document, const json_t *about, const json_t *parts,
                     const int *region, struct report *report)
{
    *report = (struct report){.program = text_at(about, "program"),
                              .version = (int)count_at(document, "version"),
                              .size = (int)integer_at(about, "size", 1, RANK_LIMIT),
                              .eager_limit = count_at(document, "eager_limit")};
    report->ranks = memory_zeroed((size_t)report->size, sizeof *report->ranks);
    struct report_reader reader = {.report = report,
                                   .places = places_begin(report, parts),
                                   .region = region,
                                   .region_numbers = json_object(),
                                   .site_places =
                                       memory_zeroed((size_t)report->size, sizeof(int *))};
    for (size_t i = 0; i < json_array_size(parts); i++)
        read_rank(&reader, json_array_get(parts, i));
    for (size_t i = 0; i < json_array_size(parts); i++)
        read_dead(report, json_array_get(parts, i));
    places_end(reader.places);
    if (report->version > 1)
        read_causes(&reader, parts);
    if (report->share_count)
        qsort(report->shares, report->share_count, sizeof *report->shares, share_compare);
    for (int i = 0; i < report->size; i++) {
        struct rank *rank = &report->ranks[i];
        if (report->partial)
            rank->elapsed = rank->useful + rank->time.work + rank->time.waiting;
        report->elapsed = MAX(report->elapsed, rank->elapsed);
        free(reader.site_places[i]);
    }
    free(reader.site_places);
    json_decref(reader.region_numbers);
}

void report_read(const char *path, const int *region, struct report *report)
{
    const json_t *document = document_load(path);
    check_format(path, document);
    const json_t *all = array_at(document, "ranks");
    json_t *own = json_array(), *by_job = json_object();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *part = json_array_get(all, i), *spawned = json_object_get(part, "spawned");
        const char *id = spawned ? text_at(spawned, "job") : NULL;
        if (id && !json_object_get(by_job, id))
            json_object_set_new(by_job, id, json_array());
        json_array_append(id ? json_object_get(by_job, id) : own, part);
    }
    struct report *jobs = memory_zeroed(json_object_size(by_job) + 1, sizeof *jobs);
    size_t count = 0;
    int64_t ranks = 0;
    if (json_array_size(own) || !json_object_size(by_job))
        read_job(document, document, own, region, &jobs[count++]);
    for (void *at = json_object_iter(by_job); at; at = json_object_iter_next(by_job, at)) {
        const json_t *parts = json_object_iter_value(at);
        read_job(document, json_object_get(json_array_get(parts, 0), "spawned"), parts, region,
                 &jobs[count]);
        if ((ranks += jobs[count++].size) > RANK_LIMIT)
            damaged("size", "at most 1048576 for all spawned jobs together");
    }
    json_decref(by_job);
    json_decref(own);
    *report = jobs[0];
    report->spawned = memory_copy_of(jobs + 1, (count - 1) * sizeof *jobs);
    report->spawned_count = count - 1;
    free(jobs);
    if (!report->ranks_present)
        fatal("'%s' has no rank's part: the job is still running, or was killed outright", path);
    if (region && !report->share_count)
        fatal("'%s' has no region %d: the program made no call after MPI_Pcontrol(%d)", path,
              *region, *region);
}
