#ifdef HAVE_LIBFABRIC
#include "transport/ofi/operation.h"

#include "base/error.h"
#include "transport/network/loss.h"

#include <stdlib.h>

enum { COMPLETIONS_AT_ONCE = 16 };

static COLD int finish_failed(void)
{
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(fabric.completions, &entry, 0) != 1)
        return 0;
    struct fabric_operation *operation = entry.op_context;
    if (operation) /* else it was the provider's own */
        operation->finished(operation, 0, entry.err ? abs(entry.err) : FI_EOTHER);
    return 1;
}

int operations_poll(void)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_AT_ONCE];
    int count = (int)fi_cq_read(fabric.completions, entries, COUNT_OF(entries));
    if (count == -FI_EAGAIN || count == -FI_EINTR)
        return 0;
    if (count == -FI_EAVAIL)
        return finish_failed();
    if (count < 0) {
        descriptors_check(-count);
        fatal("libfabric's provider %s failed in fi_cq_read: %s", fabric_choice.address.provider,
              libfabric.strerror(-count));
    }
    for (int i = 0; i < count; i++) {
        struct fabric_operation *operation = entries[i].op_context;
        operation->finished(operation, entries[i].len, 0);
    }
    return count;
}

bool operations_may_sleep(void)
{
    return fi_trywait(fabric.network, &(struct fid *){&fabric.completions->fid}, 1) == FI_SUCCESS;
}
#endif
