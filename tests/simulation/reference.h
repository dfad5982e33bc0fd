/* The history of a simulated program, and a plain matcher that says whether MPI allows it. It knows
 * nothing of credit, queues or frames. */
#pragma once

#include "p2p/match/probe.h"

enum { HISTORY_LIMIT = 1024 };

struct message {
    int from, to, context, tag;
    int64_t bytes;
    bool synchronous;
    char *buffer; /* NULL once the send is done */
    struct request *request;
    bool consumed; /* the matcher's */
};

/* A receive, a matched probe with its receive, or a probe that saw something. */
struct want {
    int rank, context, source, tag;
    bool probe;
    int64_t room;
    char *buffer;
    struct request *request;
    struct arrival *claimed;
    bool awaits_receive; /* a matched probe whose message has not been asked for yet */
    uint64_t settled_at; /* when it was matched or cancelled; 0 before */
    bool matched;
    struct sighting seen; /* if matched */
};

/* Both in the order of the calls. */
extern struct history {
    struct message messages[HISTORY_LIMIT];
    struct want wants[HISTORY_LIMIT];
    int message_count, want_count;
} history;

static inline char payload_byte(const struct message *message, int64_t offset)
{
    return (char)((message - history.messages) * 37 + offset + offset / 251);
}

/* Checks the whole history. Nothing is in flight, so every match that can happen must have. */
void reference_check(void);

/* After reference_check(): the earliest message left that such a want could get, or NULL. */
struct message *reference_available(const struct want *want);
