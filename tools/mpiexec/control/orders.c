/* One walk over the fields both writes and reads them, so the two cannot disagree. */
#include "control/orders.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct field_walk {
    struct byte_buffer *written; /* NULL when reading */
    char *next;
    size_t left;
    bool failed; /* from then on, everything reads as zero */
};

static char *take(struct field_walk *walk, size_t bytes)
{
    walk->failed |= bytes > walk->left;
    if (walk->failed)
        return NULL;
    walk->left -= bytes;
    return (walk->next += bytes) - bytes;
}

static void walk_bytes(struct field_walk *walk, void *field, size_t bytes)
{
    if (walk->written)
        buffer_add(walk->written, field, bytes);
    else if (take(walk, bytes) && bytes)
        memcpy(field, walk->next - bytes, bytes);
}

static int64_t walk_number(struct field_walk *walk, int64_t value, int64_t least, int64_t most)
{
    walk_bytes(walk, &value, sizeof value);
    walk->failed |= !walk->written && (value < least || value > most);
    return walk->failed ? 0 : value;
}

/* Each item takes room, so a count cannot make the reader allocate much more than it was sent. */
static int walk_count(struct field_walk *walk, size_t count, int least, size_t bytes_each)
{
    return (int)walk_number(walk, (int64_t)count, least,
                            (int64_t)MIN(walk->left / bytes_each, INT_MAX - 1));
}

static const char *walk_text(struct field_walk *walk, const char *text, bool optional)
{
    size_t bytes = (size_t)walk_count(walk, text ? strlen(text) + 1 : 0, !optional, 1);
    if (walk->written) {
        buffer_add(walk->written, text, bytes);
        return text;
    }
    text = bytes ? take(walk, bytes) : NULL;
    walk->failed |= text && strnlen(text, bytes) != bytes - 1;
    return walk->failed ? NULL : text;
}

static void walk_strings(struct field_walk *walk, struct strings *strings, int least)
{
    strings->count = walk_count(walk, (size_t)strings->count, least, sizeof(int64_t));
    if (!walk->written)
        strings->items = memory_zeroed((size_t)strings->count + 1, sizeof *strings->items);
    for (int i = 0; i < strings->count; i++)
        strings->items[i] = (char *)walk_text(walk, strings->items[i], false);
}

static void walk_hosts(struct field_walk *walk, struct host_map *hosts)
{
    size_t each = sizeof *hosts->segments;
    size_t bytes = (size_t)walk_count(walk, (size_t)hosts->segment_count, 1, each) * each;
    if (!walk->written)
        hosts->segments = memory_zeroed(1, bytes);
    walk_bytes(walk, hosts->segments, bytes);
    if (!walk->written)
        walk->failed |= !host_map_adopt(hosts, hosts->segments, bytes) || hosts->ranks > RANK_LIMIT;
}

static void walk_programs(struct field_walk *walk, struct orders *orders)
{
    orders->program_count = walk_count(walk, (size_t)orders->program_count, 1, 6 * sizeof(int64_t));
    if (!walk->written)
        orders->programs = memory_zeroed((size_t)orders->program_count, sizeof *orders->programs);
    int unassigned = orders->hosts.ranks;
    for (int i = 0; i < orders->program_count; i++) {
        struct ordered_program *program = &orders->programs[i];
        walk_strings(walk, &program->arguments, 1);
        walk_strings(walk, &program->variables, 0);
        program->directory = walk_text(walk, program->directory, true);
        program->path = walk_text(walk, program->path, true);
        program->ranks = (int)walk_number(walk, program->ranks, 0, unassigned);
        program->inherits = walk_number(walk, program->inherits, 0, 1);
        unassigned -= program->ranks;
    }
    walk->failed |= unassigned != 0;
}

static void walk_orders(struct field_walk *walk, struct orders *orders)
{
    walk_bytes(walk, &orders->job, sizeof orders->job);
    walk_hosts(walk, &orders->hosts);
    walk_strings(walk, &orders->host_names, 1);
    walk->failed |= orders->host_names.count != orders->hosts.hosts;
    orders->host = (int)walk_number(walk, orders->host, 0, orders->hosts.hosts - 1);
    walk_programs(walk, orders);
    walk_strings(walk, &orders->inherited, 0);
    orders->origin = walk_text(walk, orders->origin, true);
    orders->binding = walk_text(walk, orders->binding, false);
    orders->input_rank =
        (int)walk_number(walk, orders->input_rank, INPUT_TO_ALL, orders->hosts.ranks - 1);
    bool *const switches[] = {&orders->input_is_direct, &orders->merges_output,
                              &orders->reports_bindings, &orders->keeps_mpi,
                              &orders->tolerates_deaths};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        *switches[i] = walk_number(walk, *switches[i], 0, 1);
    orders->heartbeat = walk_number(walk, orders->heartbeat, 1, INT64_MAX / 4);
}

void orders_encode(const struct orders *orders, struct byte_buffer *buffer)
{
    struct orders copy = *orders;
    walk_orders(&(struct field_walk){.written = buffer}, &copy);
}

bool orders_decode(struct orders *orders, const char *data, size_t bytes)
{
    *orders = (struct orders){.storage = memory_copy_of(data, bytes)};
    struct field_walk walk = {.next = orders->storage, .left = bytes};
    walk_orders(&walk, orders);
    return !walk.failed && !walk.left;
}

void orders_free(struct orders *orders)
{
    for (int i = 0; i < orders->program_count; i++) {
        free(orders->programs[i].arguments.items);
        free(orders->programs[i].variables.items);
    }
    free(orders->programs);
    free(orders->hosts.segments);
    free(orders->host_names.items);
    free(orders->inherited.items);
    free(orders->storage);
}
