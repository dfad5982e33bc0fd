#include "control/connection.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void connection_close(struct connection *connection)
{
    loop_close(&connection->reader);
    loop_close(&connection->writer);
    buffer_drop(&connection->unsent, connection->unsent.bytes);
}

static void end(struct connection *connection, enum connection_end how)
{
    connection_close(connection);
    connection->on_end(connection, how);
}

/* Drops the lines before the greeting, and the greeting once it is whole. */
static void find_greeting(struct connection *connection)
{
    struct byte_buffer *received = &connection->received;
    size_t used = 0, start = strlen(GREETING_START);
    for (char *newline; connection->awaits_greeting &&
                        (newline = memchr(received->data + used, '\n', received->bytes - used));) {
        const char *line = received->data + used;
        *newline = '\0';
        used = (size_t)(newline + 1 - received->data);
        if (strncmp(line, GREETING_START, start) == 0) {
            snprintf(connection->version, sizeof connection->version, "%s", line + start);
            connection->awaits_greeting = false;
        }
    }
    bool endless = connection->awaits_greeting && received->bytes - used > CHUNK_BYTES;
    buffer_drop(received, endless ? received->bytes : used);
    if (!connection->awaits_greeting && strcmp(connection->version, GREETING_VERSION) != 0)
        end(connection, CONNECTION_VERSION);
}

static void hand_on_messages(struct connection *connection)
{
    struct byte_buffer *received = &connection->received;
    size_t used = 0;
    while (used < received->bytes && connection_is_open(connection)) {
        struct control_message message;
        ptrdiff_t bytes = message_read(received->data + used, received->bytes - used, &message);
        if (bytes == MESSAGE_INCOMPLETE)
            break;
        if (bytes == MESSAGE_DAMAGED ||
            (message.kind != MESSAGE_HEARTBEAT && !connection->on_message(connection, &message)))
            end(connection, CONNECTION_DAMAGED);
        else
            used += (size_t)bytes;
    }
    buffer_drop(received, used);
}

static void receive(struct watcher *watcher)
{
    static char data[2 * CHUNK_BYTES];
    struct connection *connection = CONTAINER_OF(watcher, struct connection, reader);
    ssize_t bytes = read(watcher->descriptor, data, sizeof data);
    if (bytes <= 0) {
        if (bytes == 0 || errno != EAGAIN)
            end(connection, CONNECTION_CLOSED);
        return;
    }
    buffer_add(&connection->received, data, (size_t)bytes);
    if (connection->awaits_greeting)
        find_greeting(connection);
    if (!connection->awaits_greeting) {
        connection->silent_beats = 0;
        hand_on_messages(connection);
    }
}

/* If the other end has gone, the reader finds that out after the last of its messages. */
static void send_unsent(struct watcher *watcher)
{
    struct byte_buffer *unsent = &CONTAINER_OF(watcher, struct connection, writer)->unsent;
    ssize_t bytes = write(watcher->descriptor, unsent->data, unsent->bytes);
    buffer_drop(unsent, bytes >= 0 ? (size_t)bytes : errno == EAGAIN ? 0 : unsent->bytes);
    loop_watch(watcher, unsent->bytes > 0);
}

void connection_open(struct connection *connection, int from, int to)
{
    connection->reader = (struct watcher){from, .ready = receive};
    connection->writer = (struct watcher){to, send_unsent, .for_writing = true};
    loop_watch(&connection->reader, true);
}

void connection_send(struct connection *connection, const struct control_message *message)
{
    if (!connection_is_open(connection))
        return;
    message_write(&connection->unsent, message);
    if (!connection->writer.watching)
        send_unsent(&connection->writer);
}

void connection_beat(struct connection *connection)
{
    if (!connection_is_open(connection))
        return;
    if (++connection->silent_beats > SILENT_BEATS_LIMIT)
        end(connection, CONNECTION_SILENT);
    else if (!connection->unsent.bytes)
        connection_send(connection, &(struct control_message){.kind = MESSAGE_HEARTBEAT});
}
