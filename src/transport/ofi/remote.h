/* Bulk data over libfabric: the receiver reads it out of the sender's memory. */
#pragma once

#include "endpoint/transport.h"

bool remote_expose(struct endpoint *peer, void *base, size_t bytes, struct remote_memory *memory,
                   void **token);
void remote_withdraw(void *token);
enum transport_result remote_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion);

/* Starts the reads that the provider had no room for; returns whether some are still left. */
bool remote_retry(void);
