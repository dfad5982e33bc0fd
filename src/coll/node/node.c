#include "coll/node/node.h"

#include "coll/node/stage.h"
#include "p2p/trouble.h"
#include "transport/host_memory.h"

#include <stdlib.h>

enum { ARENAS = 2 }; /* for blocking and for non-blocking collectives */

/* Seat 0 allocates this, and the others map it. */
struct arena_block {
    _Atomic bool present[ARENA_SEATS_MOST]; /* that seat has mapped it, and may touch it again */
    struct arena_seat seats[];
};

struct arena_memory {
    struct link link; /* in `memories` */
    struct arena_block *block;
    uint64_t place;
    int seat_count;
    bool owned;
    int *processes;    /* by seat, at the owner */
    struct node *node; /* NULL once the communicator is gone */
};

static struct list memories;
static int memory_count;

static size_t block_bytes(int seat_count)
{
    return sizeof(struct arena_block) + (size_t)(ARENAS * seat_count) * sizeof(struct arena_seat);
}

static void memory_close(struct arena_memory *memory)
{
    if (memory->owned)
        host_memory_free(memory->block);
    else
        host_memory_unmap(memory->block, block_bytes(memory->seat_count));
    list_remove(&memories, &memory->link);
    memory_count--;
    free(memory->processes);
    free(memory);
}

static bool others_have_left(const struct arena_memory *memory)
{
    /* Acquire: pairs with the release in memory_leave(). */
    for (int seat = 1; seat < memory->seat_count; seat++)
        if (atomic_load_explicit(&memory->block->present[seat], memory_order_acquire) &&
            !process_has_died(memory->processes[seat]))
            return false;
    return true;
}

/* Freeing a communicator does not synchronize, so the owner keeps a block until the others have
 * left it. Until then it counts against the owner's limit. */
static void memories_collect(void)
{
    LIST_EACH_SAFE (link, &memories) {
        struct arena_memory *memory = CONTAINER_OF(link, struct arena_memory, link);
        if (!memory->node && others_have_left(memory))
            memory_close(memory);
    }
}

/* Seat 0 sets `*place`, which the others are given. NULL if there is no memory. */
static struct arena_memory *memory_open(struct node *node, uint64_t *place)
{
    const struct team *team = node->team;
    /* An eager limit of 0 asks that nothing be buffered. */
    if (memory_count >= node_choices.most_communicators || !settings.eager_limit)
        return NULL;
    size_t bytes = block_bytes(team->size);
    struct arena_block *block =
        team->rank == 0 ? host_memory_allocate(bytes, place) : host_memory_map(*place, bytes);
    if (!block)
        return NULL;
    /* The first touch puts our flags on our own NUMA node. */
    memset(block->seats[team->rank].lines, 0, sizeof block->seats->lines);
    block->present[team->rank] = true; /* the owner looks only after our vote has reached it */
    struct arena_memory *memory = memory_allocate(sizeof *memory);
    *memory = (struct arena_memory){.block = block,
                                    .place = *place,
                                    .seat_count = team->size,
                                    .owned = team->rank == 0,
                                    .node = node};
    if (memory->owned) {
        memory->processes = memory_zeroed((size_t)team->size, sizeof(int));
        for (int seat = 0; seat < team->size; seat++)
            memory->processes[seat] = team_process(team, seat);
    }
    list_append(&memories, &memory->link);
    memory_count++;
    return memory;
}

static bool only_the_dead_are_present(const struct arena_block *block, const struct team *team)
{
    for (int seat = 1; seat < team->size; seat++)
        if (block->present[seat] && !process_has_died(team_process(team, seat)))
            return false;
    return true;
}

/* The last to leave a dead owner's block gives its pages back. Its place is never used again. */
static void memory_leave(struct arena_memory *memory, const struct team *team)
{
    if (memory && memory->owned) {
        memory->node = NULL;
        memories_collect();
    } else if (memory) {
        bool orphaned = process_has_died(team_process(team, 0));
        /* Sequentially consistent: pairs with the acquire in others_have_left(), and of two ranks
         * that leave at once, one sees that both have. */
        memory->block->present[team->rank] = false;
        if (orphaned && only_the_dead_are_present(memory->block, team))
            host_memory_discard(memory->place, block_bytes(memory->seat_count));
        memory_close(memory);
    }
}

/* A death or a revocation has cut the opening short here. Other ranks may have succeeded and be
 * using the block, or may have yet to map it. So an owner gives up the place for good. */
static void memory_abandon(struct arena_memory *memory, const struct team *team)
{
    if (!memory)
        return;
    size_t own =
        offsetof(struct arena_block, seats) + (size_t)team->rank * sizeof(struct arena_seat);
    host_memory_discard(memory->place + own, offsetof(struct arena_seat, ring));
    if (!memory->owned) {
        memory_leave(memory, team);
        return;
    }
    host_memory_disown(memory->block);
    memory->owned = false;
    memory_close(memory);
}

/* Ranks may have started different numbers of non-blocking collectives by now. Those go on as
 * messages, and the arena begins after the most that any rank has started. */
