#include "observe/trace.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "observe/hash.h"
#include "observe/json.h"
#include "observe/names.h"
#include "observe/site.h"
#include "observe/ticks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum record_kind {
    RECORD_CALL,
    RECORD_PART,
    RECORD_SEND,
    RECORD_DEPARTURE, /* of a send that did not leave at once */
    RECORD_MATCH,
    RECORD_CANCELLED
};

struct record {
    int64_t begin;
    union {
        struct {
            int64_t end;
            struct call call;
        };
        struct {
            uint64_t context;
            int64_t bytes;
            uint32_t request; /* the low bits tell a cancelled send from its neighbours */
            int tag;
        };
    };
    int thread, peer;
    uint32_t order; /* among the messages of its channel */
    uint8_t kind;
    uint8_t detail; /* the use of a part, the protocol of a send, or PROTOCOLS if not yet settled */
};

enum { RECORDS_A_PIECE = 2048, SITES_CACHED = 64 };

struct alignment {
    int64_t time, offset;
};

static struct {
    struct record *records;
    size_t count, capacity;
    int64_t dropped;
    struct alignment first, latest;
    int helper_thread;
} trace;

static void record_add(struct record record)
{
    if (unlikely(trace.count == trace.capacity)) {
        size_t limit = (size_t)settings.trace_limit / sizeof record;
        if (trace.count >= limit) {
            trace.dropped++;
            return;
        }
        trace.capacity = MIN(limit, 2 * trace.capacity + RECORDS_A_PIECE);
        trace.records = memory_resize(trace.records, trace.capacity * sizeof record);
    }
    trace.records[trace.count++] = record;
}

void trace_call(int thread, const struct call *call, int64_t begin, int64_t end)
{
    if (!call->name)
        trace.helper_thread = thread;
    record_add((struct record){
        .kind = RECORD_CALL, .thread = thread, .begin = begin, .end = end, .call = *call});
}

void trace_part(int thread, int use, int peer, int64_t begin, int64_t end)
{
    record_add((struct record){.kind = RECORD_PART,
                               .detail = (uint8_t)use,
                               .thread = thread,
                               .peer = peer,
                               .begin = begin,
                               .end = end});
}

static bool is_record_of(const struct record *record, const struct event *send)
{
    return record->kind == RECORD_SEND && record->request == (uint32_t)(uintptr_t)send->request;
}

/* A cancelled send is never matched, so it must not take a place in the order. */
static void forget_send(const struct event *send)
{
    for (size_t i = trace.count; i-- > 0;) {
        if (is_record_of(&trace.records[i], send)) {
            trace.records[i].kind = RECORD_CANCELLED;
            return;
        }
    }
}

static void record_message(enum record_kind kind, int thread, const struct event *event)
{
    record_add((struct record){.kind = (uint8_t)kind,
                               .detail = kind == RECORD_SEND ? PROTOCOLS : (uint8_t)event->protocol,
                               .thread = thread,
                               .peer = event->peer,
                               .begin = ticks_now(),
                               .context = event->context,
                               .bytes = event->bytes,
                               .request = (uint32_t)(uintptr_t)event->request,
                               .tag = event->tag});
}

void trace_event(int thread, enum event_kind kind, const struct event *event)
{
    struct record *last = trace.count && !trace.dropped ? &trace.records[trace.count - 1] : NULL;
    if (!event->sending) {
        if (kind == EVENT_TRANSFER_BEGIN)
            record_message(RECORD_MATCH, thread, event);
    } else if (kind == EVENT_REQUEST_ACTIVATE && !event->cancelled) {
        record_message(RECORD_SEND, thread, event);
    } else if (kind == EVENT_MESSAGE_SENT && last && is_record_of(last, event)) {
        last->detail = (uint8_t)event->protocol;
    } else if (kind == EVENT_MESSAGE_SENT) {
        record_message(RECORD_DEPARTURE, thread, event);
    } else if (kind == EVENT_REQUEST_COMPLETE && event->cancelled && last) {
        forget_send(event);
    }
}

void trace_align(int64_t offset)
{
    trace.latest = (struct alignment){clock_now(), offset};
    if (!trace.first.time)
        trace.first = trace.latest;
}

/* Nanoseconds on the job's clock. */
static int64_t job_time(int64_t ticks)
{
    int64_t time = ticks_instant(ticks), span = trace.latest.time - trace.first.time;
    double drift = span ? (double)(trace.latest.offset - trace.first.offset) / (double)span : 0;
    return MAX(0, time + trace.first.offset + (int64_t)(drift * (double)(time - trace.first.time)));
}

/* The same at both ends of a message. */
static uint64_t channel_of(const struct record *record)
{
    bool sending = record->kind == RECORD_SEND;
    uint64_t sender = (uint64_t)(sending ? job.rank : record->peer);
    uint64_t receiver = (uint64_t)(sending ? record->peer : job.rank);
    return hash_word(hash_word(hash_word(1, sender << 32 | receiver), record->context),
                     (uint64_t)record->tag);
}

static int channel_compare(const struct record *a, const struct record *b)
{
    if (a->kind != b->kind)
        return a->kind - b->kind;
    uint64_t first = channel_of(a), second = channel_of(b);
    return (first > second) - (first < second);
}

