/* A channel's life, and the buffers that channels borrow. */
#include "transport/tcp/channel.h"

#include "transport/network/usage.h"
#include "transport/tcp/lend.h"

#include <stdlib.h>

enum { SPARE_BUFFERS = 8 };

struct tcp tcp;

static struct table by_process;
static struct list unused; /* ended channels that nothing names, but for the poll under way */

static char *spares[SPARE_BUFFERS];
static int spare_count;

void buffer_acquire(struct tcp_buffer *buffer)
{
    if (!buffer->bytes)
        buffer->bytes =
            spare_count ? spares[--spare_count] : memory_allocate(BUFFER_BYTES + FAREWELL_BYTES);
}

void buffer_release(struct tcp_buffer *buffer)
{
    if (buffer->bytes && spare_count < SPARE_BUFFERS)
        spares[spare_count++] = buffer->bytes;
    else
        free(buffer->bytes);
    *buffer = (struct tcp_buffer){0};
}

static void on_ready(struct tcp_socket *socket, uint32_t events, const struct intake *intake)
{
    struct tcp_channel *channel = CONTAINER_OF(socket, struct tcp_channel, socket);
    if (events & EPOLLOUT) {
        output_await_room(channel, false);
        output_flush(channel);
        tcp.moved = true;
    }
    if (events & ~(uint32_t)EPOLLOUT)
        input_receive(channel, intake);
}

struct tcp_channel *channel_find(int process)
{
    return table_get(&by_process, (uint64_t)process);
}

struct tcp_channel *channel_of(int process)
{
    struct tcp_channel *channel = channel_find(process);
    if (!channel) {
        channel = memory_allocate(sizeof *channel);
        *channel = (struct tcp_channel){.socket = {-1, on_ready}, .process = process};
        table_put(&by_process, (uint64_t)process, channel);
    }
    return channel;
}

static void stop_connecting(struct tcp_channel *channel, enum tcp_state state)
{
    handshakes_cancel(channel);
    dial_end(channel);
    channel->state = state;
    tcp.moved = true;
}

static void open_endpoint(struct tcp_channel *channel)
{
    if (!channel->peer || channel->state != CHANNEL_OPEN)
        return;
    channel->peer->state = ENDPOINT_OPEN;
    const struct adapter *adapter = handshakes_adapter_of(&channel->socket);
    if (adapter)
        usage_note_connection(adapter);
}

void channel_attach(struct endpoint *peer)
{
    struct tcp_channel *channel = peer->channel = channel_of(peer->process);
    channel->peer = peer;
    tcp.endpoint_count++;
    open_endpoint(channel);
}

void channel_adopt(struct tcp_channel *channel, struct tcp_socket *proven)
{
    socket_settle(proven, &channel->socket);
    stop_connecting(channel, CHANNEL_OPEN);
    list_append(&tcp.open, &channel->open_link);
    tcp.open_count++;
    open_endpoint(channel);
    output_flush(channel);
}

void channel_end(struct tcp_channel *channel)
{
    if (channel->state == CHANNEL_OPEN) {
        list_remove(&tcp.open, &channel->open_link);
        tcp.open_count--;
    }
    channel->broken = true;
    stop_connecting(channel, CHANNEL_GONE);
    output_discard(channel);
    input_discard(channel);
    lend_forget(channel);
    socket_close(&channel->socket);
    if (channel->peer)
        return;
    if (!channel->leaving)
        table_remove(&by_process, (uint64_t)channel->process);
    list_append(&unused, &channel->unsent_link);
}

void channel_leave(struct tcp_channel *channel, bool politely)
{
    tcp.endpoint_count -= channel->peer != NULL;
    channel->peer = NULL;
    channel->leaving = true;
    table_remove(&by_process, (uint64_t)channel->process);
    if (!politely || channel->state != CHANNEL_OPEN || channel->broken) {
        channel_end(channel);
        return;
    }
    input_discard(channel);
    lend_forget(channel);
    output_farewell(channel);
}

void channels_take_leave(void)
{
    TABLE_EACH (entry, &by_process) {
        struct tcp_channel *channel = entry->value;
        if (channel->state == CHANNEL_OPEN && !channel->leave_taken)
            output_farewell(channel);
        handshakes_take_leave(channel);
    }
}

void channels_free_unused(void)
{
    for (struct link *link; (link = list_pop(&unused));)
        free(CONTAINER_OF(link, struct tcp_channel, unsent_link));
}
