#include "observe/path.h"

#include "base/table.h"
#include "observe/hash.h"
#include "observe/json.h"
#include "observe/site.h"
#include "observe/stack.h"

#include <inttypes.h>
#include <stdlib.h>

/* When there are this many, all are forgotten: alloca() can put one path at many depths. */
enum { SIGHTINGS_MOST = 1 << 13 };
/* Likewise for those of one site and depth, which are searched in turn. */
enum { SIGHTINGS_ALIKE_MOST = 256 };

/* A path as it lay on some stack. */
struct stack_sighting {
    struct stack_sighting *next; /* with the same key */
    struct call call;
    const void *stack_pointer;
    struct call_path *latest; /* that it stood for */
    int depth;
    struct {
        const void *address, *const *slot;
    } frames[];
};

struct path_module {
    struct site site;
    int index;
};

struct path_address {
    const struct path_module *module;
    uint64_t address;
};

static struct {
    struct table sightings; /* by site and stack pointer */
    int sighting_count;
    struct table by_hash;
    struct call_path **all;
    int count;
    struct table modules, addresses;
} paths;

static const struct path_address *address_of(const void *return_address)
{
    struct path_address *known = table_get(&paths.addresses, (uintptr_t)return_address);
    if (known)
        return known;
    struct site site = site_locate(return_address);
    uint64_t key = hash_bytes(0, site.module, strlen(site.module));
    struct path_module *module = table_get(&paths.modules, key);
    if (!module) {
        module =
            memory_copy_of(&(struct path_module){site, (int)paths.modules.count}, sizeof *module);
        table_put(&paths.modules, key, module);
    }
    known = memory_copy_of(&(struct path_address){module, site.address}, sizeof *known);
    table_put(&paths.addresses, (uintptr_t)return_address, known);
    return known;
}

static uint32_t id_of(const struct call_path *path)
{
    uint64_t hash = hash_bytes((uint64_t)path->region, path->call.name, strlen(path->call.name));
    for (int i = 0; i < path->depth; i++)
        hash = hash_word(hash, address_of(path->frames[i])->address);
    for (int i = 0; i < path->script.depth; i++) {
        const char *name = path->script.frames[i].function->name;
        hash =
            hash_bytes(hash_word(hash, (uint64_t)path->script.frames[i].line), name, strlen(name));
    }
    return (uint32_t)hash;
}

static uint64_t hash_of(const struct stack_sighting *seen, int depth,
                        const struct script_stack *script, int region)
{
    uint64_t hash = hash_word((uintptr_t)seen->call.name, (uint32_t)region);
    for (int i = 0; i < depth; i++)
        hash = hash_word(hash, (uintptr_t)seen->frames[i].address);
    for (int i = 0; script && i < script->depth; i++)
        hash = hash_word(hash_word(hash, (uintptr_t)script->frames[i].function),
                         (uint64_t)script->frames[i].line);
    return hash;
}

static OUT_OF_LINE struct call_path *path_intern(const struct stack_sighting *seen,
                                                 const struct script_stack *script, int region)
{
    int depth = seen->depth;
    uint64_t hash = hash_of(seen, depth, script, region);
    if (paths.count >= PATHS_MOST && !table_get(&paths.by_hash, hash))
        hash = hash_of(seen, depth = 1, script = NULL, region = 1);
    struct call_path *path = table_get(&paths.by_hash, hash);
    if (path)
        return path;
    path = memory_allocate(sizeof *path);
    *path = (struct call_path){.call = seen->call,
                               .index = paths.count,
                               .region = region,
                               .depth = depth,
                               .long_stretch_follows = true};
    for (int i = 0; i < depth; i++)
        path->frames[i] = seen->frames[i].address;
    if (script)
        path->script = *script;
    path->id = id_of(path);
    if (!(paths.count & (paths.count - 1)))
        paths.all = memory_resize(paths.all, MAX(1, 2 * (size_t)paths.count) * sizeof(void *));
    paths.all[paths.count++] = path;
    table_put(&paths.by_hash, hash, path);
    return path;
}

static void sightings_free(struct stack_sighting *seen)
{
    for (struct stack_sighting *next; seen; seen = next) {
        next = seen->next;
        free(seen);
        paths.sighting_count--;
    }
}

static void sightings_forget(void)
{
    TABLE_EACH (entry, &paths.sightings)
        sightings_free(entry->value);
    table_clear(&paths.sightings);
}

