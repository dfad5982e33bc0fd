#include "io/window.h"

#include "datatype/strided.h"

#include <stdlib.h>

void file_window_move(struct file_window *window, int64_t low, int64_t high)
{
    if (high - low > window->room) {
        file_window_free(window);
        window->room = high - low;
        window->image = memory_allocate((size_t)window->room);
        window->marks = NULL;
    }
    window->low = low;
    window->high = high;
    window->marked = false;
}

static int64_t unit_count(const struct file_window *window)
{
    return ((window->high - window->low - 1) >> window->unit_shift) + 1;
}

/* Makes the units small enough for this share. Only the marks in use ever take memory. */
static void marks_refine(struct file_window *window, const struct file_share *share)
{
    int64_t bits = window->marked ? (int64_t)1 << window->unit_shift : SHARE_BYTES;
    for (int64_t i = 0; i < share->stripe_count; i++) {
        struct stripe stripe = share->stripes[i];
        bits |= (stripe.start - window->low) | stripe.each | stripe.stride;
    }
    int shift = __builtin_ctzll((uint64_t)bits), finer = window->unit_shift - shift;
    window->unit_shift = shift;
    if (!window->marks)
        window->marks = memory_allocate((size_t)window->room);
    char *marks = window->marks;
    if (!window->marked)
        memset(marks, 0, (size_t)unit_count(window));
    else if (finer > 0)
        for (int64_t unit = unit_count(window) - 1; unit > 0; unit--)
            marks[unit] = marks[unit >> finer];
    window->marked = true;
}

static void marks_set(struct file_window *window, struct stripe stripe)
{
    enum { ONES = 4096 };
    __extension__ static const char ones[ONES] = {[0 ... ONES - 1] = 1};
    int shift = window->unit_shift;
    char *first = window->marks + ((stripe.start - window->low) >> shift);
    int64_t each = stripe.each >> shift, stride = stripe.stride >> shift;
    int64_t batch = MAX(ONES / each, 1);
    for (int64_t i = 0; i < stripe.count; i += batch) {
        if (batch == 1)
            memset(first + i * stride, 1, (size_t)each);
        else
            strided_copy(first + i * stride, stride, ones, each, each,
                         MIN(batch, stripe.count - i));
    }
}

void file_window_store(struct file_window *window, const struct file_share *share)
{
    const char *data = share->data;
    marks_refine(window, share);
    for (int64_t i = 0; i < share->stripe_count; i++) {
        struct stripe stripe = share->stripes[i];
        strided_copy(window->image + (stripe.start - window->low), stripe.stride, data, stripe.each,
                     stripe.each, stripe.count);
        marks_set(window, stripe);
        data += stripe.each * stripe.count;
    }
}

void file_window_load(const struct file_window *window, const struct file_share *share)
{
    char *data = share->data;
    for (int64_t i = 0; i < share->stripe_count; i++) {
        struct stripe stripe = share->stripes[i];
        strided_copy(data, stripe.each, window->image + (stripe.start - window->low), stripe.stride,
                     stripe.each, stripe.count);
        data += stripe.each * stripe.count;
    }
}

int file_window_read(struct file_window *window, struct storage *storage)
{
    int64_t bytes = window->high - window->low, got = 0;
    int number = storage_move(storage, false, window->image, bytes, window->low, &got);
    memset(window->image + got, 0, (size_t)(bytes - got));
    return number;
}

/* Covered bytes that have no hole between them, as offsets in the image. */
struct covered {
    int64_t start, end;
};

/* Moves on to the next covered bytes. Start from all zeroes. */
static bool covered_next(const struct file_window *window, struct covered *covered)
{
    int shift = window->unit_shift;
    const char *marks = window->marks, *end = marks + unit_count(window);
    const char *from = marks + (covered->end >> shift);
    const char *first = memchr(from, 1, (size_t)(end - from));
    if (!first)
        return false;
    const char *hole = memchr(first, 0, (size_t)(end - first));
    *covered = (struct covered){(first - marks) << shift, ((hole ? hole : end) - marks) << shift};
    return true;
}

static void covered_store(void *argument, char *image)
{
    const struct file_window *window = argument;
    struct covered covered = {0};
    covered_next(window, &covered);
    int64_t first = covered.start;
    do
        bytes_copy(image + (covered.start - first), window->image + covered.start,
                   covered.end - covered.start);
    while (covered_next(window, &covered));
}

static struct patch patch_of(struct file_window *window)
{
    struct patch patch = {.fill = covered_store, .argument = window};
    for (struct covered covered = {0}; covered_next(window, &covered); patch.runs++) {
        if (patch.runs == 0)
            patch.low = window->low + covered.start;
        patch.high = window->low + covered.end;
        patch.last_byte = window->image + covered.end - 1;
    }
    return patch;
}

static int covered_write(const struct file_window *window, const struct storage *storage,
                         const struct patch *patch)
{
    if (storage_patch(storage, patch))
        return 0;
    int number = 0;
    int64_t done = 0;
    for (struct covered covered = {0}; !number && covered_next(window, &covered);)
        number = storage_move(storage, true, window->image + covered.start,
                              covered.end - covered.start, window->low + covered.start, &done);
    return number;
}

int file_window_write(struct file_window *window, struct storage *storage)
{
    if (!window->marked)
        return 0;
    struct patch patch = patch_of(window);
    if (!storage->locks_writes)
        return covered_write(window, storage, &patch);
    int number = storage_lock(storage, true, patch.low, patch.high - patch.low);
    return number ? number : storage_unlock(storage, covered_write(window, storage, &patch));
}

void file_window_free(struct file_window *window)
{
    free(window->image);
    free(window->marks);
}
