/* Sends raw bytes without copying them: the socket borrows the sender's pages, through a pipe. */
#pragma once

#include "endpoint/transport.h"

size_t output_lend(struct endpoint *peer, const void *from, size_t bytes);
