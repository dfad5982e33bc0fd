/* Sends and receives between processes, for communicators, collectives and everything else that
 * needs matched messages. All of it obeys the eager limit and the early-arrival budget. */
#pragma once

#include "p2p/request.h"

/* Inside the library; the public constants differ between ABIs. */
enum { ANY = -1, TAG_LIMIT = INT32_MAX };

/* A space in which messages match. Its id is the same on all ranks that share it, and is never
 * used again. Messages may arrive before the context is opened. */
struct context;

/* An id's low bits tell what the context is for; the rest names the communicator. */
enum context_use { CONTEXT_POINT_TO_POINT, CONTEXT_COLLECTIVE, CONTEXT_PARTITIONED, CONTEXT_SETUP };
enum { CONTEXT_USES = 4 };

struct context *context_open(uint64_t id);

/* No more receives will be posted, so what none of them matches is discarded. */
void context_seal(struct context *context);

/* Seals it. The context lives on while operations use it. */
void context_close(struct context *context);

/* MPI_Ibarrier has given the program this handle, on the communicator that `context` carries the
 * program's messages for. See match/round.h. */
void context_note_barrier(struct context *context, uint32_t request);

/* The other end of a message. */
struct route {
    struct context *context;
    int peer;   /* its process; ANY in a wildcard receive */
    int source; /* the sender's rank in the communicator, ours when sending; or ANY */
    int tag;    /* 0 to TAG_LIMIT, or ANY in a receive */
};

void p2p_start(void);

/* Blocking. `outcome` may be NULL; it gets source, tag and bytes. Truncation is returned. */
int p2p_send(const struct route *to, const struct data *data);
int p2p_ssend(const struct route *to, const struct data *data);
int p2p_receive(const struct route *from, const struct data *data, struct request *outcome);

/* Sends a small message without a request if it can go at once; false if nothing was done. */
bool p2p_try_send(const struct route *to, const struct data *data);

/* Non-blocking. The request may be done on return. It holds a reference to the datatype. Free it
 * with p2p_free(): at once if it is done, otherwise when it is. */
struct request *p2p_isend(const struct route *to, const struct data *data);
struct request *p2p_issend(const struct route *to, const struct data *data);
struct request *p2p_ireceive(const struct route *from, const struct data *data);
void p2p_free(struct request *request);

/* Waits for a request of the library's own, frees it, and returns its error. */
static inline int p2p_conclude(struct request *request)
{
    request_wait(request);
    int error = request_error(request);
    p2p_free(request);
    return error;
}

/* WEIR_PROGRESS=wait: begins what the non-blocking calls have only recorded, so that a blocking
 * call keeps its place behind them. */
static inline void recorded_operations_begin(void)
{
    if (unlikely(settings.progress == PROGRESS_WAIT))
        tasks_run();
}

/* Visits the envelope of each stored early arrival, oldest first within a context. */
void p2p_each_early_arrival(void (*visit)(const struct event *message, void *argument),
                            void *argument);

/* Whether someone observes the steps of each request. The report does not: it needs only what the
 * short paths, which make no request, tell it as well. */
static inline bool requests_observed(void)
{
    return events_wanted & ~(1U << EVENT_MESSAGE_SENT | 1U << EVENT_TRANSFER_BEGIN);
}

/* What observers are told that filling or emptying this buffer is. */
static inline enum work work_of_moving(const struct data *data)
{
    return data->type ? WORK_PACKING : WORK_COPYING;
}
