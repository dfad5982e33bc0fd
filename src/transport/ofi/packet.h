/* Frames in order over libfabric's datagrams, which are reliable but may complete in any order and
 * which a provider would buffer without limit.
 *
 * A packet holds whole records and has a sequence number. Invariant: a sender is never more than
 * PACKET_WINDOW packets ahead of what the receiver has said it has delivered. */
#pragma once

#include "transport/network/proof.h"
#include "transport/network/record.h"
#include "transport/ofi/fabric.h"

struct packet_header {
    int32_t from, to;
    uint64_t sequence;  /* from 1; 0 for a packet that only reports */
    uint64_t delivered; /* of the packets that went the other way */
    uint64_t proof;     /* of the above: a provider admits anyone */
};

static inline uint64_t packet_proof(const struct packet_header *header)
{
    return proof_of(header, offsetof(struct packet_header, proof));
}

enum {
    PACKET_WINDOW = 32,
    PACKET_BYTES = 16 * 1024, /* what the common providers send without a rendezvous of their own */
    PACKET_HEADER_BYTES = sizeof(struct packet_header),
    PACKET_ROOM = PACKET_BYTES - PACKET_HEADER_BYTES,
    OFI_FRAME_LIMIT = PACKET_ROOM - sizeof(struct record)
};

struct packet;

struct ofi_channel {
    struct endpoint *peer;
    fi_addr_t address;
    uint64_t sent, sent_and_delivered; /* our packets */
    uint64_t delivered, reported;      /* theirs, and how many of those we have told them of */
    struct packet *filling;            /* committed frames that have not been sent */
    struct list early;                 /* packets that overtook one before them, in order */
    struct burst burst;
    struct link unsent_link;
    bool is_unsent;
    bool gone;
};

extern struct packets {
    struct list unsent; /* channels with a packet or a report to send */
    int64_t in_flight;  /* sends that have not completed */
    bool refused;       /* since the last packets_flush(), the provider said to try again */
    bool polling;
    uint64_t polls;
} packets;

void packets_start(void);
void *packet_reserve(struct endpoint *peer, size_t bytes);
void packet_commit(struct endpoint *peer, size_t bytes, bool more_follows);

/* Hands the provider all that the windows allow; returns whether it took anything. */
bool packets_flush(void);

/* An operation toward this peer has failed. */
COLD void channel_fail(struct ofi_channel *channel, const char *operation, int error);