static COLD struct stack_sighting *sighting_new(const struct call *call, const void *stack_pointer,
                                                bool scripted)
{
    const void *addresses[PATH_DEPTH], *const *slots[PATH_DEPTH];
    int depth = stack_capture_call(call->site, addresses, slots, PATH_DEPTH);
    if (scripted)
        depth = python_frames_below(addresses, depth);
    for (int i = 1; i < depth; i++)
        if (!slots[i]) /* nothing from here on could be checked */
            depth = i;
    struct stack_sighting *seen =
        memory_allocate(sizeof *seen + (size_t)depth * sizeof *seen->frames);
    *seen = (struct stack_sighting){.call = *call, .stack_pointer = stack_pointer, .depth = depth};
    for (int i = 0; i < depth; i++) {
        seen->frames[i].address = addresses[i];
        seen->frames[i].slot = slots[i];
    }
    if (++paths.sighting_count > SIGHTINGS_MOST)
        sightings_forget();
    return seen;
}

/* From the inside out, so that each slot that is read is in a frame that is known to be there. */
__attribute__((no_sanitize("address", "thread"))) static inline bool
sighting_holds(const struct stack_sighting *seen, const struct call *call,
               const void *stack_pointer)
{
    if (seen->call.site != call->site || seen->call.name != call->name ||
        seen->stack_pointer != stack_pointer)
        return false;
    for (int i = 1; i < seen->depth; i++)
        if (*seen->frames[i].slot != seen->frames[i].address)
            return false;
    return true;
}

struct call_path *path_find(const struct call *call, const struct script_stack *script, int region)
{
    const void *stack_pointer = __builtin_frame_address(0);
    uint64_t key = (uintptr_t)call->site ^ (uintptr_t)stack_pointer << 16;
    struct stack_sighting *seen = table_get(&paths.sightings, key);
    int alike = 0;
    for (; seen && !sighting_holds(seen, call, stack_pointer); alike++)
        seen = seen->next;
    if (unlikely(!seen)) {
        if (alike == SIGHTINGS_ALIKE_MOST)
            sightings_free(table_remove(&paths.sightings, key));
        seen = sighting_new(call, stack_pointer, script);
        seen->next = table_get(&paths.sightings, key);
        table_put(&paths.sightings, key, seen);
    }
    if (unlikely(script || !seen->latest || seen->latest->region != region))
        seen->latest = path_intern(seen, script, region);
    return seen->latest;
}

int path_count(void)
{
    return paths.count;
}

struct call_path *path_at(int index)
{
    return paths.all[index];
}

void paths_write_sites(FILE *out)
{
    TABLE_EACH (entry, &paths.addresses) {
        const struct path_address *address = entry->value;
        fprintf(out, "0x%" PRIx64 " %s\n", address->address & INT64_MAX,
                address->module->site.module);
    }
}

void paths_write_modules(FILE *out)
{
    const struct site **sites = memory_zeroed(paths.modules.count + 1, sizeof(void *));
    TABLE_EACH (entry, &paths.modules) {
        const struct path_module *module = entry->value;
        sites[module->index] = &module->site;
    }
    for (size_t i = 0; sites[i]; i++) {
        json_write_text(out, i ? ",{\"module\":" : "{\"module\":", sites[i]->module);
        fprintf(out, ",\"modified\":%" PRId64 "}", site_modified(sites[i]));
    }
    free(sites);
}

void path_write(FILE *out, const struct call_path *path)
{
    const struct path_address *site = address_of(path->frames[0]);
    fprintf(out, "\"call\":\"%s\",\"region\":%d", path->call.name, path->region);
    json_write_text(out, ",\"module\":", site->module->site.module);
    fprintf(out, ",\"modified\":%" PRId64 ",\"address\":%" PRIu64 ",\"callers\":[",
            site_modified(&site->module->site), site->address & INT64_MAX);
    for (int i = 1; i < path->depth; i++) {
        const struct path_address *caller = address_of(path->frames[i]);
        fprintf(out, "%s[%d,%" PRIu64 "]", i > 1 ? "," : "", caller->module->index,
                caller->address & INT64_MAX);
    }
    fputs("],\"script\":[", out);
    for (int i = 0; i < path->script.depth; i++) {
        const struct script_frame *frame = &path->script.frames[i];
        json_write_text(out, i ? ",{\"function\":" : "{\"function\":", frame->function->name);
        json_write_text(out, ",\"file\":", frame->function->file);
        fprintf(out, ",\"line\":%d}", MAX(frame->line, 0));
    }
    fputc(']', out);
}
