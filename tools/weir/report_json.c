#include "report_json.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>

static const char *source;

json_t *document_load(const char *path)
{
    source = path;
    FILE *file = strcmp(source, "-") == 0 ? stdin : fopen(source, "re");
    int first = file ? fgetc(file) : EOF;
    if (!file || ferror(file))
        fatal("cannot read '%s': %s", source, strerror(errno));
    if (first == 0xef && fgetc(file) == 0xbb &&
        fgetc(file) == 0xbf) /* an editor's byte order mark */
        first = fgetc(file);
    if (first == EOF)
        fatal("'%s' is empty, but should be a report made by mpiexec --report", source);
    ungetc(first, file);
    json_error_t error;
    json_t *document = json_loadf(file, JSON_REJECT_DUPLICATES, &error);
    if (!document && (json_error_code(&error) == json_error_premature_end_of_input || feof(file)) &&
        first == '{')
        fatal("'%s' is truncated: it ends in the middle of line %d", source, error.line);
    if (!document)
        fatal("'%s' is not a Weir report, which is JSON in UTF-8: line %d: %s", source, error.line,
              error.text);
    fclose(file);
    return document;
}

_Noreturn void damaged(const char *key, const char *expected)
{
    fatal("'%s' is damaged: \"%s\" should be %s", source, key, expected);
}

int64_t integer_within(const json_t *value, const char *key, int64_t least, int64_t most)
{
    json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < least || number > most)
        fatal("'%s' is damaged: \"%s\" should be a whole number from %lld to %lld", source, key,
              (long long)least, (long long)most);
    return number;
}

int64_t integer_at(const json_t *object, const char *key, int64_t least, int64_t most)
{
    return integer_within(json_object_get(object, key), key, least, most);
}

int64_t count_at(const json_t *object, const char *key)
{
    return integer_at(object, key, 0, INT64_MAX);
}

double seconds_at(const json_t *object, const char *key)
{
    return (double)count_at(object, key) / 1e9;
}

const char *text_at(const json_t *object, const char *key)
{
    char *text = (char *)json_string_value(json_object_get(object, key));
    if (!text)
        damaged(key, "a string");
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    return text;
}

json_t *array_at(const json_t *object, const char *key)
{
    json_t *array = json_object_get(object, key);
    if (!json_is_array(array))
        damaged(key, "an array");
    return array;
}

int choice_at(const json_t *object, const char *key, const char *(*name)(int), int count)
{
    const char *text = text_at(object, key);
    for (int i = 0; i < count; i++)
        if (strcmp(name(i), text) == 0)
            return i;
    damaged(key, "a name that this version knows");
}

size_t number_of(json_t *numbers, const char *key)
{
    if (!json_object_get(numbers, key))
        json_object_set_new_nocheck(numbers, key,
                                    json_integer((json_int_t)json_object_size(numbers)));
    return (size_t)json_integer_value(json_object_get(numbers, key));
}

void *array_grow(void *array, size_t count, size_t each)
{
    return count & (count - 1) ? array : memory_resize(array, MAX(1, 2 * count) * each);
}
