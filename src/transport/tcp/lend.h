/* Sends raw bytes without copying them: the socket borrows the sender's pages, through a pipe. */
#pragma once

#include "endpoint/transport.h"

struct tcp_channel;

/* Drops what the pipe still holds for a channel that is ending. */
void lend_forget(const struct tcp_channel *channel);

size_t output_lend(struct endpoint *peer, const void *from, size_t bytes);
