#include "observe/account.h"

#include "base/table.h"
#include "boot/boot.h"
#include "observe/blame.h"
#include "observe/counters.h"
#include "observe/json.h"
#include "observe/label.h"
#include "observe/observers.h"
#include "observe/stretch.h"
#include "observe/ticks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The time of one call path that went to one use and peer. */
struct tally {
    int path, use, peer;
    int64_t ticks;
    int64_t longest; /* wait; the rest describes it */
    int64_t bytes;
    bool synchronous;
    char *communicator;
};

struct sent_to_peer {
    int64_t messages, bytes;
};

/* Class c holds the sizes above 2^(c-2) up to 2^(c-1); class 0 is for empty messages. */
enum { SIZE_CLASSES = 65 };

static struct {
    struct table tallies, sent;
    int64_t sizes[SIZE_CLASSES][PROTOCOLS];
    int64_t begin, end;
    bool counted; /* the counters have been read, and messages are no longer counted */
    int64_t counts[COUNTERS], counts_before[COUNTERS];
} account;

void account_start(void)
{
    ticks_calibrate();
    for (int i = 0; i < COUNTERS; i++)
        if (counter_table[i].kind == COUNTER_EVENTS)
            account.counts_before[i] = *counter_table[i].value;
    blame_start();
    stretches_start();
    account.begin = clock_now();
}

void account_stop_counting(void)
{
    for (int i = 0; i < COUNTERS && !account.counted; i++)
        account.counts[i] = *counter_table[i].value - account.counts_before[i];
    account.counted = true;
}

void account_stop(void)
{
    stretch_end(NULL, ticks_now());
    account.end = clock_now();
    account_stop_counting();
}

void account_resume(void)
{
    account.counted = false;
}

static struct tally *charge(const struct call_path *path, int use, int peer, int64_t ticks)
{
    uint64_t key = (uint64_t)(path->index * USES + use) << 32 | (uint32_t)peer;
    struct tally *tally = table_get(&account.tallies, key);
    if (unlikely(!tally)) {
        tally = memory_allocate(sizeof *tally);
        *tally = (struct tally){.path = path->index, .use = use, .peer = peer};
        table_put(&account.tallies, key, tally);
    }
    tally->ticks += ticks;
    return tally;
}

void account_call(struct call_path *path, int64_t matching)
{
    path->calls++;
    path->matching_ticks += matching;
}

/* The file names only the ranks of this job. */
static int reported_peer(int peer)
{
    return peer < job.size ? peer : -1;
}

void account_work(struct call_path *path, enum work work, int peer, int64_t ticks)
{
    charge(path, (int)work, reported_peer(peer), ticks);
}

void account_wait(struct call_path *path, const struct blocker *blocker, int64_t ticks)
{
    struct tally *tally =
        charge(path, WORKS + (int)blocker->cause, reported_peer(blocker->peer), ticks);
    if (ticks <= tally->longest)
        return;
    tally->longest = ticks;
    tally->bytes = blocker->bytes;
    tally->synchronous = blocker->synchronous;
    const char *name = blocker->cause == CAUSE_PROGRAM ? "" : label_name(blocker->context);
    free(tally->communicator);
    tally->communicator = memory_copy_of(name, strlen(name) + 1);
}

void account_message(const struct event *message)
{
    if (unlikely(account.counted))
        return;
    uint64_t bytes = (uint64_t)message->bytes;
    int class = bytes <= 1 ? (int)bytes : 65 - __builtin_clzll(bytes - 1);
    account.sizes[class][message->protocol]++;
    if (reported_peer(message->peer) < 0)
        return;
    struct sent_to_peer *sent = table_get(&account.sent, (uint64_t)message->peer);
    if (unlikely(!sent))
        table_put(&account.sent, (uint64_t)message->peer, sent = memory_zeroed(1, sizeof *sent));
    sent->messages++;
    sent->bytes += message->bytes;
}

