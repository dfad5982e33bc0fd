/* Gather and scatter, which are each other's mirror image. Small blocks of one size travel in
 * bundles, along a tree within each host and a tree of the hosts. Other blocks go straight between
 * the root and each rank, a window of ranks at a time. */
#include "coll/algorithms.h"
#include "coll/tree.h"

struct rooted {
    struct schedule *schedule;
    bool gathering;
    int root;
    const struct blocks *all; /* at the root */
    struct data own;
};

static void move_with_child(const struct rooted *rooted, const struct team *team, int rank,
                            struct data data)
{
    (rooted->gathering ? schedule_receive : schedule_send)(rooted->schedule, team, rank, data);
}

static void move_with_parent(const struct rooted *rooted, const struct team *team, int rank,
                             struct data data)
{
    (rooted->gathering ? schedule_send : schedule_receive)(rooted->schedule, team, rank, data);
    schedule_wait(rooted->schedule);
}

static void move_locally(const struct rooted *rooted, struct data near_root, struct data near_leaf)
{
    if (rooted->gathering)
        schedule_copy(rooted->schedule, near_root, near_leaf);
    else
        schedule_copy(rooted->schedule, near_leaf, near_root);
}

/* In a gather, ranks beyond the first window send only when the root asks them to. */
static bool needs_invitation(const struct rooted *rooted, int rank, struct data block)
{
    return rooted->gathering && rank >= EXCHANGE_WINDOW && block.bytes;
}

static void direct_at_root(const struct rooted *rooted, const struct team *team)
{
    static const char invitation;
    for (int rank = 0; rank < team->size; rank++) {
        if (rank && rank % EXCHANGE_WINDOW == 0)
            schedule_wait(rooted->schedule);
        if (rank == rooted->root)
            continue;
        struct data block = blocks_at(rooted->all, rank);
        move_with_child(rooted, team, rank, block);
        if (needs_invitation(rooted, rank, block))
            schedule_send(rooted->schedule, team, rank, data_of_bytes(&invitation, 1));
    }
    if (rooted->root >= 0)
        move_locally(rooted, blocks_at(rooted->all, rooted->root), rooted->own);
    schedule_wait(rooted->schedule);
}

static void direct_at_leaf(const struct rooted *rooted, const struct team *team)
{
    if (needs_invitation(rooted, team->rank, rooted->own)) {
        schedule_receive(rooted->schedule, team, rooted->root,
                         data_of_bytes(schedule_scratch(rooted->schedule, 1), 1));
        schedule_wait(rooted->schedule);
    }
    move_with_parent(rooted, team, rooted->root, rooted->own);
}

/* The blocks that pass through this rank, packed in the order of their places from `low` on. */
struct bundle {
    char *base;
    int64_t each;
    int low;
};

static struct data bundle_part(const struct bundle *bundle, int from, int to)
{
    return data_of_bytes(bundle->base + (from - bundle->low) * bundle->each,
                         (to - from) * bundle->each);
}

/* A tree whose member i holds the places from first[i] up to first[i + 1]. */
struct relay_tree {
    const struct team *team;
    struct rank_map first;
    struct team_tree tree;
};

/* The first place of one of the family, or with the family's size the end of the last. */
static int relay_place(const struct relay_tree *relay, int index)
{
    return rank_map_at(&relay->first, relay->tree.starts[index]);
}

static void relay_move(const struct rooted *rooted, const struct relay_tree *relay,
                       const struct bundle *bundle)
{
    const struct team_tree *tree = &relay->tree;
    struct data whole = bundle_part(bundle, relay_place(relay, 0), relay_place(relay, tree->size));
    if (tree->parent >= 0 && !rooted->gathering)
        move_with_parent(rooted, relay->team, tree->parent, whole);
    for (int i = 0; i < tree->size; i++)
        if (i != tree->own)
            move_with_child(rooted, relay->team, tree->family[i],
                            bundle_part(bundle, relay_place(relay, i), relay_place(relay, i + 1)));
    schedule_wait(rooted->schedule);
    if (tree->parent >= 0 && rooted->gathering)
        move_with_parent(rooted, relay->team, tree->parent, whole);
}

