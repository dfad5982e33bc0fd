#include "io/transfer.h"

#include <stdlib.h>

/* The most that is packed, sieved or patched at a time. */
#define PIECE_BYTES MIB

/* Moves one run of memory, a batch of the file's runs at a time. */
struct mover {
    struct file_transfer *transfer;
    char *memory;
    struct file_run runs[STORAGE_BATCH];
    int count;
    bool stopped;
    int error;
};

static void mover_flush(struct mover *mover)
{
    struct file_transfer *transfer = mover->transfer;
    int64_t bytes = 0, before = transfer->done;
    for (int i = 0; i < mover->count; i++)
        bytes += mover->runs[i].bytes;
    if (!mover->stopped)
        mover->error = storage_move_runs(transfer->storage, transfer->writing, mover->memory,
                                         mover->runs, mover->count, &transfer->done);
    mover->stopped |= transfer->done != before + bytes;
    mover->memory += bytes;
    mover->count = 0;
}

static void mover_add(void *argument, struct stripe stripe)
{
    struct mover *mover = argument;
    for (int64_t i = 0; i < stripe.count && !mover->stopped; i++) {
        int64_t position = stripe.start + i * stripe.stride;
        struct file_run *last = mover->count > 0 ? &mover->runs[mover->count - 1] : NULL;
        if (last && position == last->position + last->bytes) {
            last->bytes += stripe.each;
            continue;
        }
        if (mover->count == STORAGE_BATCH)
            mover_flush(mover);
        mover->runs[mover->count++] = (struct file_run){position, stripe.each};
    }
}

static int move_run_by_run(struct file_transfer *transfer, char *memory, int64_t bytes)
{
    struct mover mover = {.transfer = transfer, .memory = memory};
    struct data stream = view_data(transfer->view, NULL);
    data_each_stripe(&stream, transfer->offset + transfer->done, bytes, mover_add, &mover);
    mover_flush(&mover);
    return mover.error;
}

/* Data sieving: reads across the gaps, and picks the runs out. */
static int read_by_sieving(struct file_transfer *transfer, char *memory, int64_t bytes)
{
    const struct view *view = transfer->view;
    int64_t offset = transfer->offset + transfer->done, end = offset + bytes;
    int64_t last = view_position(view, end - 1);
    char *image = memory_allocate((size_t)MIN(PIECE_BYTES, last + 1 - view_position(view, offset)));
    int error = 0;
    for (bool more = true; more && offset < end;) {
        int64_t start = view_position(view, offset), got = 0;
        int64_t wanted = MIN(PIECE_BYTES, last + 1 - start);
        error = storage_move(transfer->storage, false, image, wanted, start, &got);
        int64_t taken = view_search(view, start + got, offset, end) - offset;
        struct data stream = view_data(view, address_add(image, -start));
        data_pack(&stream, offset, memory, taken);
        memory += taken;
        offset += taken;
        transfer->done += taken;
        more = got == wanted;
    }
    free(image);
    return error;
}

/* The view's `bytes` from `offset` on, the first of which lies at the position `low`. */
struct view_piece {
    const struct view *view;
    int64_t offset, bytes, low;
    const char *memory;
};

static void view_piece_store(void *argument, char *image)
{
    const struct view_piece *piece = argument;
    struct data stream = view_data(piece->view, address_add(image, -piece->low));
    data_unpack(&stream, piece->offset, piece->memory, piece->bytes);
}

static int write_by_patching(struct file_transfer *transfer, char *memory, int64_t bytes)
{
    const struct view *view = transfer->view;
    int64_t offset = transfer->offset + transfer->done, end = offset + bytes;
    int error = 0;
    while (offset < end && !error) {
        int64_t low = view_position(view, offset);
        int64_t taken =
            view_search(view, low + MIN(PIECE_BYTES, INT64_MAX - low), offset, end) - offset;
        struct view_piece piece = {view, offset, taken, low, memory};
        struct patch patch = {.low = low,
                              .high = view_position(view, offset + taken - 1) + 1,
                              .runs = taken / view_run_bytes(view),
                              .last_byte = memory + taken - 1,
                              .fill = view_piece_store,
                              .argument = &piece};
        if (patch.high - low > taken && storage_patch(transfer->storage, &patch))
            transfer->done += taken;
        else
            error = move_run_by_run(transfer, memory, taken);
        memory += taken;
        offset += taken;
    }
    return error;
}

static bool runs_lie_close(const struct file_transfer *transfer, int64_t bytes)
{
    const struct view *view = transfer->view;
    const struct datatype *tile = view->tile;
    int64_t pitch = storage_call_cost(transfer->storage);
    bool in_one_tile = (transfer->offset + transfer->done) % tile->size + bytes <= tile->size;
    return view->ascending && !tile->dense && tile->true_extent / view->runs <= pitch &&
           (in_one_tile || tile->extent / view->runs <= pitch);
}

static int move_contiguous(struct file_transfer *transfer, char *memory, int64_t bytes)
{
    if (!runs_lie_close(transfer, bytes))
        return move_run_by_run(transfer, memory, bytes);
    return (transfer->writing ? write_by_patching : read_by_sieving)(transfer, memory, bytes);
}

static int move_all(struct file_transfer *transfer)
{
    const struct data *memory = &transfer->memory;
    if (!memory->type)
        return move_contiguous(transfer, memory->base, memory->bytes);
    char *piece = memory_allocate((size_t)MIN(PIECE_BYTES, memory->bytes));
    int error = 0;
    for (int64_t at = 0; at < memory->bytes && transfer->done == at && !error; at += PIECE_BYTES) {
        int64_t bytes = MIN(PIECE_BYTES, memory->bytes - at);
        if (transfer->writing)
            data_pack(memory, at, piece, bytes);
        error = move_contiguous(transfer, piece, bytes);
        if (!transfer->writing)
            data_unpack(memory, at, piece, transfer->done - at);
    }
    free(piece);
    return error;
}

int file_transfer_run(struct file_transfer *transfer, bool atomic)
{
    const struct view *view = transfer->view;
    struct storage *storage = transfer->storage;
    if (transfer->memory.bytes == 0)
        return 0;
    if (!atomic && !(transfer->writing && storage->locks_writes))
        return move_all(transfer);
    int64_t low = 0, bytes = 0; /* the whole file */
    if (view->ascending) {
        low = view_position(view, transfer->offset);
        bytes = view_position(view, transfer->offset + transfer->memory.bytes - 1) + 1 - low;
    }
    int number = storage_lock(storage, transfer->writing, low, bytes);
    return number ? number : storage_unlock(storage, move_all(transfer));
}
