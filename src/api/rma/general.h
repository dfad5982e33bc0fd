/* The general path: checks the arguments of any put, get or accumulate, and starts it. `request` is
 * NULL unless the call returns one. */
#pragma once

#include "rma/window.h"

struct local_buffer {
    const void *address;
    int64_t count;
    MPI_Datatype datatype;
};

/* The bytes of a window that a call names. */
struct window_place {
    struct window *window;
    int rank;
    int64_t displacement, count;
    MPI_Datatype datatype;
};

int general_put(struct local_buffer origin, struct window_place place, MPI_Request *request);
int general_get(struct local_buffer origin, struct window_place place, MPI_Request *request);

/* `result` is NULL unless the call fetches. */
int general_accumulate(struct local_buffer origin, const struct local_buffer *result,
                       struct window_place place, MPI_Op op, MPI_Request *request);

int general_fetch_and_op(const void *origin, void *result, struct window_place place, MPI_Op op);
int general_compare_and_swap(const void *origin, const void *compare, void *result,
                             struct window_place place);
