#ifdef HAVE_LIBFABRIC
#include "transport/ofi/packet.h"

#include "base/error.h"
#include "transport/ofi/registration.h"

#include <stdlib.h>

enum { RECEIVES = 64, PACKETS_AT_ONCE = 16 };

struct packets packets;

static struct list spare, unposted;

/* Packets are never freed: there are as many as were ever in use at once. */
static void make_packets(void)
{
    size_t bytes = PACKETS_AT_ONCE * sizeof(struct packet);
    struct packet *made = memory_allocate(bytes);
    struct fabric_registration *registration =
        fabric.pins ? registration_make(made, bytes, FI_SEND | FI_RECV | FI_READ | FI_WRITE) : NULL;
    if (fabric.pins && !registration)
        fatal("libfabric's provider %s cannot register %zu more bytes of memory (see ulimit -l)",
              fabric_choice.address.provider, bytes);
    for (struct packet *packet = made; packet < made + PACKETS_AT_ONCE; packet++) {
        packet->registration = registration ? fi_mr_desc(registration->handle) : NULL;
        list_append(&spare, &packet->link);
    }
    free(registration); /* but not its handle */
}

struct packet *packet_take(struct ofi_channel *channel,
                           void (*finished)(struct fabric_operation *, size_t, int))
{
    if (list_empty(&spare))
        make_packets();
    struct packet *packet = CONTAINER_OF(list_pop(&spare), struct packet, link);
    packet->operation.finished = finished;
    packet->channel = channel;
    packet->used = 0;
    return packet;
}

void packet_give_back(struct packet *packet)
{
    list_insert(&spare, NULL, &packet->link);
}

static void on_sent(struct fabric_operation *operation, size_t bytes, int error)
{
    (void)bytes;
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    if (error)
        ofi_channel_fail(packet->channel, "send to", error);
    packet->channel->moved = true;
    packet->channel->sends--;
    packets.in_flight -= !packet->channel->written_off;
    packet_give_back(packet);
}

/* Unless it returns false, the packet is no longer the caller's. */
static bool post_send(struct packet *packet, uint64_t sequence)
{
    struct ofi_channel *channel = packet->channel;
    if (packets.in_flight >= OPERATIONS_LIMIT && !channel->gone)
        return false;
    if (unlikely(channel->name) && !channel->gone && !ofi_channel_resolve(channel)) {
        packets.refused = true;
        return false;
    }
    packet->header = (struct packet_header){.job = boot_job_id(),
                                            .from = job.rank,
                                            .to = (int32_t)channel->id.rank,
                                            .life = channel->life,
                                            .peer_life = channel->peer_life,
                                            .sequence = sequence,
                                            .delivered = channel->delivered};
    packet->header.proof = packet_proof(channel->key, &packet->header);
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
    channel->sends++;
    packets.in_flight += !channel->written_off;
    if (result)
        on_sent(&packet->operation, 0, (int)-result);
    return true;
}

static bool owes_report(const struct ofi_channel *channel)
{
    return channel->peer && channel->delivered - channel->reported >= PACKET_WINDOW / 2;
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
    if (channel->filling && (channel->sent - channel->sent_and_delivered < PACKET_WINDOW ||
                             channel->gone || !channel->peer)) {
        taken = post_send(channel->filling, channel->sent + 1);
        if (taken) {
            channel->sent++;
            channel->filling = NULL;
        }
    } else if (owes_report(channel)) {
        struct packet *report = packet_take(channel, on_sent);
        taken = post_send(report, 0);
        if (!taken)
            packet_give_back(report);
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
        channel->filling = packet_take(channel, on_sent);
    return record_begin(channel->filling->records + channel->filling->used, bytes);
}

void packet_commit(struct endpoint *peer, size_t bytes, bool more_follows)
{
    struct ofi_channel *channel = peer->channel;
    struct packet *packet = channel->filling;
    bool joins = packet->used > 0;
    channel->needed |= !record_is_diagnosis(packet->records + packet->used);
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

void packet_send_farewell(struct ofi_channel *channel)
{
    if (channel->filling || channel->gone)
        return;
    channel->filling = packet_take(channel, on_sent);
    flush(channel);
}

void packets_close(struct ofi_channel *channel)
{
    for (struct link *link; (link = list_pop(&channel->early));)
        free(CONTAINER_OF(link, struct packet, link));
    flush(channel);
}

static void deliver(struct ofi_channel *channel, const struct packet *packet)
{
    channel->delivered++;
    channel->peer_took_leave = packet->used == 0;
    for (size_t at = 0, size; at < packet->used; at += size) {
        const struct wire_record *record = (const struct wire_record *)(packet->records + at);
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

/* NULL if the packet is a stranger's, or is left over from a channel that has closed. */
static struct ofi_channel *channel_of_sender(const struct packet_header *header)
{
    if (header->to != job.rank || header->proof != packet_proof(process_secret(job.rank), header))
        return NULL;
    int process = process_of_id((struct process_id){header->job, header->from});
    if (process < 0)
        return NULL;
    struct endpoint *peer = endpoint_find(process);
    if (!peer && !header->peer_life)
        peer = endpoint_open(process);
    if (!peer || peer->transport->reserve != packet_reserve)
        return NULL;
    struct ofi_channel *channel = peer->channel;
    if ((header->peer_life && header->peer_life != channel->life) ||
        (channel->peer_life && channel->peer_life != header->life))
        return NULL;
    channel->peer_life = header->life;
    return channel;
}

static void take_in(struct ofi_channel *channel, const struct packet *packet)
{
    const struct packet_header *header = &packet->header;
    if (header->delivered > channel->sent ||
        header->sequence > channel->reported + PACKET_WINDOW + 1 || packet->used % 8)
        frame_refuse(channel->peer, "a packet outside its window, or of an impossible length");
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

static void on_received(struct fabric_operation *operation, size_t bytes, int error)
{
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    bool whole = !error && bytes >= PACKET_HEADER_BYTES && bytes <= PACKET_BYTES;
    struct ofi_channel *channel = whole ? channel_of_sender(&packet->header) : NULL;
    if (channel) {
        packet->used = bytes - PACKET_HEADER_BYTES;
        take_in(channel, packet);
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
            fatal("libfabric refuses a receive: %s", libfabric.strerror((int)-result));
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
    for (size_t i = 0; i < MIN(RECEIVES, fabric.info->rx_attr->size); i++)
        list_append(&unposted, &packet_take(NULL, on_received)->link);
    post_receives();
}
#endif
