/* Reads the format that docs/report-format.md describes. */
#include "base/error.h"
#include "report.h"
#include "report_symbols.h"
#include "text.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, RANK_LIMIT = 1 << 20 };

static const char *source;
static json_t *document; /* the report's texts live in it */
static json_t *place_numbers, *call_numbers;

static _Noreturn void damaged(const char *key, const char *expected)
{
    fatal("'%s' is damaged: \"%s\" should be %s", source, key, expected);
}

static int64_t integer_within(const json_t *value, const char *key, int64_t least, int64_t most)
{
    json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < least || number > most)
        fatal("'%s' is damaged: \"%s\" should be a whole number from %lld to %lld", source, key,
              (long long)least, (long long)most);
    return number;
}

static int64_t count_at(const json_t *object, const char *key)
{
    return integer_within(json_object_get(object, key), key, 0, INT64_MAX);
}

static double seconds_at(const json_t *object, const char *key)
{
    return (double)count_at(object, key) / 1e9;
}

static const char *text_at(const json_t *object, const char *key)
{
    char *text = (char *)json_string_value(json_object_get(object, key));
    if (!text)
        damaged(key, "a string");
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    return text;
}

static json_t *array_at(const json_t *object, const char *key)
{
    json_t *array = json_object_get(object, key);
    if (!json_is_array(array))
        damaged(key, "an array");
    return array;
}

static int choice_at(const json_t *object, const char *key, const char *(*name)(int), int count)
{
    const char *text = text_at(object, key);
    for (int i = 0; i < count; i++)
        if (strcmp(name(i), text) == 0)
            return i;
    damaged(key, "a name that this version knows");
}

/* Makes room for one more element, by doubling. */
static void *grow(void *array, size_t count, size_t each)
{
    return count & (count - 1) ? array : memory_resize(array, MAX(1, 2 * count) * each);
}

/* Numbers keys in the order that they are first seen. */
static size_t number_of(json_t *numbers, const char *key)
{
    if (!json_object_get(numbers, key))
        json_object_set_new_nocheck(numbers, key,
                                    json_integer((json_int_t)json_object_size(numbers)));
    return (size_t)json_integer_value(json_object_get(numbers, key));
}

static int read_place(struct report *report, const json_t *site)
{
    const char *call = text_at(site, "call");
    const char *module = text_at(site, "module");
    uint64_t address = (uint64_t)count_at(site, "address");
    const char *line =
        symbol_place(json_array_get(symbol_lines(module, address, count_at(site, "modified")), 0),
                     module, address);
    char *key = text_printf("%s %s", call, line);
    size_t number = number_of(place_numbers, key);
    free(key);
    if (number == report->place_count) {
        report->places = grow(report->places, report->place_count++, sizeof *report->places);
        report->places[number] = (struct place){call, line, (int)number_of(call_numbers, call)};
    }
    return (int)number;
}

void time_add(struct time *time, const struct share *share)
{
    time->by_use[share->use] += share->seconds;
    *(share->use < WORKS ? &time->work : &time->waiting) += share->seconds;
    time->calls += share->calls;
}

