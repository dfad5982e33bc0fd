/* A rank's view of a file: the bytes that it can reach, as one endless stream. An "offset" counts
 * bytes of that stream, and a "position" counts bytes of the file. */
#pragma once

#include "datatype/survey.h"
#include "io/datarep.h"

struct view {
    int64_t displacement;
    struct datatype *etype, *filetype; /* as the program gave them */
    const struct datarep *datarep;
    struct datatype *tile; /* the filetype as it lies in the file */
    int64_t unit;          /* the size of an etype there */
    int64_t runs;          /* in a tile */
    bool ascending;        /* positions rise strictly with offsets, from tile to tile too */
};

int view_make(struct view *view, int64_t displacement, struct datatype *etype,
              struct datatype *filetype, const struct datarep *datarep, bool writable);
void view_release(struct view *view);

/* The mean length of its runs. The view must have bytes. */
static inline int64_t view_run_bytes(const struct view *view)
{
    return view->tile->size / view->runs;
}

/* The stream, for a file whose position 0 is at `base`. */
struct data view_data(const struct view *view, const void *base);

/* Whether the stream's bytes before `end` lie at positions that a file can have. The functions
 * below take only such offsets. */
bool view_reaches(const struct view *view, int64_t end);

int64_t view_position(const struct view *view, int64_t offset);

/* The first offset in [low, high] whose byte is at or beyond `position`, or `high`. */
int64_t view_search(const struct view *view, int64_t position, int64_t low, int64_t high);

/* The end of a file of that size, in etypes. */
int64_t view_end(const struct view *view, int64_t file_size);
