#include "sections.h"

#include <pthread.h>
#include <string.h>

struct section {
    struct section *next;
    enum handle_kind kind;
    int owner, owner_rank;
    uint64_t number;
    bool active, adopted;

    char *base;
    int rank;
    size_t element_bytes, bytes;
    ptrdiff_t extents[FORTRAN_RANK_LIMIT], steps[FORTRAN_RANK_LIMIT];
    char *copy;
    char *original; /* as it was copied; NULL if MPI only reads it */
};

_Atomic int64_t section_count;
static _Atomic uint64_t latest_number; /* only ever compared, so it orders nothing */
static _Atomic int64_t adopted_count;  /* read as section_count is */

static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static struct section *held;

static ptrdiff_t extent_of(const struct descriptor *array, int dimension)
{
    return array->dimensions[dimension].upper - array->dimensions[dimension].lower + 1;
}

static ptrdiff_t step_of(const struct descriptor *array, int dimension)
{
    return array->dimensions[dimension].stride * array->span;
}

void descriptor_from_c(struct descriptor *array, const struct c_descriptor *given)
{
    array->base = given->base;
    array->element_bytes = given->element_bytes;
    array->rank = given->rank;
    array->span = 1;
    for (int i = 0; i < given->rank; i++)
        array->dimensions[i] =
            (struct dimension){given->dimensions[i].step_bytes, 1, given->dimensions[i].extent};
}

bool descriptor_is_contiguous(const struct descriptor *array)
{
    bool gaps = false;
    ptrdiff_t bytes = (ptrdiff_t)array->element_bytes;
    for (int i = 0; i < array->rank; i++) {
        ptrdiff_t extent = extent_of(array, i);
        if (extent <= 0)
            return true; /* empty, or of assumed size */
        gaps |= extent > 1 && step_of(array, i) != bytes;
        bytes *= extent;
    }
    return !gaps;
}

/* Copies one run of adjacent elements at `offset` in the copy. */
static void run_take(const struct section *section, char *run, size_t offset, size_t bytes)
{
    memcpy(section->copy + offset, run, bytes);
}

static void run_give_back(const struct section *section, char *run, size_t offset, size_t bytes)
{
    size_t each = section->element_bytes;
    for (size_t end = offset + bytes; offset < end; offset += each, run += each)
        if (memcmp(section->copy + offset, section->original + offset, each) != 0)
            memcpy(run, section->copy + offset, each);
}

ALWAYS_INLINE void each_run(const struct section *section,
                            void (*visit)(const struct section *, char *run, size_t offset,
                                          size_t bytes))
{
    int first = section->steps[0] == (ptrdiff_t)section->element_bytes;
    size_t run_bytes = section->element_bytes * (first ? section->extents[0] : 1);
    ptrdiff_t index[FORTRAN_RANK_LIMIT] = {0};
    char *run = section->base;
    for (size_t offset = 0; offset < section->bytes; offset += run_bytes) {
        visit(section, run, offset, run_bytes);
        for (int i = first; i < section->rank; i++) {
            run += section->steps[i];
            if (++index[i] < section->extents[i])
                break;
            run -= section->steps[i] * index[i];
            index[i] = 0;
        }
    }
}

static void section_take(const struct section *section)
{
    each_run(section, run_take);
    if (section->original)
        memcpy(section->original, section->copy, section->bytes);
}

static void section_give_back(struct section *section)
{
    if (section->active && section->original)
        each_run(section, run_give_back);
    section->active = false;
}

static void section_close(struct section *section)
{
    section_give_back(section);
    free(section->copy);
    free(section->original);
    free(section);
}

void *section_open(struct section **sections, const struct descriptor *array, bool written)
{
    if (likely(descriptor_is_contiguous(array)))
        return fortran_buffer(array->base);
    struct section *section = fortran_allocate(sizeof *section);
    *section = (struct section){.next = *sections,
                                .active = true,
                                .base = array->base,
                                .rank = (unsigned char)array->rank,
                                .element_bytes = array->element_bytes,
                                .bytes = array->element_bytes};
    for (int i = 0; i < section->rank; i++) {
        section->extents[i] = extent_of(array, i);
        section->steps[i] = step_of(array, i);
        section->bytes *= section->extents[i];
    }
    section->copy = fortran_allocate(section->bytes);
    section->original = written ? fortran_allocate(section->bytes) : NULL;
    section_take(section);
    *sections = section;
    return section->copy;
}

