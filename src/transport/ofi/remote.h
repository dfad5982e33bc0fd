/* Reading and writing a peer's memory by the fabric's RMA.
 *
 * Invariant: a copy goes in pieces, each of which holds a packet. If the provider can use only
 * registered memory and the local buffer is not, the bytes pass through those packets. */
#pragma once

#include "endpoint/transport.h"

enum transport_result remote_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion);
enum transport_result remote_write(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion);

/* Starts the pieces that had to wait, and completes the copies that have ended. Returns whether it
 * did any of that. */
bool remote_advance(void);

/* Before a sleep: whether remote_advance() has more to do. */
bool remote_must_advance(void);

/* Fails the copies whose pieces the provider still holds for a dead peer. Call it after a
 * remote_advance(), so that none of them is still to be started. */
struct ofi_channel;
void remote_write_off(struct ofi_channel *channel);
