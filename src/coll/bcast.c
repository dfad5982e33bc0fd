/* Broadcast down a tree, in segments where ranks pass the data on. */
#include "coll/node/levels.h"
#include "coll/tree.h"

static void send_to_children(struct schedule *schedule, const struct team *team,
                             const struct team_tree *tree, struct data data)
{
    for (int i = 0; i < tree->size; i++)
        if (i != tree->own)
            schedule_send(schedule, team, tree->family[i], data);
}

/* Ranks may lay the data out differently, so segments are cut from its packed form. */
static void bcast_in_segments(struct schedule *schedule, const struct team *team,
                              const struct team_tree *tree, struct data data)
{
    struct data packed = data;
    if (data.type)
        packed = data_of_bytes(schedule_scratch(schedule, data.bytes), data.bytes);
    if (tree->parent < 0)
        schedule_copy(schedule, packed, data);
    struct data previous = data_of_bytes(NULL, 0);
    for (int64_t done = 0; done < data.bytes || previous.bytes; done += previous.bytes) {
        struct data next =
            data_of_bytes(packed.base + done, MIN(TREE_SEGMENT_BYTES, data.bytes - done));
        if (tree->parent >= 0)
            schedule_receive(schedule, team, tree->parent, next);
        send_to_children(schedule, team, tree, previous);
        schedule_wait(schedule);
        previous = next;
    }
    if (tree->parent >= 0)
        schedule_copy(schedule, data, packed);
}

static void bcast_down_tree(struct schedule *schedule, const struct team *team, int root,
                            struct data data)
{
    struct team_tree tree;
    tree_build(&tree, team, root, tree_width(team, data.bytes));
    if (tree.deep && data.bytes > TREE_SEGMENT_BYTES) {
        bcast_in_segments(schedule, team, &tree, data);
        return;
    }
    if (tree.parent >= 0) {
        schedule_receive(schedule, team, tree.parent, data);
        schedule_wait(schedule);
    }
    if (tree.size > 1) {
        send_to_children(schedule, team, &tree, data);
        schedule_wait(schedule);
    }
}

static void bcast_by_host(struct schedule *schedule, const struct team *team, int root,
                          struct data data)
{
    struct levels levels = team_levels(team, root);
    if (levels.leading)
        bcast_down_tree(schedule, &levels.leaders, levels.root, data);
    if (!node_bcast(schedule, &levels.host, levels.leader, data))
        bcast_down_tree(schedule, &levels.host, levels.leader, data);
}

void plan_bcast(struct schedule *schedule, const struct team *team, int root, struct data data)
{
    if (unlikely(team->hosts))
        bcast_by_host(schedule, team, root, data);
    else if (!node_bcast(schedule, team, root, data))
        bcast_down_tree(schedule, team, root, data);
}
