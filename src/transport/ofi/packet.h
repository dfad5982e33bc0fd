/* Frames in order over libfabric's datagrams, which are reliable but may complete in any order and
 * which a provider would buffer without limit.
 *
 * A packet holds whole records and has a sequence number. Invariant: a sender is never more than
 * PACKET_WINDOW packets ahead of what the receiver has said it has delivered, but for the last
 * one of a channel that has closed. A numbered packet with no records is a farewell. */
#pragma once

#include "transport/ofi/channel.h"
#include "transport/ofi/operation.h"

struct packet_header {
    uint64_t job; /* the sender's */
    int32_t from, to;
    uint32_t life, peer_life; /* of the sender's channel; the second is 0 until it knows ours */
    uint64_t sequence;        /* from 1; 0 for a packet that only reports */
    uint64_t delivered;       /* of the packets that went the other way */
    uint64_t proof;           /* of the above: a provider admits anyone */
};

static inline uint64_t packet_proof(const uint8_t *key, const struct packet_header *header)
{
    return siphash(key, header, offsetof(struct packet_header, proof));
}

enum {
    PACKET_WINDOW = 32,
    PACKET_HEADER_BYTES = sizeof(struct packet_header),
    PACKET_ROOM = PACKET_BYTES - PACKET_HEADER_BYTES,
    OFI_FRAME_LIMIT = PACKET_ROOM - sizeof(struct wire_record)
};

/* Registered memory for one operation: a message, or a piece of a remote copy. */
struct packet {
    struct fabric_operation operation;
    struct link link;
    struct ofi_channel *channel; /* to which it is sent */
    void *registration;
    size_t used; /* of `records`, or of `bytes` */
    struct remote_copy *copy;
    char *place; /* of the piece, in the copy's local buffer */
    union {
        struct {
            struct packet_header header;
            char records[PACKET_ROOM];
        };
        char bytes[PACKET_BYTES];
    };
};

extern struct packets {
    struct list unsent; /* channels with a packet or a report to send */
    int64_t in_flight;  /* sends and pieces that have not completed */
    bool refused;       /* since the last packets_flush(), the provider said to try again */
    bool polling;
    uint64_t polls;
} packets;

void packets_start(void);
struct packet *packet_take(struct ofi_channel *channel,
                           void (*finished)(struct fabric_operation *, size_t, int));
void packet_give_back(struct packet *packet);
void *packet_reserve(struct endpoint *peer, size_t bytes);
void packet_commit(struct endpoint *peer, size_t bytes, bool more_follows);
void packet_send_farewell(struct ofi_channel *channel);

/* The channel's endpoint has ended. What was committed still leaves, unless the peer is gone. */
void packets_close(struct ofi_channel *channel);

/* Hands the provider all that the windows allow; returns whether it took anything. */
bool packets_flush(void);
