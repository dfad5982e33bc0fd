#include "coll/node/hierarchy.h"

#include <stdlib.h>

/* How many of the parts, from the socket down, two domains have in common. */
static int parts_shared(const struct domain *domains, int one, int other)
{
    int shared = domains ? 0 : DOMAIN_PARTS;
    while (shared < DOMAIN_PARTS && domains[one].parts[shared] == domains[other].parts[shared])
        shared++;
    return shared;
}

static int order_by_domain(const void *one, const void *other, void *argument)
{
    const struct domain *domains = argument;
    int a = *(const uint16_t *)one, b = *(const uint16_t *)other;
    int part = parts_shared(domains, a, b);
    return part == DOMAIN_PARTS ? a - b : domains[a].parts[part] < domains[b].parts[part] ? -1 : 1;
}

/* Cuts each run of `units` that shares `parts` into equal circles, and leaves in `units` the first
 * of each circle. Returns how many circles there are. */
static int level_group(const struct hierarchy *hierarchy, const struct domain *domains, int parts,
                       int width, int *units, int count)
{
    const uint16_t *order = hierarchy->order;
    int kept = 0;
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               parts_shared(domains, order[units[first]], order[units[end]]) >= parts)
            end++;
        int circles = (end - first + width - 1) / width;
        for (int i = 0; i < circles; i++)
            units[kept++] = units[first + i * (end - first) / circles];
    }
    return kept;
}

struct hierarchy *hierarchy_new(int size, int own, const struct domain *domains, int width)
{
    struct hierarchy *hierarchy = memory_allocate(sizeof *hierarchy);
    *hierarchy =
        (struct hierarchy){.size = size,
                           .own = own,
                           .order = memory_zeroed((size_t)size, sizeof(uint16_t)),
                           .divides = memory_zeroed((size_t)size, 1),
                           .families = memory_zeroed((size_t)size, sizeof(struct family *))};
    int *units = memory_zeroed((size_t)size, sizeof *units);
    for (int seat = 0; seat < size; seat++)
        units[seat] = hierarchy->order[seat] = (uint16_t)seat;
    qsort_r(hierarchy->order, (size_t)size, sizeof(uint16_t), order_by_domain, (void *)domains);
    for (int count = size, parts = DOMAIN_PARTS; count > 1;) {
        int circles = level_group(hierarchy, domains, parts, width, units, count);
        if (circles == count) {
            parts--;
            continue;
        }
        count = circles;
        hierarchy->depth++;
        for (int i = 0; i < count; i++)
            hierarchy->divides[units[i]]++;
    }
    free(units);
    return hierarchy;
}

void hierarchy_free(struct hierarchy *hierarchy)
{
    if (!hierarchy)
        return;
    for (int root = 0; root < hierarchy->size; root++)
        free(hierarchy->families[root]);
    free(hierarchy->families);
    free(hierarchy->order);
    free(hierarchy->divides);
    free(hierarchy);
}

/* The circle at `level` that stands for the seat at `place` in the order. */
static struct circle circle_around(const struct hierarchy *hierarchy, int level, int place,
                                   int root)
{
    struct circle circle = {.level = level};
    int first = place;
    while (hierarchy->divides[first] <= level)
        first--;
    for (int at = first; at < hierarchy->size && (at == first || hierarchy->divides[at] <= level);
         at++) {
        if (hierarchy->divides[at] >= level)
            circle.seats[circle.size++] = hierarchy->order[at];
        if (hierarchy->order[at] == root) {
            circle.head = circle.size - 1;
            circle.seats[circle.head] = (uint16_t)root;
        }
        if (at == place)
            circle.own = circle.size - 1;
    }
    for (int i = 0; i < circle.size - 1; i++)
        circle.others[i] = circle.seats[i + (i >= circle.own)];
    return circle;
}

struct family *family_new(const struct hierarchy *hierarchy, int root)
{
    size_t depth = (size_t)hierarchy->depth;
    struct family *family = memory_zeroed(
        1, sizeof *family + depth * (sizeof(struct circle) + CIRCLE_MOST * sizeof(uint16_t)));
    uint16_t *children = (uint16_t *)&family->circles[depth];
    family->children.list = children;
    family->parent = -1;
    int place = 0;
    while (hierarchy->order[place] != hierarchy->own)
        place++;
    for (int level = 0; level < hierarchy->depth && family->parent < 0; level++) {
        struct circle circle = circle_around(hierarchy, level, place, root);
        if (circle.size > 1)
            family->circles[family->circle_count++] = circle;
        if (circle.own != circle.head)
            family->parent = circle.seats[circle.head];
        for (int i = 0; i < circle.size - 1 && family->parent < 0; i++)
            children[family->children.count++] = circle.others[i];
    }
    return family;
}
