/* The critical path that ends at this rank: the longest chain of useful time, from stretch to
 * stretch across messages. It travels in stamps, and the longer of two wins.
 *
 * Its length is exact. Of its parts it keeps the heaviest few, in tables of a fixed size: a new
 * part takes the place and the weight of the lightest, so one that comes in small steps still
 * gets in. Invariant: a part's `time` is never more than its true time. Times are nanoseconds. */
#pragma once

#include "base/base.h"

#include <stdio.h>

enum { CRITICAL_PARTS = 10 };

struct critical_part {
    int32_t rank; /* -1 in the table by stretch */
    uint32_t stretch;
    int64_t weight, time;
};

struct critical_path {
    int64_t length;
    struct critical_part by_stretch[CRITICAL_PARTS], by_rank[CRITICAL_PARTS];
};

void critical_path_add(struct critical_path *path, int rank, uint32_t stretch, int64_t time);

/* Writes it as a JSON object. */
void critical_path_write(FILE *out, const struct critical_path *path);
