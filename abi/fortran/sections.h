/* Array sections as buffers of mpi_f08 calls.
 *
 * A section with gaps is copied, and MPI works on the copy, so it suits every call and datatype.
 * The copy lasts until a Fortran call completes the operation. Then only the elements that MPI
 * has changed are copied back: the program may have used the others meanwhile. */
#pragma once

#include "binding.h"

#include <stdatomic.h>

enum { FORTRAN_RANK_LIMIT = 15 }; /* the language allows no more */

/* How gfortran, from version 8 on, passes an argument of assumed rank. */
struct descriptor {
    char *base;
    size_t offset, element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span; /* bytes in a stride of 1 */
    struct dimension {
        ptrdiff_t stride, lower, upper;
    } dimensions[FORTRAN_RANK_LIMIT]; /* only `rank` of them are there */
};

/* How it passes one to a bind(C) procedure: the CFI_cdesc_t of its ISO_Fortran_binding.h. Only so
 * does a section such as `particles%mass` arrive itself, and not as a copy that dies at once. */
struct c_descriptor {
    char *base;
    size_t element_bytes;
    int version;
    signed char rank, attribute;
    short type;
    struct c_dimension {
        ptrdiff_t lower, extent, step_bytes;
    } dimensions[];
};

void descriptor_from_c(struct descriptor *array, const struct c_descriptor *given);

bool descriptor_is_contiguous(const struct descriptor *array);

struct section;

/* The address to give MPI. A copy, if one is made, joins `*sections`. */
void *section_open(struct section **sections, const struct descriptor *array, bool written);

/* After a call with this outcome, leaves its copies to a request, to a window for one target rank,
 * or to a file. With HANDLE_NONE the operation is complete already. */
void sections_hand_to(struct section *sections, int code, enum handle_kind kind, int owner,
                      int rank);

extern _Atomic int64_t section_count;

/* Whether the calls below have anything to do. Relaxed: a thread completes only operations whose
 * start it has already synchronized with. */
static inline bool sections_held(void)
{
    return atomic_load_explicit(&section_count, memory_order_relaxed) > 0;
}

/* Finishes the copies of requests that are complete. */
void sections_sweep(void);

/* Call before, then after, starting persistent requests. */
void sections_restart(const int *requests, int count, bool started);

/* Stands in for freeing a request that is still using a copy: a later sweep frees both. */
bool sections_adopt(MPI_Request *request);

/* Frees the adopted requests after all, so that MPI_Finalize completes them. Their copies stay
 * until it has returned. */
void sections_disown(void);

/* Finishes the copies of a window or a file, for one rank or all, that had been handed over when
 * sections_latest() gave `latest`. */
void sections_release(enum handle_kind kind, int owner, const int *rank, uint64_t latest);
uint64_t sections_latest(void);
