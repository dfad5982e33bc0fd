/* Memory that the other ranks of this host can map: blocks of the host's one memfd. A place is an
 * offset in that file, and means the same to all ranks of this job on this host.
 *
 * A process may have only some 65,000 mappings, so small blocks share theirs. */
#pragma once

#include "base/base.h"

/* False if the user has sent the traffic within a host through a network. */
bool host_memory_wanted(void);

/* Zeroed and page-aligned, or NULL with errno set. A page takes memory only once it is touched.
 * `place` names the block to the other ranks. */
void *host_memory_allocate(size_t bytes, uint64_t *place);

/* Returns false if `base` did not come from host_memory_allocate(). The place will be used again,
 * so the other ranks must be done with the block, though they need not have unmapped it. */
bool host_memory_free(void *base);

/* These stand for host_memory_free() if it is not known who will be the last to use a block. Its
 * owner disowns it, and unmaps it as the other ranks do. The last of them discards its pages. Once
 * the owner has heard of that it reclaims the place, which is false if it had not disowned it. */
void host_memory_disown(void *base);
void host_memory_discard(uint64_t place, size_t bytes);
bool host_memory_reclaim(uint64_t place);

/* The kernel's own word on whether a rank of this host still runs, for a caller that can neither
 * poll nor unlock. It works for ranks that have enrolled, whatever their pid namespaces. */
void host_memory_enrol(void);
bool host_memory_user_lives(int rank);

/* Maps another rank's memory, from any place. NULL with errno set on failure. */
void *host_memory_map(uint64_t place, size_t bytes);
void host_memory_unmap(void *address, size_t bytes);
