#include "process/rank_map.h"

#include <stdlib.h>

/* A map becomes a list if it has more than RANGES_MOST ranges, which bounds the time of a search,
 * or more than RANGES_FEW that take more memory than the list would. */
enum { RANGES_FEW = 8, RANGES_MOST = 4096 };

static int range_value(const struct rank_range *range, int index)
{
    return (int)(range->first + (int64_t)(index - range->start) * range->stride);
}

/* Whether the range, which ends just before `index`, can take `value` there. */
static bool range_extend(struct rank_range *range, int index, int value)
{
    int64_t step = (int64_t)value - range_value(range, index - 1);
    if (index - range->start == 1 && step == (int)step)
        range->stride = (int)step;
    return step == range->stride;
}

static void *room_for_one_more(struct rank_map *map, void *array, int count, size_t each)
{
    if (count < map->room)
        return array;
    map->room = (int)MIN(MAX(2 * (int64_t)count, RANGES_FEW), INT32_MAX);
    return memory_resize(array, (size_t)map->room * each);
}

static void range_add(struct rank_map *map, struct rank_range range)
{
    map->ranges = room_for_one_more(map, map->ranges, map->range_count, sizeof range);
    map->ranges[map->range_count++] = range;
}

static void list_from_ranges(struct rank_map *map)
{
    int *list = memory_zeroed((size_t)map->size, sizeof *list);
    for (int index = 0; index < map->size; index++)
        list[index] = rank_map_look_up(map, index);
    free(map->ranges);
    map->ranges = NULL;
    map->range_count = 0;
    map->list = list;
    map->room = map->size;
}

void rank_map_append(struct rank_map *map, int value)
{
    if (map->size == 0) {
        *map = rank_map_of_range(value, 1);
        return;
    }
    map->unordered |= value < rank_map_at(map, map->size - 1);
    int index = map->size++;
    if (map->list) {
        map->list = room_for_one_more(map, map->list, index, sizeof value);
        map->list[index] = value;
        return;
    }
    if (!map->scattered) {
        struct rank_range only = {0, map->first, map->stride};
        if (range_extend(&only, index, value)) {
            map->stride = only.stride;
            return;
        }
        map->scattered = true;
        range_add(map, only);
    } else if (range_extend(&map->ranges[map->range_count - 1], index, value)) {
        return;
    }
    range_add(map, (struct rank_range){index, value, 1});
    int count = map->range_count;
    bool wasteful = count * sizeof *map->ranges > map->size * sizeof *map->list;
    if (count > RANGES_MOST || (count > RANGES_FEW && wasteful))
        list_from_ranges(map);
}

void rank_map_clear(struct rank_map *map)
{
    free(map->ranges);
    free(map->list);
    free(map->by_value);
    *map = (struct rank_map){0};
}

int rank_map_look_up(const struct rank_map *map, int index)
{
    if (map->list)
        return map->list[index];
    int low = 0;
    for (int high = map->range_count; high - low > 1;) {
        int middle = (low + high) / 2;
        *(map->ranges[middle].start <= index ? &low : &high) = middle;
    }
    return range_value(&map->ranges[low], index);
}

/* `order` has the indexes by rising value, or is NULL if they are in that order. */
static int floor_in(const struct rank_map *map, const int *order, int value)
{
    int low = -1;
    for (int high = map->size; high - low > 1;) {
        int middle = low + (high - low) / 2;
        *(rank_map_at(map, order ? order[middle] : middle) <= value ? &low : &high) = middle;
    }
    return order && low >= 0 ? order[low] : low;
}

int rank_map_floor(const struct rank_map *map, int value)
{
    return floor_in(map, NULL, value);
}

static int range_find(const struct rank_range *range, int end, int value)
{
    int64_t distance = (int64_t)value - range->first;
    int64_t steps = range->stride ? distance / range->stride : 0;
    bool inside = steps >= 0 && steps < end - range->start && steps * range->stride == distance;
    return inside ? range->start + (int)steps : -1;
}

static int order_by_value(const void *one, const void *other, void *list)
{
    int a = ((const int *)list)[*(const int *)one], b = ((const int *)list)[*(const int *)other];
    return (a > b) - (a < b);
}

int rank_map_find(struct rank_map *map, int value)
{
    if (!map->scattered)
        return range_find(&(struct rank_range){0, map->first, map->stride}, map->size, value);
    if (map->unordered && map->ranges) {
        int index = -1;
        for (int i = 0; i < map->range_count && index < 0; i++) {
            int end = i + 1 < map->range_count ? map->ranges[i + 1].start : map->size;
            index = range_find(&map->ranges[i], end, value);
        }
        return index;
    }
    if (map->unordered && !map->by_value) {
        map->by_value = memory_zeroed((size_t)map->size, sizeof(int));
        for (int index = 0; index < map->size; index++)
            map->by_value[index] = index;
        qsort_r(map->by_value, (size_t)map->size, sizeof(int), order_by_value, map->list);
    }
    int index = floor_in(map, map->by_value, value);
    return index >= 0 && rank_map_at(map, index) == value ? index : -1;
}
