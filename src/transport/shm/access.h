/* Direct access to the memory of another rank of this host: memcpy() where that memory can be
 * mapped (host_memory.h), otherwise process_vm_readv() and process_vm_writev(). */
#pragma once

#include "endpoint/transport.h"
#include "transport/shm/segment.h"

void access_start(void);

/* Whether the kernel lets us at this peer's memory. */
bool access_allowed(struct endpoint *peer);

/* The operations of struct transport. A key is a place in the host's memfd, or 0. */
bool access_expose(struct endpoint *peer, void *base, size_t bytes, struct remote_memory *memory,
                   void **token);
void access_withdraw(void *token);
enum transport_result access_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion);
enum transport_result access_write(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion);

/* Shares belong to the receiver, and are named by index. Taking gives -1 if none is free. */
int share_take(void);
void share_give_back(int index);
struct share *share_of(const struct endpoint *owner, int index); /* ours if `owner` is NULL */
