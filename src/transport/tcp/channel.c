/* A channel's life, and the buffers that channels borrow. */
#include "transport/tcp/channel.h"

#include <stdlib.h>

enum { SPARE_BUFFERS = 8 };

struct tcp tcp;

static struct channel **by_rank;
static int capacity;

static char *spares[SPARE_BUFFERS];
static int spare_count;

void buffer_acquire(struct buffer *buffer)
{
    if (!buffer->bytes)
        buffer->bytes = spare_count ? spares[--spare_count] : memory_allocate(BUFFER_BYTES);
}

void buffer_release(struct buffer *buffer)
{
    if (buffer->bytes && spare_count < SPARE_BUFFERS)
        spares[spare_count++] = buffer->bytes;
    else
        free(buffer->bytes);
    *buffer = (struct buffer){0};
}

static void on_ready(struct socket *socket, uint32_t events)
{
    struct channel *channel = CONTAINER_OF(socket, struct channel, socket);
    if (events & EPOLLOUT) {
        output_await_room(channel, false);
        output_flush(channel);
        tcp.moved = true;
    }
    if (events & ~(uint32_t)EPOLLOUT)
        input_receive(channel);
}

struct channel *channel_of(int rank)
{
    if (rank >= capacity) {
        int grown = MAX(rank + 1, 2 * capacity);
        by_rank = memory_resize(by_rank, (size_t)grown * sizeof(struct channel *));
        while (capacity < grown)
            by_rank[capacity++] = NULL;
    }
    if (!by_rank[rank]) {
        by_rank[rank] = memory_allocate(sizeof(struct channel));
        *by_rank[rank] = (struct channel){.socket = {-1, on_ready}, .rank = rank};
    }
    return by_rank[rank];
}

static void stop_connecting(struct channel *channel, enum channel_state state)
{
    handshakes_cancel(channel);
    dial_end(channel);
    channel->state = state;
    tcp.moved = true;
}

void channel_adopt(struct channel *channel, struct socket *proven)
{
    socket_settle(proven, &channel->socket);
    stop_connecting(channel, CHANNEL_OPEN);
    list_append(&tcp.open, &channel->open_link);
    tcp.open_count++;
    channel->peer = endpoint_of(channel->rank);
    output_flush(channel);
    input_receive(channel);
}

void channel_end(struct channel *channel)
{
    if (channel->state == CHANNEL_OPEN) {
        list_remove(&tcp.open, &channel->open_link);
        tcp.open_count--;
    }
    if (channel->is_unparsed)
        list_remove(&tcp.unparsed, &channel->unparsed_link);
    channel->is_unparsed = false;
    channel->broken = true;
    stop_connecting(channel, CHANNEL_GONE);
    output_discard(channel);
    buffer_release(&channel->input);
    socket_close(&channel->socket);
}