static void relay_open(struct relay_tree *relay, const struct team *team, int root,
                       struct rank_map first)
{
    relay->team = team;
    relay->first = first;
    tree_build(&relay->tree, team, root, EXCHANGE_WINDOW);
}

static void root_sort_bundle(const struct rooted *rooted, const struct team *team,
                             const struct bundle *bundle)
{
    for (int place = 0; place < team->size; place++) {
        int rank = team_rank_at(team, place);
        if (rank != rooted->root || rooted->gathering)
            move_locally(rooted, blocks_at(rooted->all, rank),
                         bundle_part(bundle, place, place + 1));
    }
}

static void plan_bundled(const struct rooted *rooted, const struct team *team, int64_t each)
{
    struct levels levels = team_levels(team, rooted->root);
    int start = team->hosts ? placement_first(team->hosts, team->hosts->here) : 0;
    struct relay_tree relays[2]; /* from the leaves towards the root */
    int count = 0;
    relay_open(&relays[count++], &levels.host, levels.leader,
               rank_map_of_range(start, levels.host.size + 1));
    if (team->hosts && levels.leading)
        relay_open(&relays[count++], &levels.leaders, levels.root, team->hosts->first);

    const struct relay_tree *top = &relays[count - 1];
    struct bundle bundle = {NULL, each, relay_place(top, 0)};
    bundle.base =
        schedule_scratch(rooted->schedule, (relay_place(top, top->tree.size) - bundle.low) * each);
    int place = start + levels.host.rank;
    bool at_root = team->rank == rooted->root;
    if (rooted->gathering)
        move_locally(rooted, bundle_part(&bundle, place, place + 1), rooted->own);
    else if (at_root)
        root_sort_bundle(rooted, team, &bundle);
    for (int i = 0; i < count; i++)
        relay_move(rooted, &relays[rooted->gathering ? i : count - 1 - i], &bundle);
    if (!rooted->gathering)
        move_locally(rooted,
                     at_root ? blocks_at(rooted->all, rooted->root)
                             : bundle_part(&bundle, place, place + 1),
                     rooted->own);
    else if (at_root)
        root_sort_bundle(rooted, team, &bundle);
}

/* Only the root knows the sizes of blocks that are not `regular`, so those cannot be bundled. */
static void plan_rooted(const struct rooted *rooted, const struct team *team, bool regular)
{
    bool inter = team->comm->inter;
    if (rooted->root == ROOT_BESIDE)
        return;
    bool at_root = rooted->root == (inter ? ROOT_HERE : team->rank);
    int64_t each = at_root ? blocks_at(rooted->all, 0).bytes : rooted->own.bytes;
    if (regular && !inter && (team->hosts || team->size > EXCHANGE_WINDOW) &&
        each <= BUNDLE_ROOTED_BYTES && each * team->size <= BUNDLE_ROOTED_TOTAL_BYTES)
        plan_bundled(rooted, team, each);
    else if (at_root)
        direct_at_root(rooted, team);
    else
        direct_at_leaf(rooted, team);
}

void plan_gather(struct schedule *schedule, const struct team *team, const struct collective *call)
{
    struct rooted rooted = {schedule, true, call->root, &call->receive, blocks_at(&call->send, 0)};
    plan_rooted(&rooted, team, call->kind == COLLECTIVE_GATHER);
}

void plan_scatter(struct schedule *schedule, const struct team *team, const struct collective *call)
{
    struct rooted rooted = {schedule, false, call->root, &call->send, blocks_at(&call->receive, 0)};
    plan_rooted(&rooted, team, call->kind == COLLECTIVE_SCATTER);
}
