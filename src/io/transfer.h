/* Moves one rank's bytes between its memory and its view of a file. This may block, so it runs
 * without the engine's lock. */
#pragma once

#include "io/storage.h"
#include "io/view.h"

/* Between memory and the view's bytes from `offset` on. */
struct file_transfer {
    struct storage *storage;
    bool writing;
    const struct view *view;
    int64_t offset;
    struct data memory;
    int64_t done;
};

/* Returns 0 or an errno. If `atomic`, no other atomic access touches those bytes meanwhile. */
int file_transfer_run(struct file_transfer *transfer, bool atomic);
