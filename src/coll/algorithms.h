/* The algorithms. Each states its steps to a schedule and leaves no round open. Every reduction
 * combines in rank order, in a pattern that depends only on the sizes and on where the ranks are;
 * only a commutative one may group the ranks by host first. */
#pragma once

#include "coll/collective.h"
#include "coll/schedule.h"

/* The operands of a reduction, laid out as the schedule's datatype says. `output` may be `input`;
 * a rank that gets no result does not look at it. */
struct operands {
    const char *input;
    char *output;
    int64_t count;
};

/* Over a team of an intracommunicator. */
void plan_bcast(struct schedule *schedule, const struct team *team, int root, struct data data);
void plan_reduce(struct schedule *schedule, const struct team *team, int root,
                 struct operands operands);
void plan_allreduce(struct schedule *schedule, const struct team *team, struct operands operands);
void plan_scan(struct schedule *schedule, const struct team *team, struct operands operands,
               bool inclusive);
void plan_reduce_scatter(struct schedule *schedule, const struct team *team,
                         const struct collective *call);

/* Rank 0 holds the whole result of a reduce-scatter at `whole`, and hands out the blocks. */
void plan_scatter_result(struct schedule *schedule, const struct team *team,
                         const struct collective *call, const char *whole);
int64_t reduce_scatter_count(const struct collective *call);

/* Over either kind of communicator. */
void plan_gather(struct schedule *schedule, const struct team *team, const struct collective *call);
void plan_scatter(struct schedule *schedule, const struct team *team,
                  const struct collective *call);
void plan_allgather(struct schedule *schedule, const struct team *team,
                    const struct collective *call);
void plan_alltoall(struct schedule *schedule, const struct team *team,
                   const struct collective *call);

/* Every rank sends each block straight to its peer. */
void plan_exchange(struct schedule *schedule, const struct team *team, const struct blocks *send,
                   const struct blocks *receive);

void plan_neighbourhood(struct schedule *schedule, const struct team *team,
                        const struct collective *call);

/* Broadcasts, barriers and reductions over an intercommunicator. */
void plan_between_groups(struct schedule *schedule, const struct team *remote,
                         const struct collective *call);

typedef void planner(struct schedule *schedule, const struct team *team,
                     const struct collective *call);

/* Has `plan` do a reduction with a predefined operation on a derived datatype that is not empty. */
void plan_in_elements(struct schedule *schedule, const struct team *team,
                      const struct collective *call, planner *plan);

/* Compares the call across the ranks, which synchronizes them. If they disagree, the schedule
 * fails and stops on every one of them. */
void plan_mismatch_check(struct schedule *schedule, const struct team *team,
                         const struct collective *call, enum form form);
