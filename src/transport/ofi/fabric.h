/* This rank's one reliable-datagram endpoint on libfabric. */
#pragma once

#include "transport/ofi/library.h"
#include "transport/ofi/ofi.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

/* The longest message, which the common providers send without a rendezvous of their own. */
enum { PACKET_BYTES = 16 * 1024 };

extern struct fabric {
    struct fi_info *info;
    struct fid_fabric *network;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    int descriptor;      /* to sleep on; -1 if the provider has none that works */
    bool pins;           /* registering memory pins it, and is costly */
    size_t longest_copy; /* in one remote read or write */
} fabric;

/* How many bytes this process may pin. */
uint64_t pinning_limit(void);
