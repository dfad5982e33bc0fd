/* Messages over a pair of pipes, without ever blocking.
 *
 * Each end sends heartbeats, since a cut link closes no pipe. Silence is counted in this process's
 * own beats and not by the clock, so a job that is suspended as a whole goes on afterwards. */
#pragma once

#include "control/loop.h"
#include "control/message.h"

enum { SILENT_BEATS_LIMIT = 8 };

enum connection_end {
    CONNECTION_CLOSED,
    CONNECTION_SILENT,
    CONNECTION_DAMAGED,
    CONNECTION_VERSION
};

struct connection {
    /* Returns false if the message makes no sense. */
    bool (*on_message)(struct connection *, const struct control_message *);
    void (*on_end)(struct connection *, enum connection_end); /* it is closed by then */
    bool awaits_greeting;
    char version[64]; /* from the greeting */
    struct watcher reader, writer;
    struct byte_buffer received, unsent;
    int silent_beats;
};

/* The first three fields are the caller's to set. The descriptors must not block. */
void connection_open(struct connection *connection, int from, int to);
void connection_send(struct connection *connection, const struct control_message *message);
void connection_beat(struct connection *connection);
void connection_close(struct connection *connection);

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->reader.watching;
}
