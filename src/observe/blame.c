#include "observe/blame.h"

#include "base/list.h"
#include "base/table.h"
#include "boot/boot.h"
#include "observe/names.h"
#include "observe/path.h"
#include "observe/ticks.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEBTS_REMEMBERED = 32, STRETCHES_REMEMBERED = 16, ORIGINS_MOST = 2048 };

/* A debt that is less than this part of its wait is noise, and is not passed on. */
enum { LEAST_PART_PASSED_ON = 16 };

/* Waits that no stamp has explained yet. The longest says where and why. */
struct open_wait {
    int64_t ticks, longest;
    const struct call_path *path;
    int cause;
};

struct blame_peer {
    int process;
    struct open_wait wait;
    int64_t stamped_at;                 /* ticks */
    int64_t useful, waited, own_useful; /* at its previous stamp */
    struct stamp *kept;
    struct link kept_link;
};

/* What this rank has waited on account of one stretch of one rank. */
struct blame_origin {
    struct blame_debt debt;
    int64_t longest; /* of the waits for that rank itself, which the rest describe */
    const struct call_path *path;
    int cause;
};

static struct {
    int64_t period; /* in ticks */
    int64_t useful, waited_ticks;
    struct critical_path path;
    struct table peers, origins;
    struct blame_peer anyone;
    struct list kept;
    /* A ring of the latest debts. */
    struct {
        struct blame_debt debt;
        int64_t at;
    } debts[DEBTS_REMEMBERED];
    uint64_t debt_count;
    /* The stretches that no later one is as long as, so each is the longest since it began. */
    struct {
        uint32_t id;
        int64_t ticks, end;
    } stretches[STRETCHES_REMEMBERED];
    int stretch_count;
} blame;

void blame_start(void)
{
    blame.period = ticks_of_span(STAMP_PERIOD);
}

static struct blame_peer *peer_of(int process)
{
    struct blame_peer *peer =
        process < 0 ? &blame.anyone : table_get(&blame.peers, (uint64_t)process);
    if (unlikely(!peer)) {
        peer = memory_copy_of(&(struct blame_peer){.process = process}, sizeof *peer);
        table_put(&blame.peers, (uint64_t)process, peer);
    }
    return peer;
}

void blame_note_stretch(uint32_t stretch, int64_t ticks, int64_t now)
{
    int64_t time = ticks_span(ticks);
    blame.useful += time;
    critical_path_add(&blame.path, job.rank, stretch, time);
    int at = blame.stretch_count;
    while (at > 0 && (at == STRETCHES_REMEMBERED || blame.stretches[at - 1].ticks <= ticks))
        at--;
    blame.stretches[at].id = stretch;
    blame.stretches[at].ticks = ticks;
    blame.stretches[at].end = now;
    blame.stretch_count = at + 1;
}

void blame_note_wait(const struct call_path *path, int cause, int peer, int64_t ticks)
{
    struct open_wait *wait = &peer_of(peer)->wait;
    blame.waited_ticks += ticks;
    if (ticks > wait->longest)
        *wait = (struct open_wait){wait->ticks, ticks, path, cause};
    wait->ticks += ticks;
}

void blame_end_wait_for_any(void)
{
    if (unlikely(blame.anyone.wait.longest > 2 * blame.period))
        blame.anyone.wait = (struct open_wait){0};
}

bool blame_stamp_is_due(int peer, int64_t now)
{
    return now - peer_of(peer)->stamped_at >= blame.period;
}

static void stamp_add_debt(struct stamp *stamp, const struct blame_debt *debt)
{
    int at = 0;
    while (at < stamp->debt_count &&
           (stamp->debts[at].origin != debt->origin || stamp->debts[at].stretch != debt->stretch))
        at++;
    if (at < stamp->debt_count)
        stamp->debts[at].time += debt->time;
    else if (at < STAMP_DEBTS)
        stamp->debts[stamp->debt_count++] = *debt;
}

void blame_write_stamp(int peer, struct stamp *stamp, int64_t now)
{
    int64_t since = peer_of(peer)->stamped_at;
    peer_of(peer)->stamped_at = now;
    *stamp = (struct stamp){
        .useful = blame.useful, .waited = ticks_span(blame.waited_ticks), .path = blame.path};
    for (int i = blame.stretch_count - 1; i >= 0; i--)
        if (i == blame.stretch_count - 1 || blame.stretches[i].end > since)
            stamp->stretch = blame.stretches[i].id;
    for (uint64_t age = 1; age <= MIN(blame.debt_count, DEBTS_REMEMBERED); age++) {
        size_t at = (blame.debt_count - age) % DEBTS_REMEMBERED;
        if (blame.debts[at].at <= since)
            break;
        stamp_add_debt(stamp, &blame.debts[at].debt);
    }
}

/* Noise can name ever new origins. Those with no more than the mean are forgotten. */
static COLD void origins_thin(void)
{
    struct table all = blame.origins;
    int64_t total = 0;
    blame.origins = (struct table){0};
    TABLE_EACH (entry, &all)
        total += ((struct blame_origin *)entry->value)->debt.time;
    TABLE_EACH (entry, &all) {
        if (((struct blame_origin *)entry->value)->debt.time > total / (int64_t)all.count)
            table_put(&blame.origins, entry->key, entry->value);
        else
            free(entry->value);
    }
    table_clear(&all);
}

