/* Direct copy, which others call CMA: reading and writing the memory of another process of this
 * host with process_vm_readv() and process_vm_writev(). The kernel may refuse any one call, for the
 * process or just for that memory, and then the answer is TRANSPORT_DENIED. */
#pragma once

#include "endpoint/transport.h"

void access_start(void);

/* The operations of struct transport. Any address of the peer's will do, exposed or not. */
bool access_expose(struct endpoint *peer, void *base, size_t bytes, struct remote_memory *memory,
                   void **token);
enum transport_result access_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion);
enum transport_result access_write(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion);