static int entry_compare(const void *left, const void *right)
{
    const struct table_entry *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* In the order of their keys, and ended by one with no value. The caller frees them. */
static struct table_entry *sorted_entries(const struct table *table)
{
    struct table_entry *sorted = memory_zeroed(table->count + 1, sizeof *sorted), *next = sorted;
    TABLE_EACH (entry, table)
        *next++ = *entry;
    qsort(sorted, table->count, sizeof *sorted, entry_compare);
    return sorted;
}

static void write_use(FILE *out, const struct tally *tally)
{
    fprintf(out, "{\"cause\":\"%s\",\"peer\":%d,\"ns\":%" PRId64, use_name(tally->use), tally->peer,
            ticks_span(tally->ticks));
    if (tally->use >= WORKS) {
        fprintf(out, ",\"longest_ns\":%" PRId64 ",\"bytes\":%" PRId64 ",\"synchronous\":%s",
                ticks_span(tally->longest), tally->bytes, tally->synchronous ? "true" : "false");
        json_write_text(out, ",\"communicator\":", tally->communicator ? tally->communicator : "");
    }
    fputc('}', out);
}

static void write_sites(FILE *out)
{
    struct table_entry *sorted = sorted_entries(&account.tallies);
    const struct table_entry *next = sorted;
    for (int i = 0; i < path_count(); i++) {
        const struct call_path *path = path_at(i);
        fputs(i ? ",\n  {" : "\n  {", out);
        path_write(out, path);
        fprintf(out, ",\"calls\":%" PRId64 ",\"time\":[", path->calls);
        write_use(out,
                  &(struct tally){.use = WORK_MATCHING, .peer = -1, .ticks = path->matching_ticks});
        for (; next->value && ((const struct tally *)next->value)->path == i; next++) {
            fputc(',', out);
            write_use(out, next->value);
        }
        fputs("]}", out);
    }
    free(sorted);
}

static void write_messages(FILE *out)
{
    const char *comma = "";
    fputs(" \"sent\":[", out);
    struct table_entry *sorted = sorted_entries(&account.sent);
    for (const struct table_entry *entry = sorted; entry->value; entry++) {
        const struct sent_to_peer *sent = entry->value;
        fprintf(out, "%s[%d,%" PRId64 ",%" PRId64 "]", entry == sorted ? "" : ",", (int)entry->key,
                sent->messages, sent->bytes);
    }
    free(sorted);
    fputs("],\n \"sizes\":[", out);
    for (int class = 0; class < SIZE_CLASSES - 1; class ++) {
        for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
            if (!account.sizes[class][protocol])
                continue;
            fprintf(out, "%s{\"up_to\":%" PRIu64 ",\"protocol\":\"%s\",\"messages\":%" PRId64 "}",
                    comma, ((uint64_t)1 << class) / 2, protocol_name(protocol),
                    account.sizes[class][protocol]);
            comma = ",";
        }
    }
    fputc(']', out);
}

static char *network;

void account_network(char *text)
{
    free(network);
    network = text;
}

void account_write(FILE *out, const char *ending)
{
    fprintf(out, "\"rank\":%d,\"ending\":\"%s\"", job.rank, ending);
    json_write_text(out, ",\"host\":", boot_host_name(job.rank));
    if (network)
        json_write_text(out, ",\"network\":", network);
    fprintf(out, ",\"elapsed_ns\":%" PRId64 ",\"mpi_ns\":%" PRId64 ",\"helper_ns\":%" PRId64,
            MAX(0, account.end - account.begin), ticks_span(totals.call_ticks),
            ticks_span(totals.helper_ticks));
    fputs(",\n \"counters\":{", out);
    for (int i = 0; i < COUNTERS; i++)
        fprintf(out, "%s\"%s\":%" PRId64, i ? "," : "", counter_table[i].name, account.counts[i]);
    fputs("},\n \"modules\":[", out);
    paths_write_modules(out);
    fputs("],\n \"sites\":[", out);
    write_sites(out);
    fputs("],\n", out);
    write_messages(out);
    fputs(",\n ", out);
    stretches_write(out);
    fputs(",\n ", out);
    blame_write(out);
}