static struct blame_origin *origin_of(const struct blame_debt *debt)
{
    uint64_t key = (uint64_t)debt->origin << 32 | debt->stretch;
    struct blame_origin *origin = table_get(&blame.origins, key);
    if (origin)
        return origin;
    if (blame.origins.count >= ORIGINS_MOST)
        origins_thin();
    origin = memory_copy_of(&(struct blame_origin){.debt = {debt->origin, debt->stretch, 0}},
                            sizeof *origin);
    table_put(&blame.origins, key, origin);
    return origin;
}

static struct blame_origin *charge(const struct blame_debt *debt, int64_t whole_wait, int64_t now)
{
    if (debt->time <= 0)
        return NULL;
    if (debt->time >= whole_wait / LEAST_PART_PASSED_ON) {
        size_t at = blame.debt_count++ % DEBTS_REMEMBERED;
        blame.debts[at].debt = *debt;
        blame.debts[at].at = now;
    }
    struct blame_origin *origin = origin_of(debt);
    origin->debt.time += debt->time;
    return origin;
}

/* Charges up to `most` to the origins of the sender's own waits, and returns how much. */
static int64_t inherit(const struct stamp *stamp, int64_t most, int64_t whole_wait, int64_t now)
{
    struct blame_debt debts[STAMP_DEBTS];
    int count = 0, largest = 0;
    int64_t taken = 0, listed = 0;
    for (int i = 0; i < MIN(stamp->debt_count, STAMP_DEBTS); i++) {
        listed += stamp->debts[i].time;
        if (stamp->debts[i].origin == job.rank) /* a rank does not wait for its own computing */
            continue;
        debts[count] = stamp->debts[i];
        debts[count].time = MIN(debts[count].time, most - taken);
        taken += debts[count].time;
        largest = debts[count].time > debts[largest].time ? count : largest;
        count++;
    }
    /* If the list was too short for the sender's waits, the rest were probably like the largest. */
    if (count && 2 * debts[largest].time > listed) {
        debts[largest].time += most - taken;
        taken = most;
    }
    while (count-- > 0)
        charge(&debts[count], whole_wait, now);
    return taken;
}

static void settle(struct blame_peer *peer, const struct stamp *stamp)
{
    struct open_wait *any = &blame.anyone.wait;
    struct open_wait wait = peer->wait.longest >= any->longest ? peer->wait : *any;
    int64_t whole = ticks_span(peer->wait.ticks + any->ticks);
    int64_t computed = stamp->useful - peer->useful, waited = stamp->waited - peer->waited;
    int64_t longer = MIN(whole, MAX(computed - (blame.useful - peer->own_useful), 0));
    peer->wait = *any = (struct open_wait){0};
    if (!whole)
        return;
    int64_t now = ticks_now();
    int64_t inherited = inherit(stamp, MIN(whole - longer, MAX(waited, 0)), whole, now);
    struct blame_debt direct = {peer->process, stamp->stretch, MIN(whole - inherited, computed)};
    struct blame_origin *origin = charge(&direct, whole, now);
    if (origin && direct.time > origin->longest)
        *origin = (struct blame_origin){origin->debt, direct.time, wait.path, wait.cause};
}

static void stamp_apply(struct blame_peer *peer, const struct stamp *stamp)
{
    settle(peer, stamp);
    peer->useful = stamp->useful;
    peer->waited = stamp->waited;
    peer->own_useful = blame.useful;
    if (stamp->path.length > blame.path.length)
        blame.path = stamp->path;
}

void blame_read_stamp(int process, const struct stamp *stamp, bool computing)
{
    struct blame_peer *peer = peer_of(process);
    if (!computing) {
        stamp_apply(peer, stamp);
        return;
    }
    if (!peer->kept)
        list_append(&blame.kept, &peer->kept_link);
    free(peer->kept);
    peer->kept = memory_copy_of(stamp, sizeof *stamp);
}

void blame_read_kept_stamps(void)
{
    for (struct link *link; unlikely(link = list_pop(&blame.kept));) {
        struct blame_peer *peer = CONTAINER_OF(link, struct blame_peer, kept_link);
        stamp_apply(peer, peer->kept);
        free(peer->kept);
        peer->kept = NULL;
    }
}

void blame_write(FILE *out)
{
    const char *comma = "";
    fprintf(out, "\"useful_ns\":%" PRId64 ",\n \"blame\":[", blame.useful);
    TABLE_EACH (entry, &blame.origins) {
        const struct blame_origin *origin = entry->value;
        fprintf(out, "%s\n  {\"rank\":%d,\"stretch\":%" PRIu32 ",\"ns\":%" PRId64, comma,
                origin->debt.origin, origin->debt.stretch, origin->debt.time);
        if (origin->path)
            fprintf(out, ",\"site\":%d,\"cause\":\"%s\"", origin->path->index,
                    use_name(WORKS + origin->cause));
        fputc('}', out);
        comma = ",";
    }
    fputs("],\n \"critical_path\":", out);
    critical_path_write(out, &blame.path);
}
