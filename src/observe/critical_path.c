#include "observe/critical_path.h"

#include "base/clock.h"

#include <inttypes.h>

/* Looking for a part would cost too much of a stretch that is shorter. */
#define LISTED_LEAST MICROSECOND

static void parts_add(struct critical_part *parts, int rank, uint32_t stretch, int64_t time)
{
    struct critical_part *part = parts, *lightest = parts;
    for (; part < parts + CRITICAL_PARTS && (part->stretch != stretch || part->rank != rank);
         part++)
        if (part->weight < lightest->weight)
            lightest = part;
    if (part == parts + CRITICAL_PARTS)
        *(part = lightest) = (struct critical_part){rank, stretch, lightest->weight, 0};
    part->weight += time;
    part->time += time;
}

void critical_path_add(struct critical_path *path, int rank, uint32_t stretch, int64_t time)
{
    path->length += time;
    if (time < LISTED_LEAST)
        return;
    parts_add(path->by_stretch, -1, stretch, time);
    parts_add(path->by_rank, rank, stretch, time);
}

static void parts_write(FILE *out, const struct critical_part *parts, const char **comma)
{
    for (const struct critical_part *part = parts; part < parts + CRITICAL_PARTS; part++) {
        if (!part->time)
            continue;
        fprintf(out, "%s[%d,%" PRIu32 ",%" PRId64 "]", *comma, part->rank, part->stretch,
                part->time);
        *comma = ",";
    }
}

void critical_path_write(FILE *out, const struct critical_path *path)
{
    const char *comma = "";
    fprintf(out, "{\"ns\":%" PRId64 ",\"parts\":[", path->length);
    parts_write(out, path->by_stretch, &comma);
    parts_write(out, path->by_rank, &comma);
    fputs("]}", out);
}
