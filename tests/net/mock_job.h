/* Stands in for the launcher and the protocol, so that a test can drive one transport alone and
 * play all its peers. This process is rank OWN_RANK of a large job on one host. */
#pragma once

#include "base/clock.h"
#include "base/settings.h"
#include "endpoint/frame.h"
#include "process/process.h"
#include "transport/network/address.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { OWN_RANK = 5000, JOB_RANKS = 10000 };

/* The second is another job, whose processes are numbered from JOB_RANKS on. */
enum { OWN_JOB = 7, OTHER_JOB = 3 };

extern struct mock {
    const struct transport *transport;
    frame_handler *on_frame;
    jmp_buf *on_refusal;        /* where frame_refuse() goes; if NULL it fails the test */
    bool enough;                /* a poll is to stop delivering */
    struct listeners listeners; /* what every other rank has published */
} mock;

/* Makes this the transport of every endpoint. */
void mock_use(const struct transport *transport);

void mock_poll(void);

/* Seeded; below `limit`. */
size_t mock_random(size_t limit);

/* A rank that no test has used yet, below or above ours. */
int mock_fresh_rank(bool lower);
