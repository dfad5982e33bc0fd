#ifdef HAVE_LIBFABRIC
#include "transport/ofi/remote.h"

#include "transport/ofi/packet.h"
#include "transport/ofi/registration.h"

#include <rdma/fi_rma.h>
#include <stdlib.h>

/* In flight. Copies leave half of the provider's room to frames. */
enum { PIECES_A_PEER = 64, PIECES_LIMIT = OPERATIONS_LIMIT / 2 };

struct remote_copy {
    struct link link; /* among its channel's copies, and then among the ended */
    struct link flying_link;
    struct ofi_channel *channel;
    struct completion *completion;            /* NULL once it has been written off */
    struct fabric_registration *registration; /* of the local buffer, or NULL */
    bool writes, staged, failed;
    int pieces; /* in flight */
    /* What is still to be started. */
    char *local;
    struct remote_memory remote;
    size_t left;
};

static struct list waiting; /* channels with a copy that is not wholly started */
static struct list ended;
static int pieces;

static void end_if_idle(struct remote_copy *copy)
{
    if (!copy->left && !copy->pieces)
        list_append(&ended, &copy->link);
}

static void copy_free(struct remote_copy *copy)
{
    if (copy->registration)
        registration_release(copy->registration);
    free(copy);
}

static void on_piece(struct fabric_operation *operation, size_t bytes, int error)
{
    (void)bytes; /* meaningful for receives only */
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    struct remote_copy *copy = packet->copy;
    if (unlikely(copy->channel->written_off)) {
        copy->channel->pieces--;
        if (--copy->pieces == 0 && !copy->completion)
            copy_free(copy);
        packet_give_back(packet);
        return;
    }
    if (error) {
        copy->failed = true;
        ofi_channel_fail(copy->channel, copy->writes ? "write to" : "read from", error);
    } else if (copy->staged && !copy->writes) {
        memcpy(packet->place, packet->bytes, packet->used);
    }
    copy->pieces--, copy->channel->pieces--, pieces--, packets.in_flight--;
    if (!copy->pieces)
        list_remove(&copy->channel->flying, &copy->flying_link);
    copy->channel->moved = true;
    end_if_idle(copy);
    packet_give_back(packet);
}

/* False if the provider has no room just now. */
static bool start_piece(struct remote_copy *copy)
{
    struct packet *packet = packet_take(copy->channel, on_piece);
    size_t bytes = MIN(copy->left, copy->staged ? PACKET_BYTES : fabric.longest_copy);
    packet->copy = copy;
    packet->place = copy->local;
    packet->used = bytes;
    void *descriptor = copy->staged         ? packet->registration
                       : copy->registration ? fi_mr_desc(copy->registration->handle)
                                            : NULL;
    if (copy->staged && copy->writes)
        memcpy(packet->bytes, copy->local, bytes);
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){copy->staged ? packet->bytes : copy->local, bytes},
        .desc = &descriptor,
        .iov_count = 1,
        .addr = copy->channel->address,
        .rma_iov = &(struct fi_rma_iov){copy->remote.address, bytes, copy->remote.key},
        .rma_iov_count = 1,
        .context = &packet->operation};
    ssize_t result =
        copy->writes ? fi_writemsg(fabric.endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                     : fi_readmsg(fabric.endpoint, &message, FI_COMPLETION);
    if (result == -FI_EAGAIN) {
        packets.refused = true;
        packet_give_back(packet);
        return false;
    }
    copy->local += bytes;
    copy->remote.address += bytes;
    copy->left -= bytes;
    if (!copy->left)
        list_pop(&copy->channel->copies);
    if (!copy->pieces)
        list_append(&copy->channel->flying, &copy->flying_link);
    copy->pieces++, copy->channel->pieces++, pieces++, packets.in_flight++;
    if (result)
        on_piece(&packet->operation, 0, (int)-result);
    return true;
}

static bool start_pieces(struct ofi_channel *channel)
{
    bool started = false;
    while (!list_empty(&channel->copies)) {
        struct remote_copy *copy = CONTAINER_OF(channel->copies.first, struct remote_copy, link);
        if (channel->gone || !channel->peer) {
            list_pop(&channel->copies);
            copy->left = 0;
            copy->failed = true;
            end_if_idle(copy);
        } else if (channel->pieces >= PIECES_A_PEER || pieces >= PIECES_LIMIT ||
                   packets.in_flight >= OPERATIONS_LIMIT || !start_piece(copy)) {
            return started;
        }
        started = true;
    }
    list_remove(&waiting, &channel->copies_link);
    return started;
}

static bool start_waiting(void)
{
    bool started = false;
    LIST_EACH_SAFE (link, &waiting)
        started |= start_pieces(CONTAINER_OF(link, struct ofi_channel, copies_link));
    return started;
}

bool remote_advance(void)
{
    bool moved = start_waiting();
    for (struct link *link; (link = list_pop(&ended)); moved = true) {
        struct remote_copy *copy = CONTAINER_OF(link, struct remote_copy, link);
        struct completion *completion = copy->completion;
        completion->failed = copy->failed;
        copy->completion = NULL;
        if (!copy->pieces)
            copy_free(copy);
        completion->done(completion);
    }
    return moved;
}

void remote_write_off(struct ofi_channel *channel)
{
    pieces -= channel->pieces;
    packets.in_flight -= channel->pieces;
    for (struct link *link; (link = list_pop(&channel->flying));) {
        struct remote_copy *copy = CONTAINER_OF(link, struct remote_copy, flying_link);
        copy->failed = true;
        list_append(&ended, &copy->link);
    }
}

bool remote_must_advance(void)
{
    return start_waiting() || !list_empty(&ended);
}

static enum transport_result copy_begin(struct endpoint *peer, bool writes, const void *local,
                                        const struct remote_memory *remote, size_t offset,
                                        size_t bytes, struct completion *completion)
{
    if (bytes == 0)
        return TRANSPORT_DONE;
    struct ofi_channel *channel = peer->channel;
    struct fabric_registration *registration = fabric.pins ? registration_find(local, bytes) : NULL;
    struct remote_copy *copy = memory_allocate(sizeof *copy);
    *copy = (struct remote_copy){.channel = channel,
                                 .completion = completion,
                                 .registration = registration,
                                 .writes = writes,
                                 .staged = fabric.pins && !registration,
                                 .local = (char *)local,
                                 .remote = {remote->address + offset, remote->key},
                                 .left = bytes};
    channel->needed = true;
    if (unlikely(channel->name))
        ofi_channel_resolve(channel);
    if (list_empty(&channel->copies))
        list_append(&waiting, &channel->copies_link);
    list_append(&channel->copies, &copy->link);
    start_pieces(channel);
    return TRANSPORT_PENDING;
}

enum transport_result remote_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion)
{
    return copy_begin(peer, false, to, from, offset, bytes, completion);
}

enum transport_result remote_write(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion)
{
    return copy_begin(peer, true, from, to, offset, bytes, completion);
}
#endif
