/* Reductions among the ranks of one host, level by level. Each circle combines its members'
 * operands in their order, whether it does so in the arena or by messages, so the bits are the
 * same. */
#pragma once

#include "coll/fold.h"
#include "coll/node/node.h"

/* `root` may be ROOT_EVERYONE. Returns false, having done nothing, unless the team's hierarchy
 * applies: in an arena, or to more ranks than make one circle of messages anyway. */
bool node_reduce(struct schedule *schedule, const struct team *team, int root,
                 struct operands operands);

/* Likewise, and only in an arena. */
bool node_bcast(struct schedule *schedule, const struct team *team, int root, struct data data);