void sections_hand_to(struct section *sections, int code, enum handle_kind kind, int owner,
                      int rank)
{
    for (struct section *section = sections, *next; section; section = next) {
        next = section->next;
        if (kind == HANDLE_NONE || code != MPI_SUCCESS) {
            section_close(section);
            continue;
        }
        section->kind = kind;
        section->owner = owner;
        section->owner_rank = rank;
        section->number = ++latest_number;
        pthread_mutex_lock(&held_lock);
        section->next = held;
        held = section;
        section_count++;
        pthread_mutex_unlock(&held_lock);
    }
}

static void section_unlink(struct section **link)
{
    struct section *section = *link;
    *link = section->next;
    adopted_count -= section->adopted;
    section_close(section);
    section_count--;
}

void sections_sweep(void)
{
    pthread_mutex_lock(&held_lock);
    for (struct section **link = &held, *section; (section = *link);) {
        enum fortran_request state = FORTRAN_REQUEST_BUSY;
        if (section->kind == HANDLE_REQUEST)
            state = weir_fortran_request_state(section->owner);
        if (state == FORTRAN_REQUEST_IDLE && section->adopted) {
            PMPI_Request_free(&(MPI_Request){PMPI_Request_f2c(section->owner)});
            state = FORTRAN_REQUEST_GONE;
        }
        if (state == FORTRAN_REQUEST_IDLE)
            section_give_back(section);
        if (state == FORTRAN_REQUEST_GONE)
            section_unlink(link);
        else
            link = &section->next;
    }
    pthread_mutex_unlock(&held_lock);
}

void sections_restart(const int *requests, int count, bool started)
{
    pthread_mutex_lock(&held_lock);
    for (struct section *section = held; section; section = section->next)
        for (int i = 0; i < count && section->kind == HANDLE_REQUEST; i++) {
            if (section->owner != requests[i])
                continue;
            if (started)
                section->active = true;
            else if (weir_fortran_request_state(requests[i]) == FORTRAN_REQUEST_IDLE)
                section_take(section);
        }
    pthread_mutex_unlock(&held_lock);
}

bool sections_adopt(MPI_Request *request)
{
    int owner = PMPI_Request_c2f(*request);
    pthread_mutex_lock(&held_lock);
    struct section *section = held;
    while (section && (section->kind != HANDLE_REQUEST || section->owner != owner))
        section = section->next;
    if (section) {
        adopted_count += !section->adopted;
        section->adopted = true;
        *request = MPI_REQUEST_NULL;
    }
    pthread_mutex_unlock(&held_lock);
    return section != NULL;
}

void sections_disown(void)
{
    pthread_mutex_lock(&held_lock);
    for (struct section *section = held; section; section = section->next)
        if (section->adopted && weir_fortran_request_state(section->owner) != FORTRAN_REQUEST_GONE)
            PMPI_Request_free(&(MPI_Request){PMPI_Request_f2c(section->owner)});
    pthread_mutex_unlock(&held_lock);
}

/* Any call may be the one from which a program learns that a request it has freed is complete. */
void fortran_return(int code, int *error)
{
    if (unlikely(atomic_load_explicit(&adopted_count, memory_order_relaxed) > 0))
        sections_sweep();
    if (error)
        *error = code;
}

uint64_t sections_latest(void)
{
    return latest_number;
}

void sections_release(enum handle_kind kind, int owner, const int *rank, uint64_t latest)
{
    pthread_mutex_lock(&held_lock);
    for (struct section **link = &held, *section; (section = *link);)
        if (section->kind == kind && section->owner == owner && section->number <= latest &&
            (!rank || *rank == section->owner_rank))
            section_unlink(link);
        else
            link = &section->next;
    pthread_mutex_unlock(&held_lock);
    sections_sweep(); /* this has completed the likes of MPI_Rget too */
}
