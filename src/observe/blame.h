/* Following each wait to the rank and the stretch of computing that caused it.
 *
 * A stamp goes ahead of a rank's frames to a peer, at most once in STAMP_PERIOD. It tells what the
 * sender has done since its previous stamp to that peer. The receiver has been adding up its waits
 * for the sender, and now divides them:
 *
 *  1. as much as the sender computed longer than the receiver goes to the sender's longest stretch;
 *  2. as much as the sender waited itself goes to the origins of its waits, the latest first;
 *  3. the rest goes to that stretch again, up to all that the sender computed.
 *
 * What remains was the time of the messages themselves, and is blamed on nobody.
 * Invariant: memory follows the number of peers, and never the length of the run. */
#pragma once

#include "base/clock.h"
#include "observe/critical_path.h"

#define STAMP_PERIOD (50 * MICROSECOND)

enum { STAMP_DEBTS = 6 };

struct call_path;

/* Waiting that was caused by one stretch of one rank. */
struct blame_debt {
    int32_t origin;
    uint32_t stretch;
    int64_t time;
};

/* Times are nanoseconds. */
struct stamp {
    int64_t useful, waited; /* since the sender's start */
    uint32_t stretch;       /* the longest since the previous stamp */
    int32_t debt_count;
    struct blame_debt debts[STAMP_DEBTS]; /* since the previous stamp, the latest first */
    struct critical_path path;
};

void blame_start(void);

/* This rank has computed, or has waited for a peer, which may be -1 for any. Times are ticks. */
void blame_note_stretch(uint32_t stretch, int64_t ticks, int64_t now);
void blame_note_wait(const struct call_path *path, int cause, int peer, int64_t ticks);

/* A call has returned. If it waited long for any rank and no stamp came, none will explain it. */
void blame_end_wait_for_any(void);

/* Whether the next frame to this peer should follow a stamp. `now` is in ticks. */
bool blame_stamp_is_due(int peer, int64_t now);

void blame_write_stamp(int peer, struct stamp *stamp, int64_t now);

/* A stamp has come. If the program is computing, it is kept until blame_read_kept_stamps(), so that
 * the whole of that stretch counts in the comparison. */
void blame_read_stamp(int peer, const struct stamp *stamp, bool computing);
void blame_read_kept_stamps(void);

/* Writes JSON: the rank's "useful_ns", "blame" and "critical_path". */
void blame_write(FILE *out);
