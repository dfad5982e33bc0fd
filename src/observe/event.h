/* What the library tells its observers: MPI_T, the report, the trace and the checker all read
 * these. Everything is raised with the engine's lock held, behind one predictable test. */
#pragma once

#include "datatype/datatype.h"

/* True while anyone listens. */
extern bool observing;

/* True while the report is being recorded, so that stamps travel: see endpoint/stamp.h. */
extern bool stamping;

/* The MPI call that this thread is in. `name` is NULL on the helper thread. */
struct call {
    const char *name; /* a string constant, so equal calls have equal pointers */
    const void *site; /* the return address in the program */
};
extern THREAD_LOCAL struct call current_call;

enum protocol { PROTOCOL_EAGER, PROTOCOL_RENDEZVOUS, PROTOCOL_HELD };

enum event_kind {
    EVENT_REQUEST_ACTIVATE, /* `cancelled` if a send that was done is revived to be cancelled */
    EVENT_REQUEST_MATCH_EARLY,
    EVENT_REQUEST_INSERT_POSTED,
    EVENT_REQUEST_REMOVE_POSTED,
    EVENT_TRANSFER_BEGIN,    /* of a receive: the match, with the message's peer, tag and bytes */
    EVENT_TRANSFER_CONTINUE, /* `bytes` moved just now */
    EVENT_TRANSFER_END,
    EVENT_REQUEST_COMPLETE, /* a receive now has its true peer, tag and bytes */
    EVENT_REQUEST_NOTIFY,   /* the program has been told; only `request` is set */
    EVENT_MESSAGE_SENT,     /* once a message, when its `protocol` is settled */
    EVENT_MESSAGE_ARRIVED,
    EVENT_MESSAGE_INSERT_EARLY,
    EVENT_MESSAGE_REMOVE_EARLY,
    EVENT_MESSAGE_MATCH_POSTED,
    EVENT_MESSAGE_DISCARDED, /* unreceived when its communicator went away */
    EVENT_SEARCH_POSTED_BEGIN,
    EVENT_SEARCH_POSTED_END,
    EVENT_SEARCH_EARLY_BEGIN,
    EVENT_SEARCH_EARLY_END,
    EVENT_CREDIT_REQUESTED, /* the credit events set only `peer` and `bytes` */
    EVENT_CREDIT_GRANTED,
    EVENT_CREDIT_REFUSED,
    EVENT_CREDIT_RECALLED,
    EVENT_SEND_HELD,
    EVENT_SEND_RELEASED,
    EVENT_KINDS
};

struct event {
    const void *request; /* identifies a send or receive while it is active; may be NULL */
    const struct data *data;
    uint64_t context;
    int peer; /* a job rank, or -1 for any */
    int tag;  /* negative for any */
    int64_t bytes;
    bool sending;
    bool cancelled;
    enum protocol protocol;
};

/* Why a call is idle. */
enum cause {
    CAUSE_LATE_SENDER,
    CAUSE_LATE_RECEIVER,
    CAUSE_NO_CREDIT,
    CAUSE_TRANSPORT_FULL,
    CAUSE_STRAGGLER, /* of a collective, or of a one-sided synchronization */
    CAUSE_IN_FLIGHT, /* matched, and the peer or the network is moving the data */
    CAUSE_PROGRAM,   /* a generalized request, file I/O or another thread: no peer is to blame */
    CAUSES
};

struct blocker {
    enum cause cause;
    int peer; /* a job rank, or -1 for any or none */
    int tag;  /* negative for any or none */
    uint64_t context;
    int64_t bytes;
    bool sending;
    bool synchronous;    /* a send that no amount of buffering would let through */
    bool one_of_several; /* other peers count as much as this one, as in MPI_Waitany */
};

/* A bit for each kind that someone listens to. */
extern uint32_t events_wanted;
#define EVENT_WANTED(kind) unlikely(events_wanted >> (kind)&1)

#define EVENT(kind, ...)                                                                           \
    do {                                                                                           \
        if (EVENT_WANTED(kind))                                                                    \
            event_raise(kind, &(struct event){__VA_ARGS__});                                       \
    } while (0)

void event_raise(enum event_kind kind, const struct event *event);

/* `current_call` has begun, or is about to return. Calls nest when a callback makes one. */
struct script_stack;
void event_call_begin(const struct script_stack *script /* or NULL */);
void event_call_end(void);

/* This thread has run out of work and waits for `blocker`; it has work again, or is done. */
void event_idle_begin(const struct blocker *blocker);
void event_idle_end(void);

/* This call has polled for `blocker` and found nothing, so its time was waiting. */
void event_poll_failed(const struct blocker *blocker);

/* A poll has found nothing and gives up its core. That is waiting too, for what the latest failed
 * poll was, even if another thread completes the request meanwhile. */
void event_poll_yields(void);

/* What a call is doing when it is not idle. */
enum work {
    WORK_MATCHING, /* and all that is too brief to time apart */
    WORK_COPYING,
    WORK_PACKING,
    WORK_REDUCING,
    WORK_SYSTEM, /* file I/O */
    WORKS
};

/* Reading the clock around less than this would cost more than the work itself. */
enum { WORK_TIMED_BYTES = 4096 };

/* Runs `statement`, which handles `bytes` on behalf of a job rank or -1, and accounts for it. */
#define WORK(work, peer, bytes, statement)                                                         \
    do {                                                                                           \
        bool timed_ = unlikely(observing) && (bytes) >= WORK_TIMED_BYTES;                          \
        if (timed_)                                                                                \
            event_work_begin(work, peer);                                                          \
        statement;                                                                                 \
        if (timed_)                                                                                \
            event_work_end();                                                                      \
    } while (0)

void event_work_begin(enum work work, int peer);
void event_work_end(void);

/* The helper thread has taken the engine; it is giving it back, having found work or not. */
void event_helper_begin(void);
void event_helper_end(bool worked);
