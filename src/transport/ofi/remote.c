#ifdef HAVE_LIBFABRIC
#include "transport/ofi/remote.h"

#include "transport/ofi/packet.h"

#include <rdma/fi_rma.h>
#include <stdlib.h>

/* Goes piece by piece if it is longer than the provider allows. */
struct reading {
    struct operation operation;
    struct link link;
    struct ofi_channel *channel;
    struct fid_mr *region;
    char *to;
    struct remote_memory from;
    size_t left;
    struct completion *completion;
};

static struct list unstarted;

bool remote_expose(struct endpoint *peer, void *base, size_t bytes, struct remote_memory *memory,
                   void **token)
{
    (void)peer;
    struct fid_mr *region = fabric_register(base, bytes, FI_REMOTE_READ);
    if (!region)
        return false;
    bool by_address = fabric.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    *memory = (struct remote_memory){by_address ? (uintptr_t)base : 0, fi_mr_key(region)};
    *token = region;
    return true;
}

void remote_withdraw(void *token)
{
    fi_close(&((struct fid_mr *)token)->fid);
}

static size_t piece_of(const struct reading *reading)
{
    return MIN(reading->left, MIN(fabric.info->ep_attr->max_msg_size, (size_t)(1024 * MIB)));
}

static void release(struct reading *reading)
{
    if (reading->region)
        remote_withdraw(reading->region);
    free(reading);
}

static void on_read(struct operation *operation, size_t bytes, int error)
{
    (void)bytes; /* meaningful for receives only */
    struct reading *reading = CONTAINER_OF(operation, struct reading, operation);
    if (error) { /* it never completes: the job is ending */
        channel_fail(reading->channel, "read from", error);
        release(reading);
        return;
    }
    size_t piece = piece_of(reading);
    reading->to += piece;
    reading->from.address += piece;
    reading->left -= piece;
    if (reading->left) {
        list_append(&unstarted, &reading->link);
        return;
    }
    struct completion *completion = reading->completion;
    release(reading);
    completion->done(completion);
}

bool remote_retry(void)
{
    while (!list_empty(&unstarted)) {
        struct reading *reading = CONTAINER_OF(unstarted.first, struct reading, link);
        ssize_t result =
            fi_read(fabric.endpoint, reading->to, piece_of(reading),
                    reading->region ? fi_mr_desc(reading->region) : NULL, reading->channel->address,
                    reading->from.address, reading->from.key, &reading->operation);
        if (result == -FI_EAGAIN)
            return true;
        list_pop(&unstarted);
        if (result)
            on_read(&reading->operation, 0, (int)-result);
    }
    return false;
}

enum transport_result remote_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion)
{
    if (bytes == 0)
        return TRANSPORT_DONE;
    struct reading *reading = memory_allocate(sizeof *reading);
    *reading = (struct reading){.operation.finished = on_read,
                                .channel = peer->channel,
                                .region = fabric_register_local(to, bytes, FI_READ),
                                .to = to,
                                .from = {from->address + offset, from->key},
                                .left = bytes,
                                .completion = completion};
    list_append(&unstarted, &reading->link);
    remote_retry();
    return TRANSPORT_PENDING;
}
#endif
