/* Making communicators from others. Each function is collective, and gives a communicator with no
 * handle, attributes or topology: publish it, or end it with comm_release(). After a death or a
 * revocation it may give an error and NULL instead, perhaps in some ranks alone.
 *
 * A communicator's id is made by one leader from its job, its rank and a counter of its own, and
 * then shared. So no id is ever used twice, and threads that make communicators at once need not
 * agree on anything. */
#pragma once

#include "comm/comm.h"

/* The same groups with contexts of their own, as a window or a file needs. */
int derive_private(struct comm *parent, struct comm **comm);

/* Likewise, but it may be used only once `*request` is done. */
struct comm *derive_private_begin(struct comm *parent, struct request **request);

/* The survivors, on whom all agree. It cannot fail, and works on a revoked parent too. */
struct comm *derive_shrink(struct comm *parent);
struct comm *derive_shrink_begin(struct comm *parent, struct request **request);

/* How many ranks' choices a split holds at once. Tests lower it. */
extern int split_window;

/* As MPI_Comm_split; NULL if `color` is negative. */
int derive_split(struct comm *parent, int64_t color, int key, struct comm **comm);

/* The first `size` ranks of an intracommunicator; NULL on the others. */
int derive_prefix(struct comm *parent, int size, struct comm **comm);

/* Collective over `group` alone, which is part of `parent`. `tag` tells concurrent calls apart. */
int derive_from_group(struct comm *parent, struct group *group, int tag, struct comm **comm);

/* Waits until the request is done, or for a grace period after a member of the group has died. */
void derive_await(struct request *request, struct group *group);

/* A tag for the calls that are given a string instead, and have comm_job as their parent. */
int derive_tag_of(const char *string);

/* Routes to and from a process, for making a communicator. `parent` holds that process, unless it
 * is comm_job and the process is of another job. */
struct route setup_route_to(struct comm *parent, int process, int tag);
struct route setup_route_from(struct comm *parent, int process, int tag);

/* How the leader of one group reaches the leader of another. */
struct bridge {
    struct comm *comm;
    int remote_leader; /* a process */
    int tag;
};

/* `bridge` is used only at the leader, and is NULL if the leader found it faulty. That, or groups
 * that overlap, give an error on every rank of `local`. */
int derive_intercomm(struct comm *local, int leader, const struct bridge *bridge,
                     struct comm **inter);

int derive_merge(struct comm *inter, bool high, struct comm **comm);

/* Collective over an intercommunicator: every rank gets what the other group's rank 0 gave. */
int derive_exchange(struct comm *inter, struct data mine, struct data theirs);

/* The partition of `parent` at the first hardware level that divides it, or NULL. Ranks that want
 * no part call derive_split() with no color instead. */
int derive_next_hardware_level(struct comm *parent, int key, const char **level_name,
                               struct comm **comm);

/* An edge of a distributed graph. */
struct edge {
    int source, destination, weight;
};

/* Delivers each edge to both of its ends, over a communicator that was just made, and gives it
 * that topology. */
int derive_distributed_graph(struct comm *comm, const struct edge *edges, int64_t count,
                             bool weighted);
