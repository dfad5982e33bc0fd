/* How the processes of other jobs reach a job's herald, and what it tells them of its deaths.
 * The herald itself is in transport/network/herald.h. */
#pragma once

#include "base/base.h"

#include <netinet/in.h>

enum { HERALD_ADDRESSES_LIMIT = 4, HERALD_SOCKET_LETTERS = 5 };

struct herald_contact {
    uint8_t key[16];
    uint64_t host; /* where `socket` can be reached */
    /* How long the job's ranks may outlive a herald that has hung up, and one that is silent. */
    int64_t grace_if_closed, grace_if_silent;
    int32_t programs; /* that the job's slots have run; 0 if the job has no fault tolerance */
    int32_t address_count;
    struct in6_addr addresses[HERALD_ADDRESSES_LIMIT];
    in_port_t ports[HERALD_ADDRESSES_LIMIT];
    char socket[8]; /* an abstract Unix socket's name */
};

struct tiding {
    enum {
        TIDING_DIED,
        TIDING_LOST,     /* it has died, and its host is lost */
        TIDING_FINISHED, /* it has finished `programs` programs, and may exit */
        TIDING_ABORTED,  /* the job has been aborted */
        TIDING_ENDED,    /* no rank is left */
        TIDING_SUSPECT,  /* from a caller, which cannot reach that rank in its nth program */
    } kind;
    int32_t rank, programs;
};
