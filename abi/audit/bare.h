/* What the audit library uses in the place of the C library. It would get a second copy of that,
 * which slows the start of every process and makes Valgrind report errors that are not there. */
#pragma once

#include "base/base.h"

#include <linux/limits.h>
#include <sys/syscall.h>

/* Returns a negative number if the call failed. */
long system_call(long number, long a, long b, long c, long d);

/* The process's environment as it started, and the value of a "NAME=" in it, or "". */
extern char **first_environment;
const char *first_variable(const char *name);

size_t text_length(const char *text);
bool text_begins(const char *text, const char *start);
const char *text_find(const char *text, const char *part); /* NULL if it is not there */
const char *path_file(const char *path);

/* A string that is built in steps. What does not fit is left out. */
struct short_text {
    size_t length;
    char bytes[2 * PATH_MAX];
};

void text_clear(struct short_text *text);
void text_add_part(struct short_text *text, const char *part, size_t length);
void text_add_number(struct short_text *text, size_t number);
void text_add_all(struct short_text *text, const char *const *parts);
#define TEXT_ADD(text, ...) text_add_all(text, (const char *const[]){__VA_ARGS__, NULL})

/* Sets `target` to the path of a file with every link followed. False if there is no such file. */
bool path_resolve(const char *path, struct short_text *target);
