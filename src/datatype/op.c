#include "datatype/op.h"

#include "base/error.h"
#include "base/handle.h"
#include "datatype/kernels.h"
#include "datatype/predefined.h"

#include <limits.h>
#include <stdlib.h>

/* Data with gaps is reduced in packed pieces of this size. */
enum { PIECE_BYTES = 4096 };

static struct op predefined_ops[OP_USER];

void op_start(void)
{
    const MPI_Op constants[OP_USER] = {MPI_SUM,    MPI_PROD,   MPI_MAX,     MPI_MIN,  MPI_LAND,
                                       MPI_LOR,    MPI_LXOR,   MPI_BAND,    MPI_BOR,  MPI_BXOR,
                                       MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
    if (predefined_ops[0].handle)
        return;
    for (enum op_code code = 0; code < OP_USER; code++) {
        struct op *op = &predefined_ops[code];
        *op = (struct op){.handle = HANDLE_VALUE(constants[code]),
                          .code = code,
                          .commutative = code < OP_REPLACE};
        handle_predefine(HANDLE_OP, op->handle, op);
    }
}

struct op *op_predefined(MPI_Op handle)
{
    return handle_find(HANDLE_OP, HANDLE_VALUE(handle));
}

struct op *op_of_code(int64_t code)
{
    return code >= 0 && code < OP_USER ? &predefined_ops[code] : NULL;
}

const char *op_describe(const struct op *op)
{
    static const char *const names[] = {
        "MPI_SUM",    "MPI_PROD",   "MPI_MAX",     "MPI_MIN",   "MPI_LAND",
        "MPI_LOR",    "MPI_LXOR",   "MPI_BAND",    "MPI_BOR",   "MPI_BXOR",
        "MPI_MAXLOC", "MPI_MINLOC", "MPI_REPLACE", "MPI_NO_OP", "a user-defined operation"};
    return names[op->code];
}

void op_retain(struct op *op)
{
    if (op && op->user_defined)
        op->references++;
}

void op_release(struct op *op)
{
    if (op && op->user_defined && --op->references == 0)
        free(op);
}

static bool family_takes(enum family family, enum op_code code, bool one_sided)
{
    switch (family) {
    case FAMILY_INTEGER:
        return code <= OP_BXOR;
    case FAMILY_REAL:
        return code <= OP_MIN;
    case FAMILY_COMPLEX:
        return code <= OP_PROD;
    case FAMILY_LOGICAL:
        return code >= OP_LAND && code <= OP_LXOR;
    case FAMILY_BYTE: /* mpi4py accumulates empty buffers as MPI_BYTE, with any operation */
        return (one_sided || code >= OP_BAND) && code <= OP_BXOR;
    case FAMILY_PAIR:
        return code == OP_MAXLOC || code == OP_MINLOC;
    default:
        return false;
    }
}

int op_check(const struct op *op, struct datatype *type, bool one_sided)
{
    if (likely(type->element && family_takes(type->element->facts->family, op->code, one_sided)))
        return MPI_SUCCESS;
    if (op->code >= OP_REPLACE && one_sided == op->user_defined)
        return fail(MPI_ERR_OP, "op is %s, which is %s one-sided calls", op_describe(op),
                    one_sided ? "not allowed in" : "only for");
    if (op->code >= OP_REPLACE || type->size == 0)
        return MPI_SUCCESS;
    if (!type->element)
        return fail(MPI_ERR_OP, "%s is not defined for a datatype that mixes predefined types",
                    op_describe(op));
    return fail(MPI_ERR_OP, "%s is not defined for %s", op_describe(op),
                datatype_describe(type->element));
}

static void user_apply(const struct op *op, void *in, void *inout, int64_t count,
                       const struct datatype *type)
{
    while (count > 0) {
        MPI_Datatype handle = HANDLE_AS(MPI_Datatype, type->handle);
        int integer = abi_handle_to_fortran(type->handle);
        void *datatype = op->fortran ? (void *)&integer : (void *)&handle;
        int64_t taken = op->wide_function ? count : MIN(count, INT_MAX);
        if (op->wide_function)
            op->wide_function(in, inout, &(MPI_Count){taken}, datatype);
        else
            op->function(in, inout, &(int){(int)taken}, datatype);
        in = address_add(in, taken * type->extent);
        inout = address_add(inout, taken * type->extent);
        count -= taken;
    }
}

/* `left` starts at 0; `right` and `out` at `offset`. */
static OUT_OF_LINE void combine_in_pieces(enum op_code code, const struct datatype *element,
                                          const struct data *left, const struct data *right,
                                          const struct data *out, int64_t offset)
{
    _Alignas(CACHE_LINE) char left_piece[PIECE_BYTES], piece[PIECE_BYTES];
    int64_t most = PIECE_BYTES / element->size * element->size;
    for (int64_t done = 0; done < left->bytes; done += most) {
        int64_t taken = MIN(most, left->bytes - done);
        if (left->type)
            data_gather(left, done, left_piece, taken);
        data_pack(right, offset + done, piece, taken);
        kernel_run(code, element, left->type ? left_piece : left->base + done, piece, piece,
                   taken / element->size, true);
        data_unpack(out, offset + done, piece, taken);
    }
}

SHORT_PATH void op_combine_bytes(const struct op *op, const void *left, const void *right,
                                 void *out, int64_t bytes, const struct datatype *type)
{
    kernel_run(op->code, type, left, right, out, bytes / type->size, false);
}

void op_combine(const struct op *op, const void *left, const void *right, void *out, int64_t count,
                struct datatype *type)
{
    if (likely(type == type->element && op->code < OP_REPLACE)) {
        kernel_run(op->code, type, left, right, out, count, false);
        return;
    }
    struct data lefts = data_of(left, count, type), rights = data_of(right, count, type);
    struct data outs = data_of(out, count, type);
    if (outs.bytes == 0)
        return;
    if (op->code >= OP_REPLACE) {
        const struct data *kept = op->code == OP_REPLACE ? &lefts : &rights;
        if (kept->base != outs.base)
            data_copy(&outs, kept);
    } else if (outs.type) {
        combine_in_pieces(op->code, type->element, &lefts, &rights, &outs, 0);
    } else {
        kernel_run(op->code, type->element, lefts.base, rights.base, outs.base,
                   outs.bytes / type->element->size, true);
    }
}

void op_apply(const struct op *op, const void *in, void *inout, int64_t count,
              struct datatype *type)
{
    if (unlikely(op->user_defined))
        user_apply(op, (void *)in, inout, count, type);
    else
        op_combine(op, in, inout, inout, count, type);
}

void op_unpack(const struct op *op, struct datatype *element, const struct data *to, int64_t offset,
               const void *from, int64_t bytes)
{
    if (op->code == OP_NO_OP || bytes == 0)
        return;
    if (op->code == OP_REPLACE) {
        data_unpack(to, offset, from, bytes);
    } else if (to->type) {
        struct data left = data_of_bytes(from, bytes);
        combine_in_pieces(op->code, element, &left, to, to, offset);
    } else {
        char *target = address_add(to->base, offset);
        kernel_run(op->code, element, from, target, target, bytes / element->size, true);
    }
}
