#ifdef HAVE_LIBFABRIC
#include "transport/ofi/packet.h"

#include "base/error.h"
#include "boot/boot.h"
#include "transport/network/loss.h"

#include <stdlib.h>

enum { RECEIVES = 64, PACKETS_AT_ONCE = 16 };

struct packet {
    struct operation operation;
    struct link link;
    struct ofi_channel *channel; /* to which it is sent */
    void *registration;
    size_t used; /* of `records` */
    struct packet_header header;
    char records[PACKET_ROOM];
};

struct packets packets;

static struct list spare, unposted;

/* Packets are never freed: there are as many as were ever in flight at once. */
static void make_packets(struct list *list, size_t count,
                         void (*finished)(struct operation *, size_t, int))
{
    struct packet *made = memory_allocate(count * sizeof *made);
    struct fid_mr *region = fabric_register_local(made, count * sizeof *made, FI_SEND | FI_RECV);
    for (struct packet *packet = made; packet < made + count; packet++) {
        packet->operation.finished = finished;
        packet->registration = region ? fi_mr_desc(region) : NULL;
        list_append(list, &packet->link);
    }
}

static void give_back(struct packet *packet)
{
    list_insert(&spare, NULL, &packet->link);
}

void channel_fail(struct ofi_channel *channel, const char *operation, int error)
{
    descriptors_check(error);
    loss_note(channel->peer->process, error == FI_ETIMEDOUT ? LOSS_SILENCE : LOSS_DEPARTURE,
              "libfabric could not %s it: %s", operation, fabric_error_text(error));
    channel->gone = true;
}

static void on_sent(struct operation *operation, size_t bytes, int error)
{
    (void)bytes;
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    if (error)
        channel_fail(packet->channel, "send to", error);
    packets.in_flight--;
    give_back(packet);
}

static struct packet *take_packet(struct ofi_channel *channel)
{
    if (list_empty(&spare))
        make_packets(&spare, PACKETS_AT_ONCE, on_sent);
    struct packet *packet = CONTAINER_OF(list_pop(&spare), struct packet, link);
    packet->channel = channel;
    packet->used = 0;
    return packet;
}

/* Unless it returns false, the packet is no longer the caller's. */
static bool post_send(struct packet *packet, uint64_t sequence)
{
    struct ofi_channel *channel = packet->channel;
    packet->header =
        (struct packet_header){job.rank, channel->peer->process, sequence, channel->delivered, 0};
    packet->header.proof = packet_proof(&packet->header);
    ssize_t result =
        channel->gone
            ? -FI_ENOTCONN
            : fi_send(fabric.endpoint, &packet->header, PACKET_HEADER_BYTES + packet->used,
                      packet->registration, channel->address, &packet->operation);
    if (result == -FI_EAGAIN) {
        packets.refused = true;
        return false;
    }
    channel->reported = channel->delivered;
    packets.in_flight++;
    if (result)
        on_sent(&packet->operation, 0, (int)-result);
    return true;
}

static bool owes_report(const struct ofi_channel *channel)
{
    return channel->delivered - channel->reported >= PACKET_WINDOW / 2;
}

static void update_unsent(struct ofi_channel *channel)
{
    bool is_unsent = channel->filling || owes_report(channel);
    if (is_unsent != channel->is_unsent)
        (is_unsent ? list_append : list_remove)(&packets.unsent, &channel->unsent_link);
    channel->is_unsent = is_unsent;
}

static bool flush(struct ofi_channel *channel)
{
    bool taken = false;
    if (channel->filling &&
        (channel->sent - channel->sent_and_delivered < PACKET_WINDOW || channel->gone)) {
        taken = post_send(channel->filling, channel->sent + 1);
        if (taken) {
            channel->sent++;
            channel->filling = NULL;
        }
    } else if (owes_report(channel)) {
        struct packet *report = take_packet(channel);
        taken = post_send(report, 0);
        if (!taken)
            give_back(report);
    }
    update_unsent(channel);
    return taken;
}