static int message_compare(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = channel_compare(&trace.records[a], &trace.records[b]);
    return order ? order : (a > b) - (a < b);
}

static void number_messages(void)
{
    size_t *indices = memory_zeroed(trace.count + 1, sizeof *indices), count = 0;
    for (size_t i = 0; i < trace.count; i++)
        if (trace.records[i].kind == RECORD_SEND || trace.records[i].kind == RECORD_MATCH)
            indices[count++] = i;
    qsort(indices, count, sizeof *indices, message_compare);
    for (size_t i = 1; i < count; i++) {
        struct record *previous = &trace.records[indices[i - 1]];
        struct record *record = &trace.records[indices[i]];
        record->order = channel_compare(previous, record) ? 0 : previous->order + 1;
    }
    free(indices);
}

/* The format counts in microseconds. Integers keep the program's locale out of it. */
static void write_time(FILE *out, const char *key, int64_t time)
{
    fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, time / 1000, (int)(time % 1000));
}

/* Viewers take thread ids to be unique in the whole trace. The first thread's is its rank's. */
static int64_t track_of(int thread)
{
    return (int64_t)MAX(thread - 1, 0) * job.size + job.rank + 1;
}

static void write_opening(FILE *out, const struct record *record, char phase, const char *category,
                          const char *name)
{
    int64_t begin = job_time(record->begin);
    fprintf(out, "{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%" PRId64, phase,
            category, name, job.rank + 1, track_of(record->thread));
    write_time(out, "ts", begin);
    if (phase == 'X')
        write_time(out, "dur", MAX(0, job_time(record->end) - begin));
}

static const char *site_text(const void *address)
{
    static struct {
        const void *address;
        char text[96];
    } cache[SITES_CACHED];
    size_t slot = hash_word(0, (uintptr_t)address) % SITES_CACHED;
    if (cache[slot].address != address) {
        struct site site = site_locate(address);
        cache[slot].address = address;
        snprintf(cache[slot].text, sizeof cache[slot].text, "%.64s+0x%" PRIx64,
                 basename(site.module), site.address);
    }
    return cache[slot].text;
}

static void write_message(FILE *out, const struct record *record)
{
    fprintf(out, ",\"args\":{\"to\":%d,\"tag\":%d,\"bytes\":%" PRId64 ",\"protocol\":\"%s\"}",
            record->peer, record->tag, record->bytes,
            record->detail < PROTOCOLS ? protocol_name(record->detail) : "settled later");
}

static void write_record(FILE *out, const struct record *record)
{
    if (record->kind == RECORD_CALL && !record->call.name) {
        write_opening(out, record, 'X', "helper", "progress");
    } else if (record->kind == RECORD_CALL) {
        write_opening(out, record, 'X', "call", record->call.name);
        json_write_text(out, ",\"args\":{\"site\":", site_text(record->call.site));
        fputc('}', out);
    } else if (record->kind == RECORD_PART) {
        write_opening(out, record, 'X', record->detail < WORKS ? "work" : "waiting",
                      use_name(record->detail));
        if (record->peer >= 0)
            fprintf(out, ",\"args\":{\"peer\":%d}", record->peer);
    } else if (record->kind == RECORD_SEND || record->kind == RECORD_MATCH) {
        write_opening(out, record, record->kind == RECORD_SEND ? 's' : 'f', "message", "message");
        fprintf(out, ",\"id\":\"%" PRIx64 "\"", hash_word(channel_of(record), record->order) >> 1);
        if (record->kind == RECORD_SEND)
            write_message(out, record);
        else
            fputs(",\"bp\":\"e\"", out);
    } else {
        write_opening(out, record, 'i', "message",
                      record->kind == RECORD_CANCELLED ? "cancelled send" : "send leaves");
        write_message(out, record);
    }
    fputc('}', out);
}

static void write_names(FILE *out)
{
    char name[320];
    int length =
        snprintf(name, sizeof name, "rank %d on %.200s", job.rank, boot_host_name(job.rank));
    if (trace.dropped) {
        snprintf(name + length, sizeof name - (size_t)length, " (%" PRId64 " events dropped)",
                 trace.dropped);
        warn("the trace lacks this rank's last %" PRId64 " events: raise --trace-limit",
             trace.dropped);
    }
    fprintf(out, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d", job.rank + 1);
    json_write_text(out, ",\"args\":{\"name\":", name);
    fprintf(out, ",\"dropped\":%" PRId64 "}}", trace.dropped);
    if (trace.helper_thread)
        fprintf(out,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%" PRId64 ","
                "\"args\":{\"name\":\"helper\"}}",
                job.rank + 1, track_of(trace.helper_thread));
}

bool trace_write(FILE *out, size_t *cursor)
{
    size_t first = *cursor, end = MIN(trace.count, first + RECORDS_A_PIECE);
    if (first == 0) {
        number_messages();
        write_names(out);
    }
    for (size_t i = first; i < end; i++) {
        fputs(i == first && first ? "" : ",\n", out);
        write_record(out, &trace.records[i]);
    }
    *cursor = end;
    return end < trace.count;
}