void node_open_arenas(struct node *node, int tag)
{
    struct team team = *node->team;
    const uint64_t *counts = team.comm->collective_counts;
    struct schedule schedule;
    schedule_init(&schedule, team.comm, NULL, 0);
    schedule.op = op_predefined(MPI_MAX);
    schedule.type = datatype_predefined(MPI_UINT64_T);
    team.tag = tag;
    memories_collect();

    uint64_t place = UINT64_MAX;
    struct arena_memory *memory = team.rank == 0 ? memory_open(node, &place) : NULL;
    place = memory ? place : UINT64_MAX;
    plan_bcast(&schedule, &team, 0, data_of_bytes(&place, sizeof place));
    if (team.rank != 0 && place != UINT64_MAX && schedule.error == MPI_SUCCESS)
        memory = memory_open(node, &place);
    uint64_t votes[] = {!memory, counts[FORM_NONBLOCKING]};
    plan_allreduce(&schedule, &team,
                   (struct operands){(char *)votes, (char *)votes, COUNT_OF(votes)});
    if (schedule.error != MPI_SUCCESS && !error_is_fault(schedule.error))
        fatal("%s: the ranks of this host are not all in the same collective; --check tells which "
              "calls differ",
              current_call.name);
    scratch_release(&schedule.scratch);
    if (schedule.error != MPI_SUCCESS) {
        memory_abandon(memory, &team);
        node->next_attempt = UINT64_MAX;
        return;
    }
    if (votes[0]) {
        memory_leave(memory, &team);
        node->next_attempt = 2 * counts[FORM_BLOCKING];
        return;
    }
    node->memory = memory;
    node->next_attempt = UINT64_MAX;
    node->first_users[FORM_NONBLOCKING] = votes[1];
    node->arenas[FORM_BLOCKING] = arena_new(memory->block->seats, node->team, false);
    node->arenas[FORM_NONBLOCKING] = arena_new(memory->block->seats + team.size, node->team, true);
    for (int work = 0; work < NODE_WORKS; work++)
        node->one_step_bytes[work] = node_one_step_bytes(work, node->shape, team.size);
    node_family(node, 0);
    if (team.size == team.comm->size && node->hierarchy->depth == 1)
        team.comm->collective->one_circle = node;
    /* Each rank starts with its neighbour, so that they do not all read one post at once. */
    node->others = memory_zeroed((size_t)team.size, sizeof *node->others);
    for (int i = 0; i < team.size - 1; i++)
        node->others[i] = (uint16_t)((team.rank + 1 + i) % team.size);
}

/* Ranks that share cores move between them, and every level costs them a turn on a core. */
static bool domains_matter(int ranks, bool oversubscribed)
{
    return ranks > FEW_RANKS && !oversubscribed;
}

void node_survey(struct node *node)
{
    const struct team *team = node->team;
    struct domain *domains = NULL;
    if (domains_matter(team->size, job.oversubscribed)) {
        domains = memory_zeroed((size_t)team->size, sizeof *domains);
        for (int seat = 0; seat < team->size; seat++)
            domains[seat] = domain_of(team_process(team, seat));
    }
    node->hierarchy = hierarchy_new(team->size, team->rank, domains,
                                    team->oversubscribed ? CIRCLE_MOST : FEW_RANKS);
    free(domains);
}

struct node *node_new(const struct team *team)
{
    if (!team->shared_memory || team->size < 2 || team->size > ARENA_SEATS_MOST)
        return NULL;
    struct node *node = memory_zeroed(1, sizeof *node);
    node->team = team;
    node->shape = team->oversubscribed ? NODE_OVERSUBSCRIBED
                  : team->size == 2    ? NODE_PAIR
                                       : NODE_MANY;
    /* A failed check stops a schedule midway, which an arena's later stages could not get past. */
    node->next_attempt = settings.check ? UINT64_MAX : node_choices.warm_up;
    return node;
}

void node_free(struct node *node)
{
    if (!node)
        return;
    memory_leave(node->memory, node->team);
    for (int form = 0; form < ARENAS; form++)
        free(node->arenas[form]);
    hierarchy_free(node->hierarchy);
    free(node->others);
    free(node);
}

static void arenas_rouse(void)
{
    LIST_EACH (link, &memories) {
        const struct node *node = CONTAINER_OF(link, struct arena_memory, link)->node;
        if (node && node->arenas[FORM_NONBLOCKING])
            stages_rouse(node->arenas[FORM_NONBLOCKING]);
    }
}

static void on_arena_changed(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)from, (void)frame, (void)bytes;
    arenas_rouse();
}

static void on_trouble(const struct context *context)
{
    if (context->id % CONTEXT_USES == CONTEXT_COLLECTIVE)
        arenas_rouse();
}

void node_start(void)
{
    static struct context_watcher watcher = {.changed = on_trouble};
    context_watch(&watcher);
    frame_register(FRAME_ARENA_CHANGED, 1, on_arena_changed);
    if (host_memory_wanted() && domains_matter(job.local_size, job.oversubscribed))
        domain_publish();
}
