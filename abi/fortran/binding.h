/* What the Fortran procedures use to turn their arguments into C's and back.
 *
 * A status, a LOGICAL and an INTEGER are laid out as in C. A handle goes through f2c and c2f. */
#pragma once

#include "api/fortran.h"

#include <stdlib.h>

_Static_assert(sizeof(MPI_Aint) == 8, "MPI_ADDRESS_KIND is 8");

typedef void fortran_callback(void);

/* Makes `original` answer to each name that a compiler may give the Fortran procedure. */
#define SPELLINGS(name, NAME, original)                                                            \
    WEAK_ALIAS(name##_, original);                                                                 \
    OTHER_SPELLINGS(name, NAME, original)
#define OTHER_SPELLINGS(name, NAME, original)                                                      \
    WEAK_ALIAS(name, original);                                                                    \
    WEAK_ALIAS(name##__, original);                                                                \
    WEAK_ALIAS_NAMED(name##_in_capitals, NAME, original)

/* Reports then name the Fortran caller's line, and not this library's. */
#define MARK_SITE() (weir_fortran_site = __builtin_return_address(0))

/* Ends a procedure whose call had this outcome. `error` is NULL if the program left it out. */
void fortran_return(int code, int *error);

/* Each gives C's constant for a variable such as MPI_IN_PLACE, and any other address as it is. */
void *fortran_buffer(void *buffer);
MPI_Status *fortran_status(void *status);
int *fortran_weights(int *weights);
int *fortran_error_codes(int *codes);

/* Whether this is MPI_ARGV_NULL or MPI_ARGVS_NULL. */
bool fortran_has_no_arguments(const char *words);

/* The address that a detaching call returns, in Fortran's terms. */
void *fortran_detached(void *buffer);

/* A copy without trailing blanks, nor leading ones unless `keep_indent`. Release with free(). */
char *fortran_string(const char *text, size_t length, bool keep_indent);

/* What the spawning calls take, from arrays of strings of `length` characters. A list of arguments
 * ends at a blank one, and those of `count` commands are the rows of one array. Each result ends
 * with NULL, and is NULL for MPI_ARGV_NULL and MPI_ARGVS_NULL. */
char **fortran_commands(const char *words, size_t length, int count);
char **fortran_argv(const char *words, size_t length);
char ***fortran_argvs(const char *words, size_t length, int count);
void fortran_strings_free(char **strings);
void fortran_argvs_free(char ***argvs);

/* Room for any string that MPI returns, and for `wanted` characters. */
char *fortran_string_room(int wanted);

/* If the call wrote into the room, copies that out, padded with blanks. Frees the room. */
void fortran_string_return(char *room, char *text, size_t length);

/* Adds one to each index that a wait or test call with this outcome has returned. */
void fortran_count_from_one(int code, int *indices, int count);

/* An array of INTEGER handles as C's, in the ABIs where those are pointers. */
struct wide_handles {
    void **values, *few[32];
    int64_t count;
};

void wide_handles_open(struct wide_handles *wide, enum handle_kind kind, const int *narrow,
                       int64_t count);
void wide_handles_close(struct wide_handles *wide, int *narrow_or_null);

/* Ends the process if there is no memory. */
void *fortran_allocate(size_t bytes) __attribute__((malloc, returns_nonnull));

/* The calls whose callbacks take other arguments in Fortran. */
int fortran_keyval_create(const char *call, enum handle_kind kind, enum attribute_form form,
                          fortran_callback *copy, fortran_callback *delete, int *key,
                          intptr_t state);
int fortran_grequest_start(fortran_callback *query, fortran_callback *release,
                           fortran_callback *cancel, MPI_Aint *state, MPI_Request *request);
int fortran_register_datarep(const char *name, fortran_callback *read, fortran_callback *write,
                             fortran_callback *extent, const MPI_Aint *state);
int fortran_register_datarep_c(const char *name, fortran_callback *read, fortran_callback *write,
                               fortran_callback *extent, const MPI_Aint *state);
