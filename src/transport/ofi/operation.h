/* Operations that the provider holds, and their completions. */
#pragma once

#include "transport/ofi/fabric.h"

/* Begins everything that is handed to the provider. `error` is 0 or a positive FI_E* code. */
struct fabric_operation {
    struct fi_context2 context;
    void (*finished)(struct fabric_operation *operation, size_t bytes, int error);
};

/* Finishes a batch of operations; returns how many. */
int operations_poll(void);

/* Whether `fabric.descriptor` is sure to turn readable when there is more to do. */
bool operations_may_sleep(void);
