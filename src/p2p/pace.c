#include "p2p/pace.h"

#include "base/clock.h"
#include "boot/boot.h"
#include "transport/shm/shm.h"
#include "transport/transports.h"

#define DIRECT_LEAST (4 * KIB)
#define AHEAD_MOST MIB /* beyond this a round trip hardly counts */
#define NETWORK_DIRECT_LEAST (256 * KIB)

enum {
    SMALLEST_CLASS = 12, /* log2 of DIRECT_LEAST */
    CLASSES = 15,
    TRIAL_MESSAGES = 4, /* each way; the best counts, since the first finds the caches cold */
    TRIAL_PERIOD = 256,
    CYCLE_DELIVERIES_MOST = 8,
    SENDS_AFTER_ABSENCE = 32,
    PROMPT_MATCHES_NEEDED = 4,
};

struct size_class {
    uint32_t messages;
    uint32_t trial_left;
    /* The trial's least, in picoseconds a byte, pipelined and direct; 0 if not yet known. */
    uint32_t delivery[2]; /* from a send's start until its payload is in place */
    uint32_t cycle[2];    /* from a send's start to the next one's */
    int64_t last_began;
    bool pipelined;
};

struct pace {
    int eager_framed;   /* how many more eager sends go as frames, whatever the timings say */
    int prompt_matches; /* in a row */
    struct size_class classes[CLASSES];
};

static uint32_t class_of(int64_t bytes)
{
    return (uint32_t)MIN(63 - __builtin_clzll((uint64_t)bytes) - SMALLEST_CLASS, CLASSES - 1);
}

static struct pace *pace_of(struct endpoint *peer)
{
    struct flow *flow = flow_of(peer);
    if (!flow->pace)
        flow->pace = memory_zeroed(1, sizeof *flow->pace);
    return flow->pace;
}

static int64_t cost_of(int64_t took, int64_t bytes)
{
    return MIN(took, 1000 * SECOND) * 1000 / bytes;
}

static void least_note(uint32_t *least, int64_t cost)
{
    uint32_t clipped = (uint32_t)MAX(1, MIN(cost, UINT32_MAX));
    *least = *least ? MIN(*least, clipped) : clipped;
}

/* Where the program does little but send one message after another, its cycle is the better guide:
 * it includes what a path costs later, such as writing to a buffer that the peer has cached. */
static bool cycle_tells(const struct size_class *class, bool direct)
{
    uint64_t delivery = class->delivery[direct], cycle = class->cycle[direct];
    return 2 * cycle >= delivery && cycle <= CYCLE_DELIVERIES_MOST * delivery;
}

static void class_choose(struct size_class *class)
{
    bool by_cycle = cycle_tells(class, false) && cycle_tells(class, true);
    const uint32_t *costs = by_cycle ? class->cycle : class->delivery;
    if (costs[false] && costs[true])
        class->pipelined = costs[false] < costs[true];
}

static bool class_prefers_direct(struct size_class *class, struct ticket *ticket)
{
    if (ticket->flags & TICKET_SIGNED) /* its note has no room for a time */
        return !class->pipelined;
    class->messages++;
    /* The first trial is soon repeated: it pays for the ring's page faults. */
    if (class->messages == 4 || class->messages == 48 || class->messages % TRIAL_PERIOD == 0)
        *class = (struct size_class){.messages = class->messages,
                                     .trial_left = 2 * TRIAL_MESSAGES,
                                     .pipelined = class->pipelined};
    if (!class->trial_left) {
        class_choose(class);
        return !class->pipelined;
    }
    /* Always in this order, so that two ranks that exchange messages try each path together. */
    bool direct = class->trial_left <= TRIAL_MESSAGES;
    int64_t now = clock_now();
    if (class->trial_left-- % TRIAL_MESSAGES)
        least_note(&class->cycle[direct], cost_of(now - class->last_began, ticket->bytes));
    class->last_began = now;
    ticket->flags |= TICKET_TIMED;
    ticket->note = (uint64_t)now;
    return direct;
}

bool pace_prefers_direct(struct send *send)
{
    const struct transport *transport = send->to->transport;
    if (send->data.type || !transport->expose || send->data.bytes <= DIRECT_LEAST)
        return false;
    if (transport != &shm_transport)
        return !send->paid &&
               (transport != transports.network || send->data.bytes >= NETWORK_DIRECT_LEAST);
    /* An eager send must not depend on a receiver that may be a long time coming. */
    if (send->paid && settings.progress != PROGRESS_AUTO)
        return false;
    if (settings.bulk != BULK_AUTO)
        return settings.bulk == BULK_DIRECT;
    if (job.oversubscribed) /* timings would measure the scheduler */
        return !send->paid;
    struct pace *pace = pace_of(send->to);
    if (send->paid && pace->eager_framed) {
        pace->eager_framed--;
        return false;
    }
    return class_prefers_direct(&pace->classes[class_of(send->data.bytes)], &send->ticket);
}

bool pace_sends_ahead(const struct send *send)
{
    return send->to->transport->send_raw && send->state == SEND_LEAVING && !send->data.type &&
           send->data.bytes > DIRECT_LEAST && send->data.bytes <= AHEAD_MOST &&
           settings.progress == PROGRESS_AUTO && !settings.check &&
           pace_of(send->to)->prompt_matches == PROMPT_MATCHES_NEEDED;
}

void pace_note_match(struct endpoint *peer, bool prompt)
{
    struct pace *pace = pace_of(peer);
    pace->prompt_matches = prompt ? MIN(pace->prompt_matches + 1, PROMPT_MATCHES_NEEDED) : 0;
}

void pace_note_absence(struct endpoint *peer)
{
    pace_of(peer)->eager_framed = SENDS_AFTER_ABSENCE;
}

void pace_report(struct endpoint *sender, const struct ticket *ticket)
{
    if (ticket->bytes <= DIRECT_LEAST)
        return;
    int64_t took = (int64_t)((uint64_t)clock_now() - ticket->note);
    control_send(sender, FRAME_PACE, class_of(ticket->bytes), ticket->flags & TICKET_EXPOSED,
                 cost_of(took, ticket->bytes));
}

static void on_pace(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *report = frame;
    struct size_class *class = &pace_of(from)->classes[report->name % CLASSES];
    least_note(&class->delivery[report->flag != 0], report->amount);
}

void pace_start(void)
{
    frame_register(FRAME_PACE, sizeof(struct control), on_pace);
}
