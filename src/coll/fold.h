/* What all reductions are made of: room for operands, and the fold, which takes in one operand from
 * each of several ranks and combines them with our own in rank order. */
#pragma once

#include "coll/algorithms.h"

static inline struct data operand_data(const struct schedule *schedule, const char *base,
                                       int64_t count)
{
    return data_of(base, count, schedule->type);
}

static inline char *operand_at(const struct schedule *schedule, const char *base, int64_t index)
{
    return address_add(base, index * schedule->type->extent);
}

static inline int64_t operand_bytes(const struct schedule *schedule, int64_t count)
{
    return count * schedule->type->size;
}

/* Ranks may give a user-defined operation datatypes of different sizes, so they could not agree on
 * where to cut its operands. */
static inline bool operands_divisible(const struct schedule *schedule)
{
    return schedule->op && !schedule->op->user_defined;
}

/* Whether the reduction goes through host leaders. */
static inline bool operands_go_by_host(const struct schedule *schedule, const struct team *team)
{
    return unlikely(team->hosts) &&
           (placement_consecutive(team->hosts) || !schedule->op || schedule->op->commutative);
}

/* `count` elements of the operands, from `start`, or as many as there are. */
static inline struct operands operands_part(const struct schedule *schedule,
                                            struct operands operands, int64_t start, int64_t count)
{
    return (struct operands){operand_at(schedule, operands.input, start),
                             operand_at(schedule, operands.output, start),
                             MAX(MIN(count, operands.count - start), 0)};
}

/* How many elements to take from each of `ranks` ranks in one round, out of `count`. */
int64_t operands_per_round(const struct schedule *schedule, const struct team *team, int ranks,
                           int64_t count);

/* Room for `copies` operands of `count` elements, `*stride` bytes apart. */
char *operands_allocate(struct schedule *schedule, int copies, int64_t count, int64_t *stride);
char *operand_allocate(struct schedule *schedule, int64_t count);

struct fold {
    const struct team *team;
    const int *ranks; /* rising, ours among them; NULL for the whole team */
    int size, own;
    int direct; /* which operand lands straight in the output, or -1 */
    char *room;
    int64_t stride;
    struct operands operands;
};

/* Prepares for any number of rounds of up to `count` elements. */
static inline void fold_open(struct schedule *schedule, struct fold *fold, const struct team *team,
                             const int *ranks, int size, int own, int64_t count)
{
    fold->team = team;
    fold->ranks = ranks;
    fold->size = size;
    fold->own = own;
    fold->room = operands_allocate(schedule, size - 1, count, &fold->stride);
}

/* The output may be written from now on, unless it is the input. */
void fold_receive(struct schedule *schedule, struct fold *fold, struct operands operands);

/* After the round. */
void fold_combine(struct schedule *schedule, const struct fold *fold);

enum { ROOT_EVERYONE = -1 };

/* Each rank reduces one share of the vector and gives it to `root`. */
void plan_reduce_by_shares(struct schedule *schedule, const struct team *team, int root,
                           struct operands operands);
