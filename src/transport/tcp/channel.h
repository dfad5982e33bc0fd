/* What the files of the TCP transport share. A channel is the one connection to a peer.
 *
 * Invariants: a channel holds a buffer only while there are bytes in it, so it costs at most two
 * and an idle one none; and a channel whose output has bytes is in `tcp.unsent`, once it is open.
 */
#pragma once

#include "transport/network/interface.h"
#include "transport/network/record.h"
#include "transport/tcp/socket.h"

enum {
    TCP_FRAME_LIMIT = 63 * 1024, /* with its prefix, one segment of the largest size */
    BUFFER_BYTES = 120 * 1024
};

/* In place of a record's prefix: the sender has finalized MPI, so it may go away without fault. */
#define FAREWELL "farewell"

struct buffer {
    char *bytes;
    size_t start, end;
};

enum channel_state { CHANNEL_UNCONNECTED, CHANNEL_OPEN, CHANNEL_GONE };

struct channel {
    struct socket socket;
    enum channel_state state;
    int rank;
    struct endpoint *peer; /* once open */
    struct buffer input, output;
    struct burst burst;
    bool is_unsent, is_unparsed;
    bool awaits_room; /* the socket took less than it was given */
    bool broken;      /* nothing more can be sent, though something may still be read */
    bool suspect;     /* was silent at the last check */
    bool leave_taken, peer_took_leave; /* see FAREWELL */
    struct link open_link, unsent_link, unparsed_link;
    struct list handshakes; /* that may become the connection */
    struct dial *dial;
};

extern struct tcp {
    struct list open;
    struct list unsent;
    struct list unparsed; /* whose input was left because the intake was satisfied */
    struct list dials;
    int open_count;
    int handshake_count; /* with ranks, not with strangers */
    uint64_t polls;
    bool polling;
    const struct intake *intake; /* of this poll */
    bool moved;                  /* in this poll */
} tcp;

/* What a rank publishes: where it listens. */
struct listener_address {
    struct in6_addr address;
    in_port_t port;
    uint16_t prefix_bits;
};

extern struct listeners {
    int count;
    struct listener_address each[INTERFACES_LIMIT];
} own_listeners;

#define ENDPOINTS_KEY "tcp"

/* channel.c */
struct channel *channel_of(int rank);
void channel_adopt(struct channel *channel, struct socket *proven);
/* Closes it for good. The caller has noted the loss. */
void channel_end(struct channel *channel);
void buffer_acquire(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

/* input.c */
void input_receive(struct channel *channel);
void input_resume(void);

/* output.c */
void *output_reserve(struct endpoint *peer, size_t bytes);
void output_commit(struct endpoint *peer, size_t bytes, bool more_follows);
size_t output_raw(struct endpoint *peer, const void *from, size_t bytes);
void output_flush(struct channel *channel);
void output_flush_all(void);
void output_discard(struct channel *channel);
void output_await_room(struct channel *channel, bool awaits);

/* handshake.c */
struct route;
void handshakes_listen(void);
/* Returns 0 or an errno. A later failure goes to dial_route_failed(). */
int handshake_dial(struct channel *channel, struct route *route, const struct listener_address *to);
void handshakes_cancel(struct channel *channel);
bool handshakes_evict_stranger(void);

/* dial.c */
void dial_begin(struct channel *channel);
void dial_route_failed(struct dial *dial, struct route *route, int error);
void dial_route_worked(const struct route *route);
void dial_end(struct channel *channel);
/* Makes the calls that are due, and returns when the next one is. */
int64_t dials_advance(int64_t now);
