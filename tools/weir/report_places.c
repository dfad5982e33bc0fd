#include "report_places.h"

#include "observe/python.h"
#include "report_json.h"
#include "report_symbols.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES_MOST = 128 };

struct source_frame {
    const json_t *line; /* see symbol_lines(); NULL if the module has been rebuilt */
    const char *module; /* NULL in a script */
    uint64_t address;
};

struct source_path {
    struct source_frame frames[FRAMES_MOST];
    int count;
};

struct place_reader {
    struct report *report;
    json_t *symbols, *place_numbers, *call_numbers;
};

static char *symbol_key(const char *module, uint64_t address)
{
    return text_printf("%" PRIx64 " %s", address, module);
}

static const json_t *line_checked(const json_t *line)
{
    text_at(line, "function");
    text_at(line, "file");
    count_at(line, "line");
    return line;
}

struct place_reader *places_begin(struct report *report, const json_t *parts)
{
    struct place_reader reader = {report, json_object(), json_object(), json_object()};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *symbols = json_object_get(json_array_get(parts, i), "symbols");
        for (size_t j = 0; j < json_array_size(symbols); j++) {
            const json_t *symbol = json_array_get(symbols, j);
            char *key =
                symbol_key(text_at(symbol, "module"), (uint64_t)count_at(symbol, "address"));
            json_object_set_nocheck(reader.symbols, key, array_at(symbol, "lines"));
            free(key);
        }
    }
    return memory_copy_of(&reader, sizeof reader);
}

static void path_add(struct source_path *path, struct source_frame frame)
{
    if (path->count < FRAMES_MOST)
        path->frames[path->count++] = frame;
}

/* `owner` has the module's path and its time of change. */
static void path_add_address(struct source_path *path, const struct place_reader *reader,
                             const json_t *owner, uint64_t address)
{
    const char *module = text_at(owner, "module");
    char *key = symbol_key(module, address);
    const json_t *lines = json_object_get(reader->symbols, key);
    free(key);
    if (!lines)
        lines = symbol_lines(module, address, count_at(owner, "modified"));
    if (!json_array_size(lines))
        path_add(path, (struct source_frame){NULL, module, address});
    for (size_t i = 0; i < json_array_size(lines); i++)
        path_add(path,
                 (struct source_frame){line_checked(json_array_get(lines, i)), module, address});
}

static const char *frame_text(const struct source_frame *frame, const char *key)
{
    return frame->line ? text_at(frame->line, key) : "";
}

static bool is_shared_library(const char *module)
{
    const char *suffix = strstr(basename(module), ".so");
    return suffix && (!suffix[3] || suffix[3] == '.');
}

/* How likely it is that the user wrote this frame, and could find it. */
static int frame_merit(const struct source_frame *frame)
{
    const char *file = frame_text(frame, "file");
    if (!frame->module)
        return script_is_library(file) ? 4 : 5;
    if (!*file || strncmp(file, "/usr/", 5) == 0)
        return *frame_text(frame, "function") ? 1 : 0;
    return is_shared_library(frame->module) ? 2 : 3;
}

static char *frame_place(const struct source_frame *frame)
{
    return symbol_place(frame->line, frame->module ? frame->module : "", frame->address);
}

static char *path_text(const struct source_path *path)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (int i = 0; i < path->count; i++) {
        const struct source_frame *frame = &path->frames[i];
        char *name = symbol_frame(frame->line, frame->module ? frame->module : "", frame->address);
        fprintf(out, "%s%s", i ? " < " : "", name);
        free(name);
    }
    fclose(out);
    return text;
}

static void place_name(struct place *place, const struct source_path *path)
{
    const struct source_frame *own = path->frames, *inner = path->frames;
    for (int i = 1; i < path->count; i++)
        if (frame_merit(&path->frames[i]) > frame_merit(own))
            own = &path->frames[i];
    while (inner < own && (!*frame_text(inner, "function") || !inner->module ||
                           (own->module && strcmp(inner->module, own->module) == 0)))
        inner++;
    place->function = frame_text(own, "function");
    place->line = frame_place(own);
    bool has_line = *frame_text(own, "file"), named = *place->function && *place->function != '<';
    char *via = inner < own ? text_printf(", through %s()", frame_text(inner, "function")) : NULL;
    if (!has_line && named)
        place->where = text_printf("%s()", place->function);
    else
        place->where = text_printf("%s%s%s%s%s", place->line, named ? " in " : "",
                                   named ? place->function : "", named ? "()" : "", via ? via : "");
    free(via);
}

