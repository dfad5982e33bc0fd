/* Whether this rank offers libfabric beside TCP, and why. `weir info` asks the same question. */
#pragma once

#include "base/base.h"

/* Whether a setting asks for libfabric, so that doing without it is an error. */
bool fabric_is_demanded(void);

/* Opens the fabric if it is to be used, and returns whether it did. `*why` is a clause that follows
 * "because", and the caller's to free. `turn` spreads a host's ranks over its adapters. */
bool network_choose(bool spans_hosts, int turn, char **why);

/* "libfabric's verbs;ofi_rxm on mlx5_0 (100 Gb/s)". The caller frees it. */
char *fabric_text(void);
