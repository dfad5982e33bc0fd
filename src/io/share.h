/* A share is a bounded piece of one rank's bytes in a collective access: where they lie in the
 * file, and the bytes themselves. A rank sends an aggregator as many shares as a window takes. */
#pragma once

#include "io/transfer.h"

enum { SHARE_BYTES = 256 * KIB, SHARE_STRIPES = 2048 };

struct file_share {
    struct stripe *stripes; /* in ascending order; has room for SHARE_STRIPES */
    int64_t stripe_count, bytes;
    char *data;     /* in the program's buffer, or in `staging` */
    char *staging;  /* NULL, or SHARE_BYTES */
    int64_t offset; /* in the transfer's memory, on the rank whose share it is */
};

/* Takes as many of the view's bytes from `offset` on as fit, with their data if they are to be
 * written. It takes none at or beyond the offset `end` or the position `limit`. */
void file_share_take(struct file_share *share, const struct file_transfer *transfer, int64_t offset,
                     int64_t end, int64_t limit);

/* Hands what was read into this rank's share to the program's buffer. */
void file_share_deliver(const struct file_share *share, const struct file_transfer *transfer);

/* The room into which another rank's stripes are received. */
struct stripe *file_share_stripes(struct file_share *share);

/* Makes room for the data of `count` stripes from another rank. False unless they ascend, lie in
 * the positions [low, high), and fit in a share. */
bool file_share_accept(struct file_share *share, int64_t count, int64_t low, int64_t high);

void file_share_free(struct file_share *share);
