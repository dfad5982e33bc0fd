/* What the files of the TCP transport share. A channel is the one connection to a peer. It
 * may have no endpoint: before the first frame, as a lifeline, and while it is closing.
 *
 * Invariants: a channel holds a buffer only while there are bytes in it, so it costs at most two
 * and an idle one none; and a channel whose output has bytes is in `tcp.unsent`, once it is open.
 */
#pragma once

#include "transport/network/address.h"
#include "transport/network/loss.h"
#include "transport/network/record.h"
#include "transport/tcp/socket.h"

enum {
    TCP_FRAME_LIMIT = 63 * 1024, /* with its prefix, one segment of the largest size */
    BUFFER_BYTES = 120 * 1024
};

/* In place of a record's prefix: the sender has finalized MPI or closed its endpoint, so it may go
 * away without fault, unless more records follow. An output buffer always has room for it. */
#define FAREWELL "farewell"
enum { FAREWELL_BYTES = sizeof FAREWELL - 1 };

struct tcp_buffer {
    char *bytes;
    size_t start, end;
};

enum tcp_state { CHANNEL_UNCONNECTED, CHANNEL_OPEN, CHANNEL_GONE };

struct tcp_channel {
    struct tcp_socket socket;
    enum tcp_state state;
    int process;
    struct endpoint *peer;
    enum loss_kind if_refused; /* what it means if nobody listens at its address */
    size_t last_record;        /* its size, which the next one often has too */
    struct tcp_buffer input, output;
    struct burst burst;
    bool is_unsent, is_unparsed;
    bool awaits_room; /* the socket took less than it was given */
    bool broken;      /* nothing more can be sent, though something may still be read */
    bool suspect;     /* was silent at the last check */
    bool leaving;     /* its endpoint has ended, and it waits for the peer to hang up */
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
    int open_count, endpoint_count;
    int handshake_count; /* with ranks, not with strangers */
    uint64_t polls;
    bool polling;
    bool moved; /* in this poll */
} tcp;

/* channel.c */
struct tcp_channel *channel_find(int process);
struct tcp_channel *channel_of(int process);
void channel_attach(struct endpoint *peer);
void channel_adopt(struct tcp_channel *channel, struct tcp_socket *proven);
/* Closes it for good. The caller has noted the loss. */
void channel_end(struct tcp_channel *channel);
/* Gives it up. `politely` sends what was committed and a farewell first. */
void channel_leave(struct tcp_channel *channel, bool politely);
/* Tells every peer that this process may now exit. */
void channels_take_leave(void);
/* At the end of a poll. */
void channels_free_unused(void);
void buffer_acquire(struct tcp_buffer *buffer);
void buffer_release(struct tcp_buffer *buffer);

/* input.c */
void input_receive(struct tcp_channel *channel, const struct intake *intake);
void input_resume(const struct intake *intake);
void input_discard(struct tcp_channel *channel);

/* output.c */
void *output_reserve(struct endpoint *peer, size_t bytes);
void output_commit(struct endpoint *peer, size_t bytes, bool more_follows);
void output_farewell(struct tcp_channel *channel);
size_t output_raw(struct endpoint *peer, const void *from, size_t bytes);
void output_flush(struct tcp_channel *channel);
void output_flush_all(void);
void output_discard(struct tcp_channel *channel);
void output_await_room(struct tcp_channel *channel, bool awaits);

/* handshake.c */
struct tcp_route;
/* Returns 0 or an errno. A later failure goes to dial_route_failed(). */
int handshake_dial(struct tcp_channel *channel, struct tcp_route *route,
                   const struct listener_address *to);
void handshakes_cancel(struct tcp_channel *channel);
void handshakes_take_leave(struct tcp_channel *channel);
bool handshakes_evict_stranger(void);
/* The adapter that has this connection's local address, or NULL. */
const struct adapter *handshakes_adapter_of(const struct tcp_socket *socket);

/* dial.c */
/* Returns whether it began a call. */
bool dial_begin(struct tcp_channel *channel, enum loss_kind if_refused);
void dial_route_failed(struct dial *dial, struct tcp_route *route, int error);
void dial_route_answered(struct dial *dial, struct tcp_route *route);
void dial_route_worked(const struct dial *dial, const struct tcp_route *route);
void dial_end(struct tcp_channel *channel);
/* Whether a call is under way for frames that the program counts on. */
bool dials_needed(void);
/* Makes the calls that are due, and returns when the next one is. */
int64_t dials_advance(int64_t now);
