/* Taking checked values out of a report's JSON. A wrong one ends the process with a message. */
#pragma once

#include "base/base.h"

#include <jansson.h>

/* Later messages name this file. The document lasts. */
json_t *document_load(const char *path);

_Noreturn void damaged(const char *key, const char *expected);

int64_t integer_within(const json_t *value, const char *key, int64_t least, int64_t most);
int64_t integer_at(const json_t *object, const char *key, int64_t least, int64_t most);
int64_t count_at(const json_t *object, const char *key);
double seconds_at(const json_t *object, const char *key);

/* Control characters are replaced. */
const char *text_at(const json_t *object, const char *key);

json_t *array_at(const json_t *object, const char *key);
int choice_at(const json_t *object, const char *key, const char *(*name)(int), int count);

/* Numbers keys in the order that they are first seen. A JSON object serves as the hash table. */
size_t number_of(json_t *numbers, const char *key);

/* Makes room for one more element, by doubling. */
void *array_grow(void *array, size_t count, size_t each);

#define APPEND(array, count, value)                                                                \
    ((array) = array_grow(array, count, sizeof *(array)), (array)[count] = (value), (count)++)
