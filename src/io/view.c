#include "io/view.h"

#include "base/error.h"

/* The standard names no class for these faults; this is the one that programs have met. */
static int order_check(const struct datatype *type, const char *name, bool writable)
{
    struct type_survey survey = datatype_survey(type);
    if (type->true_lower_bound < 0 || survey.descends)
        return fail(MPI_ERR_IO, "the displacements of %s must not be negative or decrease", name);
    if (survey.overlaps && writable)
        return fail(MPI_ERR_IO, "parts of %s overlap, but the file is open for writing", name);
    return MPI_SUCCESS;
}

int view_make(struct view *view, int64_t displacement, struct datatype *etype,
              struct datatype *filetype, const struct datarep *datarep, bool writable)
{
    if (etype->size == 0 ? filetype->size > 0 : filetype->size % etype->size != 0)
        return fail(MPI_ERR_TYPE, "filetype has %lld bytes, but must be made of etypes of %lld",
                    (long long)filetype->size, (long long)etype->size);
    TRY(order_check(etype, "etype", writable));
    TRY(order_check(filetype, "filetype", writable));
    struct datatype *unit, *tile;
    TRY(datarep_translate(datarep, etype, &unit));
    int64_t unit_size = MAX(unit->size, 1);
    datatype_release(unit);
    TRY(datarep_translate(datarep, filetype, &tile));
    struct type_survey survey = datatype_survey(tile);
    bool ascending = !survey.overlaps && tile->extent >= tile->true_extent;
    *view = (struct view){displacement, etype,     filetype,    datarep,
                          tile,         unit_size, survey.runs, ascending};
    datatype_retain(etype);
    datatype_retain(filetype);
    return MPI_SUCCESS;
}

void view_release(struct view *view)
{
    datatype_release(view->etype);
    datatype_release(view->filetype);
    datatype_release(view->tile);
}

struct data view_data(const struct view *view, const void *base)
{
    return (struct data){address_add(base, view->displacement), INT64_MAX, view->tile};
}

bool view_reaches(const struct view *view, int64_t end)
{
    int64_t low, high;
    if (end == 0 || view->tile->size == 0)
        return true;
    return datatype_span(view->tile, (end - 1) / view->tile->size + 1, &low, &high) &&
           low >= -view->displacement && high <= INT64_MAX - view->displacement;
}

static void position_note(void *position, struct stripe stripe)
{
    *(int64_t *)position = stripe.start;
}

int64_t view_position(const struct view *view, int64_t offset)
{
    struct data stream = view_data(view, NULL);
    int64_t position = view->displacement;
    if (view->tile->size > 0)
        data_each_stripe(&stream, offset, 1, position_note, &position);
    return position;
}

int64_t view_search(const struct view *view, int64_t position, int64_t low, int64_t high)
{
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (view_position(view, middle) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t view_end(const struct view *view, int64_t file_size)
{
    const struct datatype *tile = view->tile;
    int64_t beyond = MAX(file_size - view->displacement, 0), high;
    int64_t tiles = tile->extent > 0 ? beyond / tile->extent + 1 : 1;
    if (__builtin_mul_overflow(tiles, tile->size, &high))
        high = INT64_MAX - view->unit;
    return (view_search(view, file_size, 0, high) + view->unit - 1) / view->unit;
}
