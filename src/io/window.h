/* A window is the stretch of a file that an aggregator reads or writes in one go. Shares are copied
 * in or out as they arrive, so its memory does not depend on how many ranks have one. Nothing here
 * needs the engine's lock. */
#pragma once

#include "io/share.h"

struct file_window {
    int64_t low, high; /* its positions */
    char *image;
    int64_t room;
    /* One byte for each unit of the image: 1 if some share covers it. Counting bytes would not do,
     * since ranks that overlap could hide a hole. */
    char *marks;
    int unit_shift; /* a unit divides every start and length that has been stored */
    bool marked;
};

/* Makes it empty, and moves it. A window that is all zeroes may be moved. */
void file_window_move(struct file_window *window, int64_t low, int64_t high);

/* The share must lie in the window. */
void file_window_store(struct file_window *window, const struct file_share *share);
void file_window_load(const struct file_window *window, const struct file_share *share);

/* These return 0 or an errno. A write leaves alone the bytes that no share has covered. */
int file_window_read(struct file_window *window, struct storage *storage);
int file_window_write(struct file_window *window, struct storage *storage);

void file_window_free(struct file_window *window);