int place_read(struct place_reader *reader, const json_t *part, const json_t *site)
{
    struct report *report = reader->report;
    const json_t *callers = json_object_get(site, "callers"),
                 *modules = json_object_get(part, "modules");
    const json_t *script = json_object_get(site, "script");
    struct source_path path = {0};
    path_add_address(&path, reader, site, (uint64_t)count_at(site, "address"));
    for (size_t i = 0; i < json_array_size(callers); i++) {
        const json_t *caller = json_array_get(callers, i);
        int64_t module = integer_within(json_array_get(caller, 0), "callers", 0,
                                        (int64_t)json_array_size(modules) - 1);
        path_add_address(
            &path, reader, json_array_get(modules, (size_t)module),
            (uint64_t)integer_within(json_array_get(caller, 1), "callers", 0, INT64_MAX));
    }
    for (size_t i = 0; i < json_array_size(script); i++)
        path_add(&path, (struct source_frame){.line = line_checked(json_array_get(script, i))});
    struct place place = {
        .call = text_at(site, "call"),
        .path = path_text(&path),
        .region = report->version > 1 ? (int)integer_at(site, "region", INT32_MIN, INT32_MAX) : 1};
    char *key = text_printf("%d %s %s", place.region, place.call, place.path);
    size_t number = number_of(reader->place_numbers, key);
    free(key);
    if (number < report->place_count) {
        free(place.path);
        return (int)number;
    }
    if (path.count == 1)
        *place.path = '\0';
    place.call_index = (int)number_of(reader->call_numbers, place.call);
    place_name(&place, &path);
    APPEND(report->places, report->place_count, place);
    return (int)number;
}

static int label_compare(const struct place *a, const struct place *b)
{
    if (a->call_index != b->call_index)
        return a->call_index - b->call_index;
    return a->region != b->region ? (a->region > b->region) - (a->region < b->region)
                                  : strcmp(a->line, b->line);
}

static int place_compare(const void *left, const void *right)
{
    const struct place *a = *(struct place *const *)left, *b = *(struct place *const *)right;
    int order = label_compare(a, b);
    return order ? order : strcmp(a->path, b->path);
}

/* Where the first frame of `a` begins that `b` does not share; 0 if they do not read alike. */
static size_t paths_part_at(const struct place *a, const struct place *b)
{
    size_t frame = 0;
    for (size_t at = 0; label_compare(a, b) == 0 && a->path[at]; at++) {
        if (a->path[at] != b->path[at])
            break;
        if (at >= 2 && strncmp(a->path + at - 2, " < ", 3) == 0)
            frame = at + 1;
    }
    return frame;
}

static void text_extend(char **text, const char *separator, const char *more, int length)
{
    char *longer = text_printf("%s%s%.*s", *text, separator, length, more);
    free(*text);
    *text = longer;
}

static void name_caller(struct place *place, size_t parts_at)
{
    const char *frame = place->path + parts_at, *end = strstr(frame, " < ");
    const char *own = strstr(place->path, place->line);
    int length = end ? (int)(end - frame) : (int)strlen(frame);
    bool inside = own && frame <= own;
    if (!parts_at || (inside && memmem(frame, (size_t)length, place->line, strlen(place->line))))
        return;
    text_extend(&place->line, inside ? " through " : " from ", frame, length);
    const char *function_end = memmem(frame, (size_t)length, "() at ", strlen("() at "));
    if (function_end && memmem(frame, (size_t)length, "+0x", strlen("+0x")))
        length = (int)(function_end - frame) + (int)strlen("()");
    if (!inside)
        text_extend(&place->where, ", called from ", frame, length);
}

void places_end(struct place_reader *reader)
{
    struct report *report = reader->report;
    size_t count = report->place_count;
    struct place **sorted = memory_zeroed(count + 1, sizeof(void *));
    size_t *parts_at = memory_zeroed(count + 1, sizeof *parts_at);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &report->places[i];
    qsort(sorted, count, sizeof(void *), place_compare);
    for (size_t i = 1; i < count; i++) {
        parts_at[i] = paths_part_at(sorted[i], sorted[i - 1]);
        parts_at[i - 1] = MAX(parts_at[i - 1], parts_at[i]);
    }
    for (size_t i = 0; i < count; i++)
        name_caller(sorted[i], parts_at[i]);
    report->call_count = json_object_size(reader->call_numbers);
    json_decref(reader->symbols);
    json_decref(reader->place_numbers);
    json_decref(reader->call_numbers);
    free(parts_at);
    free(sorted);
    free(reader);
}
