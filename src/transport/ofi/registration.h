/* Memory that is registered with the provider.
 *
 * A library cannot see its program call free(), so it cannot keep a registration of any buffer
 * without leaving freed memory open to peers. Where registering is costly, the only memory that is
 * registered is therefore our own packets and windows, whose end we do see, and each of those just
 * once. Elsewhere a registration is an entry in a table, and lasts for one transfer. */
#pragma once

#include "endpoint/transport.h"
#include "transport/ofi/fabric.h"

struct fabric_registration {
    struct fid_mr *handle;
    char *base;
    size_t bytes;
    int users;
    bool is_window; /* and can be found by address */
};

/* It has one user. NULL if the provider refuses. */
struct fabric_registration *registration_make(void *base, size_t bytes, uint64_t access);

/* Adds a user to the window that holds all of this range, or returns NULL. */
struct fabric_registration *registration_find(const void *base, size_t bytes);

/* The last user closes it. */
void registration_release(void *registration);

/* The transport's expose() and expose_window(). A token is a registration. */
bool registration_expose(struct endpoint *peer, void *base, size_t bytes,
                         struct remote_memory *memory, void **token);
bool registration_expose_window(void *base, size_t bytes, struct remote_memory *memory,
                                void **token);
