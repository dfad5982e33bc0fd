/* The ranks of one communicator that share this host's memory: their hierarchy, and their arenas.
 *
 * A communicator starts without arenas, and its collectives go as messages. It gets them in a
 * collective that synchronizes anyway, once it has been used for a while. If any rank has too many
 * or cannot map the memory, all stay with messages and try again later. The results are the same.
 */
#pragma once

#include "coll/node/choice.h"
#include "coll/node/hierarchy.h"
#include "coll/schedule.h"

struct node {
    const struct team *team;
    enum node_shape shape;
    struct hierarchy *hierarchy; /* NULL until it is needed */
    uint16_t *others;            /* all seats but ours, once there are arenas */
    /* By form. Persistent collectives may start in any order, so they have none. */
    struct arena *arenas[FORMS];
    uint64_t
        first_users[FORMS]; /* the communicator's count of collectives when each arena begins */
    uint64_t next_attempt;  /* that of blocking ones when we next try to make arenas */
    struct arena_memory *memory;
    int64_t one_step_bytes[NODE_WORKS]; /* see node_one_step_bytes() */
};

/* Once, when MPI first starts. */
void node_start(void);

/* NULL if the team cannot have arenas. */
struct node *node_new(const struct team *team);
void node_free(struct node *node);

COLD void node_survey(struct node *node);

static inline const struct family *node_family(struct node *node, int root)
{
    if (unlikely(!node->hierarchy))
        node_survey(node);
    return hierarchy_family(node->hierarchy, root);
}

/* Collective over the node's team, by messages with this tag. */
COLD void node_open_arenas(struct node *node, int tag);

/* Gives the schedule the arena of its form, if there is one. Every collective calls it once, after
 * it has taken its tag. `synchronizes` must be the same on all ranks. */
ALWAYS_INLINE void node_enter(struct node *node, struct schedule *schedule, enum form form, int tag,
                              bool synchronizes)
{
    uint64_t count = node->team->comm->collective_counts[form];
    if (unlikely(count > node->next_attempt) && form == FORM_BLOCKING && synchronizes)
        node_open_arenas(node, tag);
    struct arena *arena = node->arenas[form];
    /* After 2^38 collectives the rounds have run out, and have come round to 0. */
    if (unlikely(!arena || count <= node->first_users[form] || !arena->next_round))
        return;
    recorded_operations_begin();
    schedule->arena = arena;
    schedule->round = arena->next_round;
    arena->next_round += ROUNDS_A_COLLECTIVE;
}

/* The node, if the communicator is one circle and its next blocking collective, of blocks of
 * `bytes`, is one step in the arena. Otherwise NULL. */
ALWAYS_INLINE struct node *node_for_one_step(const struct comm *comm, enum node_work work,
                                             int64_t bytes)
{
    struct node *node = comm->collective ? comm->collective->one_circle : NULL;
    return node && bytes <= node->one_step_bytes[work] && node->arenas[FORM_BLOCKING]->next_round
               ? node
               : NULL;
}

/* For such a collective, in place of taking a tag and node_enter(). Returns its round. */
ALWAYS_INLINE uint64_t node_enter_at_once(struct node *node)
{
    struct arena *arena = node->arenas[FORM_BLOCKING];
    node->team->comm->collective_counts[FORM_BLOCKING]++;
    recorded_operations_begin();
    arena->next_round += ROUNDS_A_COLLECTIVE;
    return arena->next_round - ROUNDS_A_COLLECTIVE;
}

/* Whether this part of a collective, with blocks of `bytes`, runs in the schedule's arena. */
ALWAYS_INLINE bool node_takes(const struct schedule *schedule, const struct team *team,
                              enum node_work work, int64_t bytes)
{
    if (!schedule->arena || !team->node)
        return false;
    int64_t least = schedule->recording ? node_choices.nonblocking_least_bytes : !schedule->signals;
    return bytes >= least && bytes <= node_choices.most_bytes[work][team->node->shape];
}
