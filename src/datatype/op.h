/* Reduction operations. A predefined one gives the same bits for the same operands, whatever their
 * alignment, their place in the buffer and the CPU's vector width. */
#pragma once

#include "datatype/datatype.h"

/* The same in every ABI, so fit for the wire. */
enum op_code {
    OP_SUM,
    OP_PROD,
    OP_MAX,
    OP_MIN,
    OP_LAND,
    OP_LOR,
    OP_LXOR,
    OP_BAND,
    OP_BOR,
    OP_BXOR,
    OP_MAXLOC,
    OP_MINLOC,
    OP_REPLACE,
    OP_NO_OP,
    OP_USER,
};

struct op {
    uint32_t handle;
    enum op_code code;
    bool commutative;
    bool user_defined;
    bool fortran; /* the function takes its datatype as an INTEGER */
    int64_t references;
    /* A user-defined operation has one of these. */
    MPI_User_function *function;
    MPI_User_function_c *wide_function;
};

/* May be called again; it then does nothing. */
void op_start(void);
struct op *op_predefined(MPI_Op handle);

/* The predefined operation, or NULL for any other number. */
struct op *op_of_code(int64_t code);

/* "MPI_SUM", or "a user-defined operation". */
const char *op_describe(const struct op *op);

/* Both do nothing for NULL or a predefined operation, and run no user code. */
void op_retain(struct op *op);
void op_release(struct op *op);

/* MPI_ERR_OP unless the operation is defined for the type. MPI_REPLACE and MPI_NO_OP pass only if
 * `one_sided`, and user-defined operations only if not. */
int op_check(const struct op *op, struct datatype *type, bool one_sided);

/* inout[i] = in[i] op inout[i], over `count` elements laid out as `type` says. The caller gives up
 * the engine's lock around a user-defined operation. */
void op_apply(const struct op *op, const void *in, void *inout, int64_t count,
              struct datatype *type);

/* out[i] = left[i] op right[i] in one pass, for predefined operations. `out` may be either one. */
void op_combine(const struct op *op, const void *left, const void *right, void *out, int64_t count,
                struct datatype *type);

/* The same over so many bytes of a dense predefined type. */
void op_combine_bytes(const struct op *op, const void *left, const void *right, void *out,
                      int64_t bytes, const struct datatype *type);

/* Like data_unpack(), but to[i] = from[i] op to[i], for a predefined operation that op_check()
 * accepts for the predefined type `element`. `offset` and `bytes` are multiples of its size. */
void op_unpack(const struct op *op, struct datatype *element, const struct data *to, int64_t offset,
               const void *from, int64_t bytes);
