#include "io/share.h"

#include <stdlib.h>

struct stripe *file_share_stripes(struct file_share *share)
{
    if (!share->stripes)
        share->stripes = memory_allocate(SHARE_STRIPES * sizeof *share->stripes);
    return share->stripes;
}

static char *staging_of(struct file_share *share)
{
    if (!share->staging)
        share->staging = memory_allocate(SHARE_BYTES);
    return share->staging;
}

static void stripe_add(void *argument, struct stripe stripe)
{
    struct file_share *share = argument;
    if (share->stripe_count == SHARE_STRIPES)
        return;
    share->stripes[share->stripe_count++] = stripe;
    share->bytes += stripe.each * stripe.count;
}

void file_share_take(struct file_share *share, const struct file_transfer *transfer, int64_t offset,
                     int64_t end, int64_t limit)
{
    const struct view *view = transfer->view;
    const struct data *memory = &transfer->memory;
    struct data stream = view_data(view, NULL);
    end = offset + MIN(end - offset, SHARE_BYTES);
    if (view_position(view, end - 1) >= limit)
        end = view_search(view, limit, offset, end);
    file_share_stripes(share);
    share->offset = offset - transfer->offset;
    share->stripe_count = share->bytes = 0;
    /* In steps that double, so that a walk never goes far past the last stripe that fits. */
    for (int64_t step = SHARE_STRIPES * MIN(view_run_bytes(view), SHARE_BYTES);
         offset + share->bytes < end && share->stripe_count < SHARE_STRIPES; step *= 2)
        data_each_stripe(&stream, offset + share->bytes, MIN(step, end - offset - share->bytes),
                         stripe_add, share);
    share->data = memory->type ? staging_of(share) : address_add(memory->base, share->offset);
    if (memory->type && transfer->writing)
        data_pack(memory, share->offset, share->data, share->bytes);
}

void file_share_deliver(const struct file_share *share, const struct file_transfer *transfer)
{
    if (transfer->memory.type && !transfer->writing)
        data_unpack(&transfer->memory, share->offset, share->data, share->bytes);
}

bool file_share_accept(struct file_share *share, int64_t count, int64_t low, int64_t high)
{
    share->stripe_count = count;
    share->bytes = 0;
    share->data = staging_of(share);
    for (int64_t i = 0; i < count; i++) {
        struct stripe stripe = share->stripes[i];
        if (stripe.start < low || stripe.each < 1 || stripe.each > high - stripe.start ||
            stripe.count < 1)
            return false;
        if (stripe.count > 1 &&
            (stripe.stride < stripe.each ||
             stripe.count - 1 > (high - stripe.start - stripe.each) / stripe.stride))
            return false;
        low = stripe.start + (stripe.count - 1) * stripe.stride + stripe.each;
        share->bytes += stripe.count * stripe.each;
    }
    return share->bytes <= SHARE_BYTES;
}

void file_share_free(struct file_share *share)
{
    free(share->stripes);
    free(share->staging);
}
