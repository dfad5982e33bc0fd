#include "rma/conflict.h"

#include "endpoint/outbox.h"

#include <search.h>
#include <stdlib.h>

struct touched_range {
    struct region region; /* first, for region_compare() */
    uint64_t site;
};

/* What one origin's incomplete operations touch. */
struct origin_notes {
    struct link link;
    struct target *origin;
    uint64_t fences;
    void *trees[TOUCH_KINDS]; /* of ranges that do not overlap */
};

static void forget(struct origin_notes *notes, bool only_fetches)
{
    for (int touch = 0; touch < TOUCH_KINDS; touch++) {
        if (!only_fetches || touch & TOUCH_FETCHES) {
            tdestroy(notes->trees[touch], free);
            notes->trees[touch] = NULL;
        }
    }
    if (only_fetches)
        return;
    list_remove(&notes->origin->window->notes, &notes->link);
    notes->origin->notes = NULL;
    free(notes);
}

void conflicts_retract(struct target *origin, bool only_fetches)
{
    if (origin->notes)
        forget(origin->notes, only_fetches);
}

static void forget_before(struct window *window, uint64_t fences)
{
    LIST_EACH_SAFE (link, &window->notes) {
        struct origin_notes *notes = CONTAINER_OF(link, struct origin_notes, link);
        if (notes->fences < fences)
            forget(notes, false);
    }
}

void conflicts_forget_all(struct window *window)
{
    forget_before(window, UINT64_MAX);
}

/* Each origin hears once of each of its call sites. */
static void tell(const struct target *origin, struct conflict_report report)
{
    static struct table told;
    uint64_t key = report.site * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)origin->process;
    if (table_get(&told, key))
        return;
    table_put(&told, key, &told);
    report.kind = FRAME_CONFLICT;
    report.target_rank = origin->window->comm->rank;
    frame_send(endpoint_of(origin->process), &report, sizeof report, NULL, 0);
}

static void compare(const struct target *origin, const struct access_note *note,
                    struct region region, const struct origin_notes *others)
{
    for (unsigned touch = 0; touch < TOUCH_KINDS; touch++) {
        if (!((touch | note->touch) & TOUCH_WRITES) || touch & note->touch & TOUCH_ATOMIC)
            continue;
        struct touched_range **found = tfind(&region, &others->trees[touch], region_compare);
        if (!found)
            continue;
        uint64_t offset = MAX(region.begin, (*found)->region.begin);
        bool own = others->origin == origin;
        tell(origin, (struct conflict_report){.other_touch = (uint8_t)touch,
                                              .other_rank = others->origin->rank,
                                              .site = note->site,
                                              .other_site = own ? (*found)->site : 0,
                                              .offset = offset});
        if (!own)
            tell(others->origin, (struct conflict_report){.other_touch = (uint8_t)note->touch,
                                                          .other_rank = origin->rank,
                                                          .site = (*found)->site,
                                                          .offset = offset});
    }
}

/* A range takes in those of its kind that it overlaps. */
static void remember(struct target *origin, const struct access_note *note, struct region region)
{
    if (!origin->notes) {
        origin->notes = memory_allocate(sizeof *origin->notes);
        *origin->notes = (struct origin_notes){.origin = origin, .fences = note->fences};
        list_append(&origin->window->notes, &origin->notes->link);
    }
    void **tree = &origin->notes->trees[note->touch];
    for (struct touched_range **found; (found = tfind(&region, tree, region_compare));) {
        struct touched_range *old = *found;
        region =
            (struct region){MIN(region.begin, old->region.begin), MAX(region.end, old->region.end)};
        tdelete(old, tree, region_compare);
        free(old);
    }
    struct touched_range range = {region, note->site};
    tsearch(memory_copy_of(&range, sizeof range), tree, region_compare);
}

bool conflicts_take_note(struct target *origin, const struct access_note *note, size_t bytes)
{
    if (bytes < offsetof(struct access_note, ranges) || bytes > sizeof *note ||
        note->touch >= TOUCH_KINDS)
        return false;
    forget_before(origin->window, note->fences);
    size_t count = (bytes - offsetof(struct access_note, ranges)) / sizeof(struct region);
    for (size_t i = 0; i < count; i++) {
        struct region region = note->ranges[i];
        if (region.begin >= region.end)
            continue;
        LIST_EACH (link, &origin->window->notes)
            compare(origin, note, region, CONTAINER_OF(link, struct origin_notes, link));
        if (!note->transient)
            remember(origin, note, region);
    }
    return true;
}
