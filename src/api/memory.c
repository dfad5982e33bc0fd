/* MPI_Alloc_mem is malloc() with an alignment. A table of the blocks lets MPI_Free_mem refuse an
 * address that is none of them. */
#include "api/call.h"
#include "api_calls.h"
#include "base/table.h"
#include "comm/info.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A block of this size holds a whole huge page of the usual 2 MiB, wherever it begins. */
#define HUGE_PAGES_LEAST (4 * MIB)

static struct table blocks; /* what malloc() returned, by the address that the program has */

/* The kernel copies between ranks faster from huge pages. Advising the partly used pages at both
 * ends too lets it keep neighbouring blocks in one mapping. */
static void prefer_huge_pages(char *block, size_t bytes)
{
    size_t within = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise(block - within, within + bytes, MADV_HUGEPAGE);
}

int api_alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    struct info *hints;
    TRY(pointer_argument(baseptr, "baseptr"));
    TRY(info_argument(info, &hints));
    if (size < 0)
        return fail(MPI_ERR_ARG, "size is %lld, but must not be negative", (long long)size);
    int64_t alignment = info_get_integer(hints, "mpi_minimum_memory_alignment", 0);
    if (alignment < CACHE_LINE || alignment & (alignment - 1))
        alignment = CACHE_LINE;
    /* posix_memalign() would split blocks in ways that keep the C library from reusing them. */
    size_t bytes = (size_t)size + (size_t)alignment;
    char *block = bytes <= PTRDIFF_MAX ? malloc(bytes) : NULL;
    if (!block)
        return fail(MPI_ERR_NO_MEM, "cannot allocate %lld bytes", (long long)size);
    if (size >= HUGE_PAGES_LEAST)
        prefer_huge_pages(block, bytes);
    void *aligned = block + (-(uintptr_t)block & (size_t)(alignment - 1));
    table_put(&blocks, (uintptr_t)aligned, block);
    memcpy(baseptr, &aligned, sizeof aligned);
    return MPI_SUCCESS;
}

int api_free_mem(void *base)
{
    void *block = table_remove(&blocks, (uintptr_t)base);
    if (base && !block)
        return fail(MPI_ERR_BASE, "base is %p, which MPI_Alloc_mem did not give, or was freed",
                    base);
    free(block);
    return MPI_SUCCESS;
}
