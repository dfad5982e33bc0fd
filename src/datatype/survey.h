/* A layout as file access needs to see it: as displacements, many runs at a time. */
#pragma once

#include "datatype/datatype.h"

/* `count` runs of `each` bytes, `stride` apart. */
struct stripe {
    int64_t start, each, count, stride;
};

/* Like data_each_run(). With a base of NULL the addresses are displacements. */
void data_each_stripe(const struct data *data, int64_t offset, int64_t bytes,
                      void (*visit)(void *argument, struct stripe stripe), void *argument);

/* How the runs of one element follow each other in packed order. */
struct type_survey {
    int64_t runs;
    int64_t first_start, last_start, last_end;
    bool descends; /* a run starts before the previous one starts */
    bool overlaps; /* a run starts before the previous one ends */
};

/* Call with the lock held. */
struct type_survey datatype_survey(const struct datatype *type);
