/* What the libfabric transport keeps for one peer, from its endpoint's opening until the provider
 * has let go of everything that was meant for it.
 *
 * libfabric cannot tell a cut link from a stopped rank, or an exit from a pause, and a kernel can.
 * So a rank keeps an idle TCP connection, a lifeline, to one peer on each other host, and to any
 * peer that may have left. */
#pragma once

#include "process/process.h"
#include "transport/network/proof.h"
#include "transport/network/record.h"
#include "transport/ofi/fabric.h"

struct ofi_channel {
    struct endpoint *peer; /* NULL once it has ended */
    char *name;            /* of its endpoint on the fabric; NULL once that has become `address` */
    fi_addr_t address;
    struct process_id id;
    uint8_t key[SIPHASH_KEY_BYTES]; /* proves our packets to the peer */
    /* Two processes may part and meet again. These tell one meeting's packets from another's. */
    uint32_t life, peer_life;

    uint64_t sent, sent_and_delivered; /* our packets */
    uint64_t delivered, reported;      /* theirs, and how many of those we have told them of */
    struct packet *filling;            /* committed frames that have not been sent */
    struct list early;                 /* packets that overtook one before them, in order */
    struct list copies;                /* that are not wholly started: see remote.c */
    struct list flying;                /* copies of which the provider holds pieces */
    int sends, pieces;                 /* that the provider holds */
    struct burst burst;
    struct link link, unsent_link, copies_link;
    int64_t moved_at; /* when a check last found it idle or moving */
    bool moved;       /* an operation has completed since that check */
    bool is_unsent;
    bool needed;          /* we have sent it more than diagnosis */
    bool peer_took_leave; /* its latest packet was a farewell */
    bool has_died;
    bool written_off; /* nobody waits any more for what the provider holds */
    bool gone;        /* nothing more can be sent */
};

void ofi_channel_open(struct endpoint *peer);
void ofi_channel_close(struct endpoint *peer);

/* For a channel that still has a `name`. False to try again later. */
COLD bool ofi_channel_resolve(struct ofi_channel *channel);

/* An operation toward this peer has failed. */
COLD void ofi_channel_fail(struct ofi_channel *channel, const char *operation, int error);

/* Looks for peers that may have left, and frees the channels that are done with. */
void ofi_channels_check(int64_t now);

/* Whether anything for a peer that is still there has yet to leave. */
bool ofi_channels_busy(void);

/* Tells every peer that this process may now exit. */
void ofi_channels_take_leave(void);
