/* Datatypes: where a buffer's bytes lie, and copying them to and from a packed stream.
 *
 * A datatype is three things that never change once made: a layout (where the bytes are), a
 * signature (which basic types they hold) and a recipe (how the program asked for it). Copying
 * reads only those, so it needs no lock; making, retaining and releasing do. */
#pragma once

#include "base/list.h"
#include "base/settings.h"

#include <mpi.h>
#include <string.h>

struct layout;
struct recipe;
struct signature_part;
struct predefined;

struct datatype {
    int64_t size; /* packed bytes of one element */
    int64_t lower_bound, extent;
    int64_t true_lower_bound, true_extent;
    bool dense;   /* any number of elements is one run of bytes, in packed order */
    bool one_run; /* a single element is */
    bool committed;
    bool plain;      /* predefined and dense, and WEIR_CHECK is off: only its size matters */
    bool predefined; /* never freed, and its references are not counted */
    uint32_t handle; /* valid for as long as the datatype lives */
    int64_t references;
    int64_t program_references; /* those of `references` that MPI_Type_free may give up */
    struct list attributes;     /* belong to comm/ */
    char *name;                 /* or NULL */
    struct datatype *element;   /* see datatype_element() */

    /* The rest is for this folder only. */
    struct layout *layout;
    struct recipe *recipe;          /* NULL for a named type */
    const struct predefined *facts; /* NULL unless predefined */
    struct signature_part *parts;   /* none in a basic type */
    int64_t part_count;
    int64_t part_depth;    /* how deeply parts are nested in it, which has no limit */
    int64_t basic_count;   /* basic types in one element */
    int64_t external_size; /* of one element in external32 */
    int alignment;
    bool explicit_lower, explicit_upper; /* the bound was set by resizing, MPI_LB or MPI_UB */
};

/* A user's buffer. Positions in it are byte offsets into its packed form. */
struct data {
    char *base;
    int64_t bytes;         /* packed */
    struct datatype *type; /* NULL if the bytes are one run that starts at `base` */
};

/* May be called again; it then does nothing. */
void datatype_start(void);

/* MPI_INT and the like, for use inside the library. */
struct datatype *datatype_predefined(MPI_Datatype handle);

/* "MPI_INT", the name that the program gave, or "a derived datatype". For messages. */
const char *datatype_describe(const struct datatype *type);

/* Gives the program one more reference, which it frees unless the type is predefined. */
MPI_Datatype datatype_publish(struct datatype *type);

void datatype_destroy(struct datatype *type);

static inline void datatype_retain(struct datatype *type)
{
    if (unlikely(type && !type->predefined))
        type->references++;
}

/* The last release may come from any thread, inside progress: it runs no user code. */
static inline void datatype_release(struct datatype *type)
{
    if (unlikely(type && !type->predefined) && --type->references == 0)
        datatype_destroy(type);
}

/* The one predefined type that all of `type` is made of, or NULL if there are several or `type`
 * is empty. A pair such as MPI_DOUBLE_INT counts as one type. */
static inline struct datatype *datatype_element(struct datatype *type)
{
    return type->element;
}

/* Adds as integers, because the base may be MPI_BOTTOM, which is a null pointer. */
static inline char *address_add(const void *base, int64_t displacement)
{
    return (char *)((uintptr_t)base + (uintptr_t)displacement);
}

static inline struct data data_of_bytes(const void *base, int64_t bytes)
{
    return (struct data){(char *)base, bytes, NULL};
}

/* Under WEIR_CHECK the type is always kept, so that signatures can be compared. */
static inline struct data data_of(const void *base, int64_t count, struct datatype *type)
{
    int64_t bytes = count * type->size;
    if (likely(type->dense || bytes == 0 || (count == 1 && type->one_run)) &&
        likely(!settings.check))
        return data_of_bytes(address_add(base, type->true_lower_bound), bytes);
    return (struct data){(char *)base, bytes, type};
}

/* memcpy() that makes no call for 16 bytes or fewer, and takes null pointers with no bytes. */
ALWAYS_INLINE void bytes_copy(void *to, const void *from, int64_t bytes)
{
    char *out = to;
    const char *in = from;
    if (bytes > 16) {
        memcpy(out, in, (size_t)bytes);
    } else if (bytes >= 8) {
        memcpy(out, in, 8);
        memcpy(out + bytes - 8, in + bytes - 8, 8);
    } else if (bytes >= 4) {
        memcpy(out, in, 4);
        memcpy(out + bytes - 4, in + bytes - 4, 4);
    } else if (bytes > 0) {
        out[0] = in[0];
        out[bytes / 2] = in[bytes / 2];
        out[bytes - 1] = in[bytes - 1];
    }
}

void data_gather(const struct data *data, int64_t offset, void *to, int64_t bytes);
void data_scatter(const struct data *data, int64_t offset, const void *from, int64_t bytes);

/* Copy `bytes` packed bytes from any `offset`, even one inside an element. The cost of finding
 * the offset does not grow with it. Gaps are never written. */
static inline void data_pack(const struct data *data, int64_t offset, void *to, int64_t bytes)
{
    if (likely(!data->type))
        bytes_copy(to, address_add(data->base, offset), bytes);
    else
        data_gather(data, offset, to, bytes);
}

static inline void data_unpack(const struct data *data, int64_t offset, const void *from,
                               int64_t bytes)
{
    if (likely(!data->type))
        bytes_copy(address_add(data->base, offset), from, bytes);
    else
        data_scatter(data, offset, from, bytes);
}

/* Copies MIN(to->bytes, from->bytes) between two layouts. */
void data_copy(const struct data *to, const struct data *from);

/* Visits the runs of memory that hold those packed bytes, in packed order. */
void data_each_run(const struct data *data, int64_t offset, int64_t bytes,
                   void (*visit)(void *argument, char *address, int64_t bytes), void *argument);

/* A hash of the sequence of basic types in the first `bytes` packed bytes. Zero, which agrees with
 * every signature, if the type is unknown or holds MPI_BYTE or MPI_PACKED. */
uint64_t data_signature(const struct data *data, int64_t bytes);

/* The displacements [*low, *high) that `count` elements touch; both 0 if they hold no bytes.
 * False if they, or the packed size, overflow. */
bool datatype_span(const struct datatype *type, int64_t count, int64_t *low, int64_t *high);

/* Names a predefined type on the wire, in 0 to 255. The reverse gives NULL for a bad code. */
int datatype_code(const struct datatype *predefined);
struct datatype *datatype_of_code(int64_t code);
