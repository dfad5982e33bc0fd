/* What the kernel says of this host's network adapters: how fast each is, and how near. */
#pragma once

#include "base/base.h"

struct adapter {
    char name[64];
    uint32_t megabits; /* a second; 0 if it does not say */
    uint8_t distance;  /* from the core that this thread is on, as NUMA distances are counted */
};

struct adapter adapter_of_interface(const char *interface);

/* Finds the RDMA adapter with a port that is up, after which libfabric has named this domain. A
 * NULL domain finds any. */
bool adapter_of_domain(const char *domain, struct adapter *adapter);

/* "ib0 (100 Gb/s)". The caller frees it. */
char *adapter_text(const struct adapter *adapter);
