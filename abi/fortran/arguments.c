#include "binding.h"

#include <stdio.h>
#include <string.h>

void *fortran_allocate(size_t bytes)
{
    void *memory = malloc(MAX(bytes, 1));
    if (!memory) {
        fprintf(stderr, "weir: no memory for %zu bytes of a Fortran call's arguments\n", bytes);
        exit(1);
    }
    return memory;
}

char *fortran_string(const char *text, size_t length, bool keep_indent)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    for (; !keep_indent && length > 0 && *text == ' '; length--)
        text++;
    char *copy = memcpy(fortran_allocate(length + 1), text, length);
    copy[length] = '\0';
    return copy;
}

/* `count` strings that begin `step` characters apart. */
static char **strings_copy(const char *words, size_t length, size_t step, int count)
{
    char **strings = fortran_allocate((MAX(count, 0) + 1) * sizeof *strings), **next = strings;
    for (int i = 0; i < count; i++)
        *next++ = fortran_string(words + i * step, length, false);
    *next = NULL;
    return strings;
}

static bool is_blank(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length == 0;
}

static char **arguments_copy(const char *words, size_t length, size_t step)
{
    int count = 0;
    while (!is_blank(words + count * step, length))
        count++;
    return strings_copy(words, length, step, count);
}

char **fortran_commands(const char *words, size_t length, int count)
{
    return strings_copy(words, length, length, count);
}

char **fortran_argv(const char *words, size_t length)
{
    return fortran_has_no_arguments(words) ? MPI_ARGV_NULL : arguments_copy(words, length, length);
}

char ***fortran_argvs(const char *words, size_t length, int count)
{
    if (fortran_has_no_arguments(words))
        return MPI_ARGVS_NULL;
    char ***argvs = fortran_allocate((MAX(count, 0) + 1) * sizeof *argvs), ***next = argvs;
    for (int i = 0; i < count; i++)
        *next++ = arguments_copy(words + i * length, length, count * length);
    *next = NULL;
    return argvs;
}

void fortran_strings_free(char **strings)
{
    for (char **string = strings; string && *string; string++)
        free(*string);
    free(strings);
}

void fortran_argvs_free(char ***argvs)
{
    for (char ***argv = argvs; argv && *argv; argv++)
        fortran_strings_free(*argv);
    free(argvs);
}

/* Not UTF-8, so no string that a program would be given. */
static const char unwritten[] = "\xff\xfe\xff";

char *fortran_string_room(int wanted)
{
    size_t bytes = (size_t)MAX(wanted, MAX(MPI_MAX_LIBRARY_VERSION_STRING, MPI_MAX_PORT_NAME)) + 1;
    return memcpy(fortran_allocate(bytes), unwritten, sizeof unwritten);
}

void fortran_string_return(char *room, char *text, size_t length)
{
    if (strcmp(room, unwritten) != 0) {
        size_t used = strnlen(room, length);
        memset(mempcpy(text, room, used), ' ', length - used);
    }
    free(room);
}

void fortran_count_from_one(int code, int *indices, int count)
{
    if (code == MPI_ERR_ARG || code == MPI_ERR_COUNT || code == MPI_ERR_REQUEST)
        return; /* the call was refused, and has set nothing */
    for (int i = 0; i < count; i++)
        indices[i] += indices[i] != MPI_UNDEFINED;
}

void wide_handles_open(struct wide_handles *wide, enum handle_kind kind, const int *narrow,
                       int64_t count)
{
    wide->count = count;
    wide->values = wide->few;
    if (count > (int64_t)COUNT_OF(wide->few))
        wide->values = fortran_allocate(count * sizeof *wide->values);
    weir_fortran_handles_widen(kind, narrow, wide->values, count);
}

void wide_handles_close(struct wide_handles *wide, int *narrow_or_null)
{
    if (narrow_or_null)
        weir_fortran_handles_narrow(wide->values, narrow_or_null, wide->count);
    if (wide->values != wide->few)
        free(wide->values);
}
