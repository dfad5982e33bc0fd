/* Splitting by color, and by hardware. */
#include "base/error.h"
#include "coll/coll.h"
#include "comm/hardware.h"
#include "derive/derive.h"

#include <stdlib.h>

int split_window = 4096;

/* What one rank passed. The id is offered in case no lower rank has the same color. */
struct choice {
    int64_t color, id, key;
};

/* The ranks of one group that chose our color, in rank order. */
struct split_part {
    const struct group *whole;
    struct rank_map members, keys;
    uint64_t id;
};

/* How many ranks of a group are in the window that begins at `first`. */
static int window_size(const struct group *group, int first)
{
    return MAX(MIN(group->size - first, split_window), 0);
}

static struct data window_data(struct choice *choices, int count)
{
    return data_of_bytes(choices, count * (int64_t)sizeof *choices);
}

static int window_share(struct comm *comm, const struct choice *mine, int first,
                        struct choice *choices)
{
    int count = window_size(comm->group, first);
    if (count == comm->size)
        return coll_allgather_bytes(mine, choices, sizeof *mine, comm);
    memset(choices, 0, (size_t)count * sizeof *choices);
    if (comm->rank >= first && comm->rank < first + count)
        choices[comm->rank - first] = *mine;
    return coll_allreduce_int64(&choices->color, count * (int)(sizeof *mine / sizeof(int64_t)),
                                MPI_BOR, comm);
}

static void part_extend(struct split_part *part, const struct choice *choices, int first,
                        int64_t color)
{
    for (int i = 0; color >= 0 && i < window_size(part->whole, first); i++) {
        if (choices[i].color != color)
            continue;
        if (part->members.size == 0)
            part->id = (uint64_t)choices[i].id;
        rank_map_append(&part->members, group_process(part->whole, first + i));
        rank_map_append(&part->keys, (int)choices[i].key);
    }
}

static int order_by_key(const void *one, const void *other, void *keys)
{
    int a = *(const int *)one, b = *(const int *)other;
    int a_key = rank_map_at(keys, a), b_key = rank_map_at(keys, b);
    return a_key != b_key ? (a_key > b_key) - (a_key < b_key) : a - b;
}

/* For keys that do not rise. Those that fall steadily need no array to be sorted in. */
static void part_sort(struct split_part *part)
{
    int size = part->members.size;
    int *order = NULL;
    if (part->keys.scattered) {
        order = memory_zeroed((size_t)size, sizeof *order);
        for (int i = 0; i < size; i++)
            order[i] = i;
        qsort_r(order, (size_t)size, sizeof *order, order_by_key, &part->keys);
    }
    struct rank_map sorted = {0};
    for (int i = 0; i < size; i++)
        rank_map_append(&sorted, rank_map_at(&part->members, order ? order[i] : size - 1 - i));
    free(order);
    rank_map_clear(&part->members);
    part->members = sorted;
}

static struct group *part_finish(struct split_part *part)
{
    if (part->keys.unordered)
        part_sort(part);
    rank_map_clear(&part->keys);
    return group_of_members(part->members, part->whole->session);
}

/* The choices go round a window at a time, and each rank keeps only those of its own color, as
 * ranges. So a regular split needs the same memory at any size. */
static int parts_gather(struct comm *parent, const struct choice *mine, struct choice *choices,
                        struct split_part *ours, struct split_part *theirs)
{
    int longest = MAX(parent->size, parent->remote->size);
    struct choice *others = choices + MIN(longest, split_window);
    for (int first = 0; first < longest; first += split_window) {
        TRY(window_share(parent->inter ? parent->local : parent, mine, first, choices));
        part_extend(ours, choices, first, mine->color);
        if (!parent->inter)
            continue;
        TRY(derive_exchange(parent, window_data(choices, window_size(parent->group, first)),
                            window_data(others, window_size(parent->remote, first))));
        part_extend(theirs, others, first, mine->color);
    }
    return MPI_SUCCESS;
}

int derive_split(struct comm *parent, int64_t color, int key, struct comm **comm)
{
    struct choice mine = {color, (int64_t)comm_id_new(), key};
    struct split_part ours = {.whole = parent->group}, theirs = {.whole = parent->remote};
    size_t room = (size_t)MIN(MAX(parent->size, parent->remote->size), split_window);
    struct choice *choices = memory_allocate((parent->inter ? 2 : 1) * room * sizeof mine);
    int error = coll_give_up(parent, parts_gather(parent, &mine, choices, &ours, &theirs));
    free(choices);
    struct group *group = part_finish(&ours);
    struct group *remote = parent->inter ? part_finish(&theirs) : NULL;
    *comm = NULL;
    if (error == MPI_SUCCESS && group->size > 0 && (!remote || remote->size > 0)) {
        *comm = comm_new(group, remote);
        comm_open(*comm, remote ? MIN(ours.id, theirs.id) : ours.id);
    }
    group_release(group);
    if (remote)
        group_release(remote);
    return error;
}

int derive_next_hardware_level(struct comm *parent, int key, const char **level_name,
                               struct comm **comm)
{
    struct comm *willing;
    *comm = NULL;
    TRY(derive_split(parent, parent->inter ? -1 : 0, 0, &willing));
    if (!willing)
        return MPI_SUCCESS;
    struct hardware_level levels[HARDWARE_LEVELS];
    hardware_locate(levels);
    /* The largest instance at each level and, negated, the smallest. */
    int64_t extremes[HARDWARE_LEVELS][2];
    for (int i = 0; i < HARDWARE_LEVELS; i++) {
        extremes[i][0] = levels[i].instance;
        extremes[i][1] = -levels[i].instance;
    }
    int error = coll_allreduce_int64(&extremes[0][0], 2 * HARDWARE_LEVELS, MPI_MAX, willing);
    int level = 0;
    while (level < HARDWARE_LEVELS && extremes[level][0] == -extremes[level][1])
        level++;
    if (error == MPI_SUCCESS && level < HARDWARE_LEVELS) {
        error = derive_split(willing, levels[level].instance, key, comm);
        *level_name = levels[level].name;
    }
    comm_release(willing);
    return error;
}
