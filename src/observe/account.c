#include "observe/account.h"

#include "boot/boot.h"
#include "observe/counters.h"
#include "observe/json.h"
#include "observe/observers.h"
#include "observe/site.h"
#include "observe/ticks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The time of one call site that went to one use and peer. */
struct tally {
    struct call call; /* no name in an empty slot */
    int use, peer;
    int64_t ticks;
    int64_t calls;   /* kept with WORK_MATCHING, which every site has */
    int64_t longest; /* wait; the rest describes it */
    int64_t bytes;
    bool synchronous;
    char *communicator;
};

struct traffic {
    int64_t messages, bytes;
};

/* Class c holds the sizes above 2^(c-2) up to 2^(c-1); class 0 is for empty messages. */
enum { SIZE_CLASSES = 65, FIRST_CAPACITY = 64 };

/* Finding a communicator's name takes a search, which only a longer wait can hide. */
enum { NAMED_WAIT_TICKS = 100000 };

static struct {
    struct tally *tallies; /* open addressing, at most half full */
    size_t capacity, used;
    struct traffic *sent; /* by job rank */
    int64_t sizes[SIZE_CLASSES][PROTOCOLS];
    int64_t begin, end;
    int64_t counts[COUNTERS], counts_before[COUNTERS];
} account;

void account_start(void)
{
    account.capacity = FIRST_CAPACITY;
    account.tallies = memory_zeroed(account.capacity, sizeof *account.tallies);
    account.sent = memory_zeroed((size_t)job.size, sizeof *account.sent);
    account.begin = clock_now();
    for (int i = 0; i < COUNTERS; i++)
        if (counter_table[i].kind == COUNTER_EVENTS)
            account.counts_before[i] = *counter_table[i].value;
}

void account_stop(void)
{
    account.end = clock_now();
    for (int i = 0; i < COUNTERS; i++)
        account.counts[i] = *counter_table[i].value - account.counts_before[i];
}

ALWAYS_INLINE struct tally *slot_of(const struct call *call, int use, int peer)
{
    uint64_t key = (uintptr_t)call->site + ((uint64_t)(peer * USES + use) << 20);
    for (size_t index = key * 0x9e3779b97f4a7c15U >> 40;; index++) {
        struct tally *slot = &account.tallies[index & (account.capacity - 1)];
        if ((slot->call.site == call->site && slot->call.name == call->name && slot->use == use &&
             slot->peer == peer) ||
            !slot->call.name)
            return slot;
    }
}

static COLD struct tally *tally_add(const struct call *call, int use, int peer)
{
    if (++account.used * 2 > account.capacity) {
        struct tally *old = account.tallies;
        size_t count = account.capacity;
        account.capacity *= 2;
        account.tallies = memory_zeroed(account.capacity, sizeof *old);
        for (size_t i = 0; i < count; i++)
            if (old[i].call.name)
                *slot_of(&old[i].call, old[i].use, old[i].peer) = old[i];
        free(old);
    }
    struct tally *tally = slot_of(call, use, peer);
    *tally = (struct tally){.call = *call, .use = use, .peer = peer};
    return tally;
}

ALWAYS_INLINE struct tally *charge(const struct call *call, int use, int peer, int64_t ticks)
{
    struct tally *tally = slot_of(call, use, peer);
    if (unlikely(!tally->call.name))
        tally = tally_add(call, use, peer);
    tally->ticks += ticks;
    return tally;
}

void account_call(const struct call *call, int64_t matching)
{
    charge(call, WORK_MATCHING, -1, matching)->calls++;
}

void account_work(const struct call *call, enum work work, int peer, int64_t ticks)
{
    charge(call, (int)work, peer, ticks);
}

void account_wait(const struct call *call, const struct blocker *blocker, int64_t ticks)
{
    struct tally *tally = charge(call, WORKS + (int)blocker->cause, blocker->peer, ticks);
    if (ticks <= tally->longest)
        return;
    tally->longest = ticks;
    tally->bytes = blocker->bytes;
    tally->synchronous = blocker->synchronous;
    if (ticks >= NAMED_WAIT_TICKS && blocker->cause != CAUSE_PROGRAM) {
        const char *name = observers.context_name(blocker->context);
        free(tally->communicator);
        tally->communicator = memory_copy_of(name, strlen(name) + 1);
    }
}

void account_message(const struct event *message)
{
    uint64_t bytes = (uint64_t)message->bytes;
    int class = bytes <= 1 ? (int)bytes : 65 - __builtin_clzll(bytes - 1);
    account.sizes[class][message->protocol]++;
    account.sent[message->peer].messages++;
    account.sent[message->peer].bytes += message->bytes;
}

static bool same_site(const struct tally *a, const struct tally *b)
{
    return a->call.site == b->call.site && a->call.name == b->call.name;
}

/* By site, and within one by use, so that the tally with the calls comes first. */
static int tally_compare(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->call.site != b->call.site)
        return (uintptr_t)a->call.site < (uintptr_t)b->call.site ? -1 : 1;
    if (a->call.name != b->call.name)
        return (uintptr_t)a->call.name < (uintptr_t)b->call.name ? -1 : 1;
    return a->use != b->use ? a->use - b->use : a->peer - b->peer;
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
    struct tally *sorted = memory_zeroed(account.used + 1, sizeof *sorted);
    size_t count = 0;
    for (size_t i = 0; i < account.capacity; i++)
        if (account.tallies[i].call.name)
            sorted[count++] = account.tallies[i];
    qsort(sorted, count, sizeof *sorted, tally_compare);
    for (size_t i = 0; i < count;) {
        const struct tally *first = &sorted[i];
        struct site site = site_locate(first->call.site);
        fprintf(out, "%s\n  {\"call\":\"%s\"", i ? "," : "", first->call.name);
        json_write_text(out, ",\"module\":", site.module);
        fprintf(out,
                ",\"modified\":%" PRId64 ",\"address\":%" PRIu64 ",\"calls\":%" PRId64
                ",\"time\":[",
                site_modified(&site), site.address, first->calls);
        for (; i < count && same_site(first, &sorted[i]); i++) {
            fputs(&sorted[i] == first ? "" : ",", out);
            write_use(out, &sorted[i]);
        }
        fputs("]}", out);
    }
    free(sorted);
}

static void write_messages(FILE *out)
{
    const char *comma = "";
    fputs(" \"sent\":[", out);
    for (int peer = 0; account.sent && peer < job.size; peer++) {
        if (!account.sent[peer].messages)
            continue;
        fprintf(out, "%s[%d,%" PRId64 ",%" PRId64 "]", comma, peer, account.sent[peer].messages,
                account.sent[peer].bytes);
        comma = ",";
    }
    comma = "";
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
    fprintf(out, "{\"rank\":%d,\"ending\":\"%s\"", job.rank, ending);
    json_write_text(out, ",\"host\":", boot_host_name(job.rank));
    if (network)
        json_write_text(out, ",\"network\":", network);
    fprintf(out, ",\"elapsed_ns\":%" PRId64 ",\"mpi_ns\":%" PRId64 ",\"helper_ns\":%" PRId64,
            MAX(0, account.end - account.begin), ticks_span(totals.call_ticks),
            ticks_span(totals.helper_ticks));
    fputs(",\n \"counters\":{", out);
    for (int i = 0; i < COUNTERS; i++)
        fprintf(out, "%s\"%s\":%" PRId64, i ? "," : "", counter_table[i].name, account.counts[i]);
    fputs("},\n \"sites\":[", out);
    write_sites(out);
    fputs("],\n", out);
    write_messages(out);
    fputc('}', out);
}
