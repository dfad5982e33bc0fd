/* Stands in for the launcher and the protocol, so that a test can drive one transport alone and
 * play all its peers. This process is rank OWN_RANK of a large job on one host. */
#pragma once

#include "base/clock.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "endpoint/frame.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { OWN_RANK = 5000, JOB_RANKS = 10000 };

extern struct mock {
    const struct transport *transport;
    frame_handler *on_frame;
    jmp_buf *on_refusal; /* where frame_refuse() goes; if NULL it fails the test */
    char card[512];      /* what every other rank has published */
    size_t card_bytes;
    bool enough; /* satisfies mock_intake */
} mock;

extern const struct intake mock_intake;

/* Seeded; below `limit`. */
size_t mock_random(size_t limit);

/* A rank that no test has used yet, below or above ours. */
int mock_fresh_rank(bool lower);
