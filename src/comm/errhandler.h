/* Error handlers, and the objects that errors are raised on. */
#pragma once

#include "base/handle.h"

struct errhandler;

/* The first member of a communicator, window, file or session. */
struct error_target {
    enum handle_kind kind;
    uint32_t handle;
    struct errhandler *errhandler; /* holds a reference */
};

/* NULL if the handle is not one of the three predefined handlers. */
struct errhandler *errhandler_predefined(MPI_Errhandler handle);

/* The one that WEIR_INITIAL_ERRHANDLER chooses, and its name unless `name` is NULL. */
struct errhandler *errhandler_initial(const char **name);
void errhandler_retain(struct errhandler *errhandler);
void errhandler_release(struct errhandler *errhandler);

/* A handler for objects of one kind. */
MPI_Errhandler errhandler_create(enum handle_kind kind, void (*function)(void));
/* Has the function called with an INTEGER for its object. */
void errhandler_mark_fortran(struct errhandler *errhandler);
int errhandler_free(MPI_Errhandler *handle);

/* The handler behind a handle, if it suits objects of `kind`. */
int errhandler_argument(MPI_Errhandler handle, enum handle_kind kind,
                        struct errhandler **errhandler);

int errhandler_set(struct error_target *target, MPI_Errhandler handle);
MPI_Errhandler errhandler_get(const struct error_target *target);

/* MPI_FILE_NULL: blame it in MPI_File_open and MPI_File_delete. New files inherit its handler. */
struct error_target *errhandler_null_file(void);

/* Runs the target's handler, unlocked, and returns the code for the program. With no target it
 * is MPI_COMM_SELF's, or MPI_COMM_WORLD's until the program sets that, or the initial one outside
 * the world model. */
int errhandler_invoke(const struct error_target *target, int error);

/* Optional. Runs when a fatal handler has given its message and is about to end the job. */
extern void (*errhandler_before_abort)(void);
