/* A window of each kind over MPI_COMM_WORLD, zeroed, with displacements in bytes. */
#pragma once

#include "check.h"

#include <string.h>

/* In MIXED the ranks differ in size, and the even ones have their memory from MPI_Alloc_mem. */
enum kind { ALLOCATED, SHARED, CREATED, MIXED, DYNAMIC, KINDS };

struct test_window {
    MPI_Win win;
    char *memory;
    MPI_Aint *starts; /* the displacement of each rank's memory */
    enum kind kind;
};

static inline int is_from_alloc_mem(enum kind kind)
{
    return kind == MIXED && rank % 2 == 0;
}

static inline int on_one_host(void)
{
    MPI_Comm host;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    return size == ranks;
}

static inline struct test_window window_open(enum kind kind, MPI_Aint bytes)
{
    if (kind == SHARED && !on_one_host())
        kind = ALLOCATED;
    struct test_window made = {.kind = kind, .starts = calloc((size_t)ranks, sizeof(MPI_Aint))};
    MPI_Aint spare = is_from_alloc_mem(kind); /* less than any element that the tests use */
    if (is_from_alloc_mem(kind))
        MPI_Alloc_mem(bytes + spare, MPI_INFO_NULL, &made.memory);
    else if (kind >= CREATED)
        made.memory = malloc((size_t)bytes);
    if (kind == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &made.memory, &made.win);
    } else if (kind == SHARED) {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &made.memory, &made.win);
    } else if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &made.win);
        MPI_Win_attach(made.win, made.memory, bytes);
        MPI_Get_address(made.memory, &made.starts[rank]);
    } else {
        MPI_Win_create(made.memory, bytes + spare, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &made.win);
    }
    memset(made.memory, 0, (size_t)bytes);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, made.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return made;
}

static inline void window_close(struct test_window *window)
{
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (is_from_alloc_mem(window->kind))
        MPI_Free_mem(window->memory);
    else if (window->kind >= CREATED)
        free(window->memory);
    free(window->starts);
}
