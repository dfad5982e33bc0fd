/* The other jobs that this process has been introduced to, and those of their ranks that it knows.
 *
 * A job is connected while a communicator here holds any of its ranks, and only then does its death
 * concern ours. It stays known for longer: while a group names it, or a rank of it that we may have
 * talked to lives. So two processes that connect again find their endpoints as they left them.
 *
 * Call everything here with the engine's lock held. */
#pragma once

#include "base/table.h"
#include "boot/herald_contact.h"
#include "boot/neighbour.h"
#include "process/process.h"

enum { CONTACT_ADDRESS_LIMIT = 1024 };

/* All that another process needs to reach this one. It travels between jobs. */
struct process_contact {
    struct process_id id;
    uint8_t secret[JOB_SECRET_BYTES];
    struct seat_contact seat;
    struct herald_contact herald;
    int32_t job_size;
    uint32_t address_bytes;
    char program[40], host[72];
    char address[]; /* on the network, if one has been started */
};

struct other_job {
    uint64_t id;
    int size;
    int first;                       /* the process number of its rank 0 */
    struct table contacts;           /* of struct process_contact, by rank */
    struct neighbour_job *neighbour; /* NULL unless we share memory with some of its ranks */
    struct process_contact *sample;  /* one of `contacts`, on this host if any is */
    int64_t references;              /* from groups */
    _Atomic int communicators;       /* the watching thread reads it, and nothing else with it */
    int64_t seen_dead_at;            /* the watching thread's own */
    /* Under fault tolerance: see comm/other_deaths.h. */
    int herald_socket;           /* -1 unless a thread listens there */
    struct table dead, finished; /* by rank */
    bool has_ended;              /* so every rank is one or the other */
};

extern struct other_jobs {
    struct other_job **by_number; /* in the order of `first` */
    int count;
    int connected;
    _Atomic bool closing; /* MPI has been finalized, so no death concerns us */
} other_jobs;

/* Fills in everything but the address and the herald. */
void jobs_describe_self(struct process_contact *contact);

/* Takes note of a contact that may be damaged, and is `bytes` long with its padding. Gives its
 * process number, or fails with `class`. */
int jobs_learn(const struct process_contact *contact, size_t bytes, int class, int *process);

/* Of a process that is not of our own job. A network may still hold the number of one that has been
 * forgotten: its job is then NULL, and its contact leads nowhere. */
struct other_job *job_of_process(int process);
const struct process_contact *job_contact_of(int process);

/* NULL if it is not known. */
struct other_job *job_with_id(uint64_t id);

/* A communicator that holds ranks of the job has been made, or with -1 destroyed. */
void job_count_communicator(struct other_job *other, int change);

void job_forget(struct other_job *other);
