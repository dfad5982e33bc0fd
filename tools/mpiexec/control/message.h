/* What the front and its agents say to each other, and how it is written on a pipe.
 *
 * An agent first writes a greeting of one line, and the front skips whatever a login script has
 * printed before it. A message is a header, its data and a newline, since srun holds back an
 * unfinished line. Both ends run the same version of Weir, as the greeting shows. */
#pragma once

#include "base/base.h"

#define GREETING_START "weir-agent "
#define GREETING_VERSION WEIR_VERSION " (protocol 2)"

enum { CHUNK_BYTES = 64 * 1024, MESSAGE_LIMIT = 512 << 20 };

/* The window for output is charged this much for each message, beside its data. */
enum { OUTPUT_OVERHEAD = 128 };

enum message_kind {
    /* From the front. */
    MESSAGE_ORDERS,       /* data: see orders.h */
    MESSAGE_CREDIT,       /* number: more bytes of output may be sent */
    MESSAGE_CLOSE_STREAM, /* number: nobody reads that stream any more */
    MESSAGE_INPUT,        /* data, or none at the end; the next waits for INPUT_TAKEN */
    MESSAGE_LAST_WORDS,   /* answered by LAST_WORDS_SAID */
    MESSAGE_FINISH,       /* every rank of the job has exited; answered by DONE */
    MESSAGE_KILL,         /* answered by DONE */

    /* In both directions. */
    MESSAGE_HEARTBEAT,
    MESSAGE_SIGNAL,    /* number: for the ranks, or one that asks an agent to end the job */
    MESSAGE_FENCE,     /* all ranks of a host have reached it, or all of the job */
    MESSAGE_LOOK_UP,   /* rank: whose addresses are wanted; number: the rank that asks */
    MESSAGE_ADDRESSES, /* rank: the one that asked; data */
    /* rank: it is gone for good. From an agent, number is its status and data says how; from the
     * front, number says whether its host is lost. */
    MESSAGE_DIED,
    MESSAGE_SUSPECT,  /* rank: is to be killed unless it has finished; number: see ACCUSER_SHIFT */
    MESSAGE_FINISHED, /* answers a SUSPECT that killed nobody, with the same rank and number */

    /* From an agent. */
    MESSAGE_OUTPUT, /* rank; number: the stream; data, or none when it is closed */
    MESSAGE_NOTICE, /* data: a line for the user */
    MESSAGE_INPUT_TAKEN,
    MESSAGE_ACTIVE,       /* rank: it is using MPI */
    MESSAGE_EXITED,       /* rank; number: see EXIT_STATE_SHIFT */
    MESSAGE_ABORTED,      /* rank; number: its status */
    MESSAGE_DESERTED,     /* rank; number: the pid of its MPI program, which died behind a script */
    MESSAGE_HERALD,       /* rank: it asks; number: see REQUEST_HERALD; answered by ADDRESSES */
    MESSAGE_ORPHAN_ENDED, /* number: the wait status of a job whose spawning rank had died */
    MESSAGE_FAILED,       /* number: the job's status; data: why */
    MESSAGE_LAST_WORDS_SAID,
    MESSAGE_DONE, /* no process is left, and all output has been sent */
    MESSAGE_KINDS
};

enum { EXIT_STATE_SHIFT = 16 }; /* the rank's state is above its wait status */

/* The accuser's rank is above the count of its slot's programs. It is -1 for another job's. */
enum { ACCUSER_SHIFT = 32 };

static inline int64_t accusation_make(int accuser, int programs)
{
    return accuser * ((int64_t)1 << ACCUSER_SHIFT) + (uint32_t)programs;
}

/* An agent's keeper exits with this once the agent has failed and all that it started is dead. */
enum { STATUS_HOST_CLEARED = 86 };

struct control_message {
    enum message_kind kind;
    int rank;
    int64_t number;
    const char *data;
    size_t bytes;
};

/* All zeroes is an empty buffer. */
struct byte_buffer {
    char *data;
    size_t bytes, room;
};

void buffer_add(struct byte_buffer *buffer, const void *data, size_t bytes);
void buffer_drop(struct byte_buffer *buffer, size_t bytes); /* from the front */

void message_write(struct byte_buffer *buffer, const struct control_message *message);

enum { MESSAGE_INCOMPLETE = 0, MESSAGE_DAMAGED = -1 };

/* Accepts any bytes at all. Returns how many the first message has, or one of the above. The
 * message points into `data`. */
ptrdiff_t message_read(const char *data, size_t bytes, struct control_message *message);
