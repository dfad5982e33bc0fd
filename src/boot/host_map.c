#include "boot/host_map.h"

#include <limits.h>

static int segment_host_at(const struct host_segment *segment, int offset)
{
    return segment->first_host + offset / segment->width % segment->hosts;
}

/* A segment first grows in width, then in hosts, and from then on only repeats itself. */
static bool segment_extend(struct host_segment *segment, int host)
{
    if (segment->hosts == 1 && host == segment->first_host)
        segment->width++;
    else if (segment->ranks == segment->width * segment->hosts &&
             host == segment->first_host + segment->hosts)
        segment->hosts++;
    else if (host != segment_host_at(segment, segment->ranks))
        return false;
    segment->ranks++;
    return true;
}

/* If the host that a segment took in last turns out to have more ranks in a row than the others, it
 * belongs to the next segment. Returns how many ranks go with it. */
static int segment_give_back(struct host_segment *segment, int host)
{
    if (segment->ranks != segment->width * segment->hosts ||
        host != segment->first_host + segment->hosts - 1)
        return 0;
    segment->hosts--;
    segment->ranks -= segment->width;
    return segment->width;
}

void host_map_append(struct host_map *map, int host)
{
    int count = map->segment_count;
    if (!count || !segment_extend(&map->segments[count - 1], host)) {
        if ((count & (count - 1)) == 0)
            map->segments =
                memory_resize(map->segments, (size_t)MAX(2 * count, 1) * sizeof *map->segments);
        int width = 1 + (count ? segment_give_back(&map->segments[count - 1], host) : 0);
        map->segments[map->segment_count++] =
            (struct host_segment){map->ranks + 1 - width, width, host, 1, width};
    }
    map->ranks++;
    map->hosts = MAX(map->hosts, host + 1);
}

int host_map_number(struct table *numbers, uint64_t key)
{
    /* The table holds one more than the number, since it cannot hold NULL. */
    if (!table_get(numbers, key))
        table_put(numbers, key, (void *)(numbers->count + 1));
    return (int)(uintptr_t)table_get(numbers, key) - 1;
}

bool host_map_adopt(struct host_map *map, void *segments, size_t bytes)
{
    *map = (struct host_map){.segments = segments};
    for (; bytes >= sizeof *map->segments; bytes -= sizeof *map->segments) {
        const struct host_segment *next = &map->segments[map->segment_count++];
        if (next->first_rank != map->ranks || next->ranks > INT_MAX / 2 - map->ranks ||
            next->first_host < 0 || next->first_host > map->hosts || next->hosts < 1 ||
            next->width < 1 || (int64_t)(next->hosts - 1) * next->width >= next->ranks ||
            next->width > next->ranks)
            return false;
        map->ranks += next->ranks;
        map->hosts = MAX(map->hosts, next->first_host + next->hosts);
    }
    return bytes == 0 && map->ranks > 0;
}

int host_map_host_of(const struct host_map *map, int rank)
{
    int low = 0, high = map->segment_count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (map->segments[middle].first_rank <= rank)
            low = middle;
        else
            high = middle - 1;
    }
    return segment_host_at(&map->segments[low], rank - map->segments[low].first_rank);
}

bool host_walk_next(struct host_walk *walk, struct strided_ranks *ranks)
{
    for (; walk->segment < walk->map->segment_count; walk->segment++, walk->round = 0) {
        const struct host_segment *segment = &walk->map->segments[walk->segment];
        int turn = walk->host - segment->first_host;
        int64_t offset = ((int64_t)walk->round * segment->hosts + turn) * segment->width;
        if (turn < 0 || turn >= segment->hosts || offset >= segment->ranks)
            continue;
        int first = segment->first_rank + (int)offset, left = segment->ranks - (int)offset;
        if (segment->width == 1)
            *ranks = (struct strided_ranks){first, (left - 1) / segment->hosts + 1, segment->hosts};
        else
            *ranks = (struct strided_ranks){first, MIN(left, segment->width), 1};
        walk->round += segment->width == 1 ? ranks->count : 1;
        return true;
    }
    return false;
}

int host_map_first_rank(const struct host_map *map, int host)
{
    struct strided_ranks ranks = {0};
    host_walk_next(&(struct host_walk){.map = map, .host = host}, &ranks);
    return ranks.first;
}

int host_map_count_below(const struct host_map *map, int host, int rank)
{
    int count = 0;
    struct host_walk walk = {.map = map, .host = host};
    for (struct strided_ranks ranks; host_walk_next(&walk, &ranks) && ranks.first < rank;)
        count += MIN(ranks.count, (rank - ranks.first - 1) / ranks.stride + 1);
    return count;
}