void *packet_reserve(struct endpoint *peer, size_t bytes)
{
    struct ofi_channel *channel = peer->channel;
    if (channel->filling && channel->filling->used + record_size(bytes) > PACKET_ROOM) {
        flush(channel);
        if (channel->filling)
            return NULL;
    }
    if (!channel->filling)
        channel->filling = take_packet(channel);
    return record_begin(channel->filling->records + channel->filling->used, bytes);
}

void packet_commit(struct endpoint *peer, size_t bytes, bool more_follows)
{
    struct ofi_channel *channel = peer->channel;
    struct packet *packet = channel->filling;
    bool joins = packet->used > 0;
    packet->used += record_size(bytes);
    if (packet->used < PACKET_ROOM * 3 / 4 &&
        (packets.polling || more_follows ||
         burst_continues(&channel->burst, packets.polls, joins))) {
        update_unsent(channel);
        return;
    }
    flush(channel);
    burst_note_send(&channel->burst, packets.polls);
}

static void deliver(struct ofi_channel *channel, const struct packet *packet)
{
    channel->delivered++;
    for (size_t at = 0, size; at < packet->used; at += size) {
        const struct record *record = (const struct record *)(packet->records + at);
        size = record_checked_size(channel->peer, record, packet->used - at - sizeof *record);
        frame_deliver(channel->peer, record->frame, record->bytes);
    }
}

static uint64_t sequence_at(const struct link *link)
{
    return CONTAINER_OF(link, const struct packet, link)->header.sequence;
}

/* Keeps a copy, since the packets that it waits for may need the receive. */
static COLD void keep_early(struct ofi_channel *channel, const struct packet *packet)
{
    struct link *after = channel->early.last;
    while (after && sequence_at(after) > packet->header.sequence)
        after = after->previous;
    if (after && sequence_at(after) == packet->header.sequence)
        return;
    struct packet *copy = memory_copy_of(packet, sizeof *packet);
    list_insert(&channel->early, after, &copy->link);
}

static void take_in(const struct packet *packet)
{
    const struct packet_header *header = &packet->header;
    struct endpoint *peer = endpoint_of(header->from);
    struct ofi_channel *channel = peer->channel;
    if (header->delivered > channel->sent || header->sequence > channel->reported + PACKET_WINDOW ||
        packet->used % 8)
        frame_refuse(peer, "a packet outside its window, or of an impossible length");
    channel->sent_and_delivered = MAX(channel->sent_and_delivered, header->delivered);
    if (header->sequence > channel->delivered + 1)
        keep_early(channel, packet);
    if (header->sequence != channel->delivered + 1)
        return;
    deliver(channel, packet);
    while (channel->early.first && sequence_at(channel->early.first) == channel->delivered + 1) {
        struct packet *next = CONTAINER_OF(list_pop(&channel->early), struct packet, link);
        deliver(channel, next);
        free(next);
    }
    update_unsent(channel);
}

static void on_received(struct operation *operation, size_t bytes, int error)
{
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    const struct packet_header *header = &packet->header;
    if (!error && bytes >= PACKET_HEADER_BYTES && bytes <= PACKET_BYTES && header->to == job.rank &&
        header->proof == packet_proof(header) && header->from >= 0 && header->from < job.size) {
        packet->used = bytes - PACKET_HEADER_BYTES;
        take_in(packet);
    }
    list_append(&unposted, &packet->link);
}

static void post_receives(void)
{
    while (!list_empty(&unposted)) {
        struct packet *packet = CONTAINER_OF(unposted.first, struct packet, link);
        ssize_t result = fi_recv(fabric.endpoint, &packet->header, PACKET_BYTES,
                                 packet->registration, FI_ADDR_UNSPEC, &packet->operation);
        if (result == -FI_EAGAIN) {
            packets.refused = true;
            return;
        }
        if (result)
            fatal("libfabric refuses a receive: %s", fabric_error_text((int)-result));
        list_pop(&unposted);
    }
}

bool packets_flush(void)
{
    bool taken = false;
    packets.refused = false;
    LIST_EACH_SAFE (link, &packets.unsent)
        taken |= flush(CONTAINER_OF(link, struct ofi_channel, unsent_link));
    post_receives();
    return taken;
}

void packets_start(void)
{
    make_packets(&unposted, MIN(RECEIVES, fabric.info->rx_attr->size), on_received);
    post_receives();
}
#endif