static void read_site(struct report *report, struct rank *rank, const json_t *site)
{
    int place = read_place(report, site);
    const json_t *uses = array_at(site, "time");
    for (size_t i = 0; i < json_array_size(uses); i++) {
        const json_t *use = json_array_get(uses, i);
        struct share share = {
            .place = place,
            .rank = rank->rank,
            .use = choice_at(use, "cause", use_name, USES),
            .peer = (int)integer_within(json_object_get(use, "peer"), "peer", -1, report->size - 1),
            .seconds = seconds_at(use, "ns"),
            .communicator = ""};
        if (share.use == WORK_MATCHING)
            share.calls = (double)count_at(site, "calls");
        if (share.use >= WORKS) {
            share.bytes = count_at(use, "bytes");
            share.synchronous = json_is_true(json_object_get(use, "synchronous"));
            share.communicator = text_at(use, "communicator");
        }
        report->shares = grow(report->shares, report->share_count, sizeof share);
        report->shares[report->share_count++] = share;
        time_add(&rank->time, &share);
    }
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
        report->traffic = grow(report->traffic, report->traffic_count, sizeof *report->traffic);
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

static void read_rank(struct report *report, const json_t *part)
{
    int number = (int)integer_within(json_object_get(part, "rank"), "rank", 0, report->size - 1);
    struct rank *rank = &report->ranks[number];
    if (rank->host)
        damaged("rank", "different in each part");
    const json_t *counters = json_object_get(part, "counters"), *sites = array_at(part, "sites");
    *rank =
        (struct rank){.rank = number,
                      .host = text_at(part, "host"),
                      .ending = text_at(part, "ending"),
                      .network = json_object_get(part, "network") ? text_at(part, "network") : NULL,
                      .elapsed = seconds_at(part, "elapsed_ns"),
                      .helper = seconds_at(part, "helper_ns"),
                      .early_peak = count_at(counters, "early_peak"),
                      .early_budget = count_at(counters, "early_budget"),
                      .sends_held = count_at(counters, "sends_held_total"),
                      .refusals = count_at(counters, "credit_refusals")};
    report->ranks_present++;
    report->elapsed = MAX(report->elapsed, rank->elapsed);
    for (size_t i = 0; i < json_array_size(sites); i++)
        read_site(report, rank, json_array_get(sites, i));
    read_messages(report, number, part);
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

static void load_document(void)
{
    FILE *file = strcmp(source, "-") == 0 ? stdin : fopen(source, "re");
    int first = file ? fgetc(file) : EOF;
    if (!file || ferror(file))
        fatal("cannot read '%s': %s", source, strerror(errno));
    if (first == 0xef && fgetc(file) == 0xbb &&
        fgetc(file) == 0xbf) /* an editor's byte order mark */
        first = fgetc(file);
    if (first == EOF)
        fatal("'%s' is empty, but should be a report made by mpiexec --report", source);
    ungetc(first, file);
    json_error_t error;
    document = json_loadf(file, JSON_REJECT_DUPLICATES, &error);
    if (!document && (json_error_code(&error) == json_error_premature_end_of_input || feof(file)) &&
        first == '{')
        fatal("'%s' is truncated: it ends in the middle of line %d", source, error.line);
    if (!document)
        fatal("'%s' is not a Weir report, which is JSON in UTF-8: line %d: %s", source, error.line,
              error.text);
    fclose(file);
}

void report_read(const char *path, struct report *report)
{
    source = path;
    load_document();
    const char *format = json_string_value(json_object_get(document, "format"));
    if (json_object_get(document, "traceEvents"))
        fatal("'%s' is a trace: open it in Perfetto. A report comes from mpiexec --report", path);
    if (!format || strcmp(format, "weir-report") != 0)
        fatal("'%s' is not a Weir report: it lacks \"format\": \"weir-report\"", path);
    if (count_at(document, "version") != FORMAT_VERSION)
        fatal("'%s' is a report of version %lld, but this weir reads version %d", path,
              (long long)count_at(document, "version"), FORMAT_VERSION);
    *report = (struct report){
        .program = text_at(document, "program"),
        .size = (int)integer_within(json_object_get(document, "size"), "size", 1, RANK_LIMIT),
        .eager_limit = count_at(document, "eager_limit")};
    report->ranks = memory_zeroed((size_t)report->size, sizeof *report->ranks);
    place_numbers = json_object();
    call_numbers = json_object();
    const json_t *parts = array_at(document, "ranks");
    for (size_t i = 0; i < json_array_size(parts); i++)
        read_rank(report, json_array_get(parts, i));
    if (!report->ranks_present)
        fatal("'%s' has no rank's part: the job is still running, or was killed outright", path);
    report->call_count = json_object_size(call_numbers);
    if (report->share_count)
        qsort(report->shares, report->share_count, sizeof *report->shares, share_compare);
}
