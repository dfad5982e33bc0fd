/* Long posts in a ring are written by whichever kind of store is quicker; see base/streaming.h. A
 * writer marks the posts that it times, and their readers time them too. */
#pragma once

#include "base/streaming.h"
#include "datatype/datatype.h"

enum { POST_CLASSES = 4 }; /* by size, each four times the one before */

/* What a post tells its readers, in MARK_BITS bits. It is 0 unless the post is timed. */
enum { MARK_TIMED = 1, MARK_STREAMED = 2, MARK_CLASS_SHIFT = 2, MARK_BITS = 4 };

/* A writer's state. */
struct post_stores {
    bool streaming; /* the post that is being written */
    unsigned mark;
    struct store_choice choices[POST_CLASSES];
};

/* Chooses for a post of `bytes`. `reading` is the costs of one of its readers, by class. */
void post_stores_choose(struct post_stores *stores, struct copy_costs *reading, int64_t bytes);

/* Packs a part of `data` into that post. */
void post_stores_fill(struct post_stores *stores, char *post, struct data data, int64_t offset,
                      int64_t bytes);

/* Fetches the part of a marked post that we are about to use, and notes what that cost. */
void post_time_reading(struct copy_costs *reading, unsigned mark, const char *post, int64_t bytes);
