#include "transport/shm/segment.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/* Parts start at multiples of the largest size that a page can have. */
#define PART_BYTES(type) ROUND_UP(sizeof(type), 64 * KIB)

struct segment segment;

static uint64_t area_place(int seat)
{
    return (uint64_t)seat * (PART_BYTES(struct area) + LANES * PART_BYTES(struct lane));
}

uint64_t segment_bytes(void)
{
    return area_place(job.local_size);
}

static void *part_map(int memory, uint64_t place, size_t bytes)
{
    void *part = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, (off_t)place);
    if (part == MAP_FAILED)
        fatal("cannot map %zu KiB of the host's shared memory: %s (see ulimit -v)", bytes >> 10,
              strerror(errno));
    return part;
}

void segment_map(void)
{
    if (job.local_size > GUEST)
        fatal("%d ranks are on one host, but the limit is %d", job.local_size, GUEST);
    if (!segment_grow(segment_bytes()))
        fatal("cannot grow the host's shared memory to %llu MiB: %s (see ulimit -f)",
              (unsigned long long)segment_bytes() >> 20, strerror(errno));
    segment.own = segment_area(job.local_rank);
}

struct area *segment_map_area(struct host_seat seat)
{
    return part_map(seat.memory, area_place(seat.index), sizeof(struct area));
}

struct area *segment_area(int seat)
{
    struct area *area = table_get(&segment.areas, (uint64_t)seat);
    if (!area) {
        area = segment_map_area((struct host_seat){boot_host_memory(), seat});
        table_put(&segment.areas, (uint64_t)seat, area);
    }
    return area;
}

struct lane *segment_map_lane(struct host_seat seat, uint32_t index)
{
    uint64_t place =
        area_place(seat.index) + PART_BYTES(struct area) + index * PART_BYTES(struct lane);
    return part_map(seat.memory, place, sizeof(struct lane));
}

bool segment_grow(uint64_t bytes)
{
    /* Unlike ftruncate(), this never shrinks a file that another rank has already grown. */
    return boot_may_grow_memory(bytes) &&
           fallocate(boot_host_memory(), 0, (off_t)bytes - 1, 1) == 0;
}
