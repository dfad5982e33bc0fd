#ifdef HAVE_LIBFABRIC
#include "transport/ofi/channel.h"

#include "base/error.h"
#include "transport/network/address.h"
#include "transport/network/loss.h"
#include "transport/ofi/packet.h"
#include "transport/ofi/remote.h"
#include "transport/tcp/tcp.h"

#include <stdlib.h>

#define STALL_TIME SECOND
enum { LIFELINES_A_CHECK = 16 }; /* when a large job connects all at once, many peers are slow */

static struct list channels;
static struct table watched_on_host; /* the channel whose peer has that host's lifeline */

static uint64_t host_of(const struct ofi_channel *channel)
{
    return (uint64_t)boot_host_of(channel->peer->process);
}

/* No launcher tells us of a death in another job, so there every peer is watched. */
static void watch(struct ofi_channel *channel)
{
    if (process_in_own_job(channel->peer->process)) {
        if (host_of(channel) == (uint64_t)boot_host_of(job.rank) ||
            table_get(&watched_on_host, host_of(channel)))
            return;
        table_put(&watched_on_host, host_of(channel), channel);
    }
    tcp_watch(channel->peer->process, LOSS_NONE);
}

void ofi_channel_open(struct endpoint *peer)
{
    static uint32_t lives;
    struct ofi_channel *channel = peer->channel = memory_allocate(sizeof *channel);
    *channel = (struct ofi_channel){
        .peer = peer, .id = process_id_of(peer->process), .life = ++lives, .moved = true};
    memcpy(channel->key, process_secret(peer->process), sizeof channel->key);
    const struct fabric_address *address = &network_address_of(peer->process)->fabric;
    channel->name = memory_copy_of(address->name, address->bytes);
    list_append(&channels, &channel->link);
    peer->state = ENDPOINT_OPEN;
    watch(channel);
}

static bool has_met(const struct ofi_channel *channel)
{
    return channel->needed || channel->peer_life;
}

/* Diagnosis asks after ranks that may well have exited, and psm3 blocks on the address of one that
 * has. So a lifeline finds that out first. */
bool ofi_channel_resolve(struct ofi_channel *channel)
{
    if (!has_met(channel) && !tcp_is_connected(channel->peer->process)) {
        tcp_watch(channel->peer->process, LOSS_FAREWELL);
        return false;
    }
    if (fi_av_insert(fabric.addresses, channel->name, 1, &channel->address, 0, NULL) != 1)
        ofi_channel_fail(channel, "take the address of", FI_EADDRNOTAVAIL);
    free(channel->name);
    channel->name = NULL;
    return true;
}

void ofi_channel_close(struct endpoint *peer)
{
    struct ofi_channel *channel = peer->channel;
    bool had_hosts_lifeline = process_in_own_job(peer->process) &&
                              table_get(&watched_on_host, host_of(channel)) == channel;
    if (had_hosts_lifeline)
        table_remove(&watched_on_host, host_of(channel));
    channel->gone |=
        loss_forget(peer->process) || peer->state == ENDPOINT_FAILED || !has_met(channel);
    channel->has_died = peer->state == ENDPOINT_FAILED;
    channel->peer = NULL;
    packets_close(channel);
    tcp_unwatch(peer->process);
    if (!had_hosts_lifeline)
        return;
    LIST_EACH (link, &channels) {
        struct ofi_channel *other = CONTAINER_OF(link, struct ofi_channel, link);
        if (other->peer && process_in_own_job(other->peer->process))
            watch(other);
    }
}

/* What it means if the peer turns out to have exited. */
static enum loss_kind loss_if_exited(const struct ofi_channel *channel)
{
    return channel->needed && !channel->peer_took_leave ? LOSS_DEPARTURE : LOSS_FAREWELL;
}

void ofi_channel_fail(struct ofi_channel *channel, const char *operation, int error)
{
    descriptors_check(error);
    if (channel->peer && !channel->gone) {
        loss_note(channel->peer->process,
                  error == FI_ETIMEDOUT && channel->needed && !channel->peer_took_leave
                      ? LOSS_SILENCE
                      : LOSS_DEPARTURE,
                  "libfabric could not %s it: %s (if the fabric does not join these hosts, use "
                  "--network tcp)",
                  operation, libfabric.strerror(error));
        tcp_watch(channel->peer->process, loss_if_exited(channel));
    }
    channel->gone = true;
}

static bool is_busy(const struct ofi_channel *channel)
{
    return channel->is_unsent || channel->sends || channel->pieces || !list_empty(&channel->copies);
}

/* A provider may go on trying for ever to reach a dead host. That must neither hold up requests nor
 * use up the room for operations toward the living. */
static void write_off(struct ofi_channel *channel)
{
    channel->written_off = true;
    packets.in_flight -= channel->sends;
    remote_write_off(channel);
}

/* The last agreement waits for a peer until its endpoint ends, and a send to one that has exited
 * may seem to succeed. */
static bool may_be_awaited(const struct ofi_channel *channel)
{
    return settings.fault_tolerance && losses.closing && channel->needed;
}

void ofi_channels_check(int64_t now)
{
    int lifelines = 0;
    LIST_EACH_SAFE (link, &channels) {
        struct ofi_channel *channel = CONTAINER_OF(link, struct ofi_channel, link);
        if (channel->moved || !is_busy(channel))
            channel->moved_at = now;
        channel->moved = false;
        if (channel->peer) {
            bool may_have_left = now - channel->moved_at >= STALL_TIME ||
                                 (channel->peer_took_leave && !losses.closing) ||
                                 may_be_awaited(channel);
            if (may_have_left && lifelines < LIFELINES_A_CHECK)
                lifelines += tcp_watch(channel->peer->process, loss_if_exited(channel));
        } else if (is_busy(channel)) {
            channel->gone |= now - channel->moved_at >= settings.link_timeout;
            if (channel->has_died && !channel->written_off && now - channel->moved_at >= STALL_TIME)
                write_off(channel);
        } else {
            list_remove(&channels, link);
            free(channel->name);
            free(channel);
        }
    }
}

bool ofi_channels_busy(void)
{
    LIST_EACH (link, &channels) {
        const struct ofi_channel *channel = CONTAINER_OF(link, struct ofi_channel, link);
        if (!channel->gone && has_met(channel) && is_busy(channel))
            return true;
    }
    return false;
}

void ofi_channels_take_leave(void)
{
    LIST_EACH (link, &channels) {
        struct ofi_channel *channel = CONTAINER_OF(link, struct ofi_channel, link);
        if (channel->peer && (has_met(channel) || !channel->name))
            packet_send_farewell(channel);
    }
}
#endif
