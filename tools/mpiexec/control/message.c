#include "control/message.h"

#include <stdlib.h>
#include <string.h>

struct wire_header {
    uint32_t kind;
    int32_t rank;
    int64_t number;
    uint64_t bytes;
};

void buffer_add(struct byte_buffer *buffer, const void *data, size_t bytes)
{
    if (buffer->room - buffer->bytes < bytes) {
        buffer->room = 2 * buffer->bytes + bytes;
        buffer->data = memory_resize(buffer->data, buffer->room);
    }
    if (bytes)
        memcpy(buffer->data + buffer->bytes, data, bytes);
    buffer->bytes += bytes;
}

void buffer_drop(struct byte_buffer *buffer, size_t bytes)
{
    buffer->bytes -= bytes;
    if (!buffer->bytes) {
        free(buffer->data);
        *buffer = (struct byte_buffer){0};
    } else if (bytes) {
        memmove(buffer->data, buffer->data + bytes, buffer->bytes);
    }
}

void message_write(struct byte_buffer *buffer, const struct control_message *message)
{
    struct wire_header header = {message->kind, message->rank, message->number, message->bytes};
    buffer_add(buffer, &header, sizeof header);
    buffer_add(buffer, message->data, message->bytes);
    buffer_add(buffer, "\n", 1);
}

ptrdiff_t message_read(const char *data, size_t bytes, struct control_message *message)
{
    struct wire_header header;
    if (bytes < sizeof header)
        return MESSAGE_INCOMPLETE;
    memcpy(&header, data, sizeof header);
    if (header.kind >= MESSAGE_KINDS ||
        header.bytes > (header.kind == MESSAGE_ORDERS ? MESSAGE_LIMIT : CHUNK_BYTES))
        return MESSAGE_DAMAGED;
    size_t end = sizeof header + header.bytes;
    if (bytes <= end)
        return MESSAGE_INCOMPLETE;
    *message = (struct control_message){header.kind, header.rank, header.number,
                                        data + sizeof header, header.bytes};
    return data[end] == '\n' ? (ptrdiff_t)end + 1 : MESSAGE_DAMAGED;
}
