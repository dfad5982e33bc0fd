#include "p2p/bulk/policy.h"

enum {
    BURST_SENDS_MOST = 64,
    BURSTS_A_PATH = 3, /* the best of the later ones counts: the first finds the caches cold */
    FIRST_TRIAL_AT = 2,
    PERIOD_LEAST = 32,
    PERIOD_MOST = 4096,
    TRIAL_SHARE = 100, /* trials may cost about one part in this many of the time */
    ODD_BURSTS = 3,    /* in a row, which mean that the program or the machine has changed */
    PAUSE_CYCLES = 64, /* after so long a pause, the program may be in another phase */
    CYCLE_BUSY_MOST = 8
};

/* A burst this long finds the caches cold every time, and leaves nothing in them. So one is enough
 * to time a path, by how long it is busy. */
#define LONG_BURST_BYTES (16 * MIB)

static bool is_allowed(const struct copy_policy *policy, int path)
{
    return policy->allowed >> path & 1;
}

/* Where the program does little else, its cycle is the better guide. That includes what a path
 * costs later, such as reading data that the other core has written. */
static const int64_t *costs_of(const struct copy_policy *policy)
{
    for (int path = 0; path < COPY_PATHS && policy->bytes < LONG_BURST_BYTES; path++)
        if (is_allowed(policy, path) && policy->cycle[path] <= CYCLE_BUSY_MOST * policy->busy[path])
            return policy->cycle;
    return policy->busy;
}

static void trial_conclude(struct copy_policy *policy)
{
    const int64_t *costs = costs_of(policy);
    int64_t regret = 0;
    bool first = !policy->trial_period;
    for (int path = 0; path < COPY_PATHS; path++)
        if (is_allowed(policy, path) && costs[path] < costs[policy->chosen])
            policy->chosen = (enum copy_path)path;
    for (int path = 0; path < COPY_PATHS; path++)
        if (is_allowed(policy, path))
            regret += BURSTS_A_PATH * (costs[path] - costs[policy->chosen]);
    /* A power of two keeps the trials of two ranks that exchange messages in step. The first trial
     * is soon repeated, since it paid for page faults. */
    policy->trial_period = PERIOD_LEAST;
    while (!first && policy->trial_period < PERIOD_MOST &&
           (int64_t)policy->trial_period * costs[policy->chosen] < TRIAL_SHARE * regret)
        policy->trial_period *= 2;
    policy->trial_step = policy->trial_bursts = policy->odd_bursts = 0;
    policy->invited = false;
    policy->settled_at = policy->bursts;
}

/* Always in the same order, so that two ranks that exchange messages try each path together. */
static void trial_advance(struct copy_policy *policy)
{
    int step = policy->trial_step;
    while (step < COPY_PATHS * BURSTS_A_PATH && !is_allowed(policy, step / BURSTS_A_PATH))
        step += BURSTS_A_PATH;
    policy->trial_step = step + 1;
    if (step == COPY_PATHS * BURSTS_A_PATH)
        trial_conclude(policy);
    policy->current = policy->trial_step ? (enum copy_path)(step / BURSTS_A_PATH) : policy->chosen;
}

static void trial_note(struct copy_policy *policy, int64_t cycle, int64_t busy)
{
    int repeat = (policy->trial_step - 1) % BURSTS_A_PATH;
    enum copy_path path = policy->current;
    policy->trial_bursts++;
    policy->cycle[path] = repeat <= 1 ? cycle : MIN(policy->cycle[path], cycle);
    policy->busy[path] = repeat <= 1 ? busy : MIN(policy->busy[path], busy);
    if (policy->bytes >= LONG_BURST_BYTES)
        policy->trial_step += BURSTS_A_PATH - 1 - repeat;
}

/* A program whose pace never settles would be on trial all the time, so each change that comes
 * soon after the last doubles the calm that the next one has to follow. */
static bool change_noticed(struct copy_policy *policy, int64_t cycle, int64_t busy)
{
    const int64_t *costs = costs_of(policy);
    int64_t cost = costs == policy->cycle ? cycle : busy, usual = costs[policy->chosen];
    bool odd = 3 * cost > 4 * usual || 4 * cost < 3 * usual;
    policy->odd_bursts = odd ? MIN(policy->odd_bursts + 1, ODD_BURSTS) : 0;
    if (cycle > PAUSE_CYCLES * policy->cycle[policy->chosen])
        policy->calm_needed = 0;
    uint64_t calm = policy->bursts - policy->settled_at;
    if (policy->odd_bursts < ODD_BURSTS || calm < policy->calm_needed)
        return false;
    bool soon = calm < 2 * policy->calm_needed + PERIOD_LEAST;
    policy->calm_needed = soon ? MIN(2 * policy->calm_needed + 8, PERIOD_MOST) : 0;
    return true;
}

static int64_t cost_of(int64_t took, int64_t bytes)
{
    const int64_t longest = (int64_t)1 << 40; /* about 18 minutes; the products cannot overflow */
    return MAX(MIN(took, longest) * 1000 / bytes, 1);
}

static void burst_conclude(struct copy_policy *policy, int64_t now)
{
    int64_t cycle = cost_of(now - policy->began, policy->bytes);
    int64_t busy =
        policy->in_flight ? cycle : cost_of(policy->ended - policy->began, policy->bytes);
    policy->bursts++;
    if (policy->trial_step)
        trial_note(policy, cycle, busy);
    else if (policy->trial_period ? policy->bursts % policy->trial_period != 0 &&
                                        !policy->invited && !change_noticed(policy, cycle, busy)
                                  : policy->bursts != FIRST_TRIAL_AT)
        return;
    trial_advance(policy);
}

enum copy_path copy_policy_begin(struct copy_policy *policy, unsigned allowed, enum copy_path first,
                                 int64_t bytes, uint64_t waits, int64_t now)
{
    if (policy->allowed != allowed) {
        *policy = (struct copy_policy){
            .chosen = first, .current = first, .allowed = allowed, .in_flight = policy->in_flight};
    } else if (policy->sends == BURST_SENDS_MOST ||
               (!policy->in_flight && waits != policy->waits)) {
        burst_conclude(policy, now);
        policy->sends = 0;
    }
    if (!policy->sends++) {
        policy->began = now;
        policy->bytes = 0;
    }
    policy->waits = waits;
    policy->bytes += bytes;
    policy->in_flight++;
    return policy->current;
}

void copy_policy_end(struct copy_policy *policy, int64_t now)
{
    policy->in_flight--;
    policy->ended = now;
}
