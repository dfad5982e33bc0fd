#include "datatype/kernels.h"

#include "base/processor.h"
#include "base/streaming.h"
#include "datatype/predefined.h"

#include <math.h>

typedef void kernel(const void *left, const void *right, void *out, int64_t bytes);

/* `out` may be an operand, but no iteration reads what another writes. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif

enum { GROUP_BYTES = 128 };

/* A processor stops fetching ahead at the end of each page. */
ALWAYS_INLINE void operands_fetch(const char *left, const char *right, size_t at, size_t bytes)
{
    at += FETCH_AHEAD / 2;
    for (size_t line = 0; at + GROUP_BYTES <= bytes && line < GROUP_BYTES; line += CACHE_LINE) {
        prefetch_for_later(left + at + line);
        prefetch_for_later(right + at + line);
    }
}

#define STEP(type, expression)                                                                     \
    {                                                                                              \
        type a = ((const loose *)left)[at + i], b = ((const loose *)right)[at + i];                \
        ((loose *)out)[at + i] = (type)(expression);                                               \
    }

#define LOOSE(type) typedef type loose __attribute__((aligned(1), may_alias))

#define SCALAR(name, type, expression)                                                             \
    static void name(const void *left, const void *right, void *out, int64_t bytes)                \
    {                                                                                              \
        LOOSE(type);                                                                               \
        for (size_t at = 0, i = 0; i < (size_t)bytes / sizeof(type); i++)                          \
            STEP(type, expression)                                                                 \
    }

/* Loops of a fixed length are the ones that compilers vectorise at -O2. */
#define GROUPED(name, type, expression)                                                            \
    static void name(const void *left, const void *right, void *out, int64_t bytes)                \
    {                                                                                              \
        LOOSE(type);                                                                               \
        size_t at = 0, count = (size_t)bytes / sizeof(type);                                       \
        for (; count - at >= GROUP_BYTES / sizeof(type); at += GROUP_BYTES / sizeof(type)) {       \
            operands_fetch(left, right, at * sizeof(type), (size_t)bytes);                         \
            INDEPENDENT                                                                            \
            for (size_t i = 0; i < GROUP_BYTES / sizeof(type); i++)                                \
                STEP(type, expression)                                                             \
        }                                                                                          \
        for (size_t i = 0; i < count - at; i++)                                                    \
            STEP(type, expression)                                                                 \
    }

#ifdef __x86_64__
#define VECTOR(name, type, expression)                                                             \
    GROUPED(name##_baseline, type, expression)                                                     \
    __attribute__((target("avx2"))) GROUPED(name##_avx2, type, expression) static void name(       \
        const void *left, const void *right, void *out, int64_t bytes)                             \
    {                                                                                              \
        if (bytes >= GROUP_BYTES && __builtin_cpu_supports("avx2"))                                \
            name##_avx2(left, right, out, bytes);                                                  \
        else                                                                                       \
            name##_baseline(left, right, out, bytes);                                              \
    }
#else
#define VECTOR GROUPED
#endif

#define EXTREMES(KERNEL, name, type)                                                               \
    KERNEL(max_##name, type, a > b ? a : b)                                                        \
    KERNEL(min_##name, type, a < b ? a : b)

/* Signed integers use these too: the bits are the same, and overflow wraps. */
#define WRAPPING(KERNEL, bits, type)                                                               \
    KERNEL(sum_##bits, type, a + b)                                                                \
    KERNEL(prod_##bits, type, 1U * a * b)                                                          \
    KERNEL(land_##bits, type, (a != 0) & (b != 0))                                                 \
    KERNEL(lor_##bits, type, (a | b) != 0)                                                         \
    KERNEL(lxor_##bits, type, (a != 0) ^ (b != 0))

#define INTEGERS(bits)                                                                             \
    WRAPPING(VECTOR, bits, uint##bits##_t)                                                         \
    EXTREMES(VECTOR, int##bits, int##bits##_t)                                                     \
    EXTREMES(VECTOR, uint##bits, uint##bits##_t)

/* Of two NaNs the processor keeps its first operand, and a compiler may swap operands in one loop
 * but not in another. So a NaN on the left meets only itself. */
#define REALS(KERNEL, name, type)                                                                  \
    KERNEL(sum_##name, type, a + (a != a ? a : b))                                                 \
    KERNEL(prod_##name, type, (a) * (a != a ? a : b))                                              \
    EXTREMES(KERNEL, name, type)

static float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Drops low bits, rounding to nearest and ties to even. */
static uint32_t round_off(uint32_t bits, int dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static float half_widen(uint16_t half)
{
    uint32_t sign = (half & 0x8000U) << 16, rest = (half & 0x7fffU) << 13;
    if ((half & 0x7c00) == 0x7c00)
        return float_of_bits(sign | 0x7f800000 | rest);
    return float_of_bits(sign | rest) * 0x1p112F;
}

static uint16_t half_narrow(float value)
{
    uint32_t sign = bits_of_float(value) >> 16 & 0x8000, rest = bits_of_float(value) & 0x7fffffff;
    float magnitude = float_of_bits(rest);
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    /* Adding a half leaves a subnormal's bits, rounded, at the bottom of the sum. */
    if (magnitude < 0x1p-14F)
        return (uint16_t)(sign | (bits_of_float(magnitude + 0.5F) & 0x7ff));
    return (uint16_t)(sign | MIN(round_off(rest - (112U << 23), 13), 0x7c00));
}

static float bfloat_widen(uint16_t bfloat)
{
    return float_of_bits((uint32_t)bfloat << 16);
}

static uint16_t bfloat_narrow(float value)
{
    return isnan(value) ? 0x7fc0 : (uint16_t)round_off(bits_of_float(value), 16);
}

#define SHORT_REALS(name)                                                                          \
    SCALAR(sum_##name, uint16_t, name##_narrow(name##_widen(a) + name##_widen(b)))                 \
    SCALAR(prod_##name, uint16_t, name##_narrow(name##_widen(a) * name##_widen(b)))                \
    SCALAR(max_##name, uint16_t, name##_widen(a) > name##_widen(b) ? a : b)                        \
    SCALAR(min_##name, uint16_t, name##_widen(a) < name##_widen(b) ? a : b)

/* For the complex types that C lacks. */
#define COMPLEX_PRODUCT(name, type, widen, narrow)                                                 \
    static void name(const void *left, const void *right, void *out, int64_t bytes)                \
    {                                                                                              \
        type a[2], b[2];                                                                           \
        for (size_t at = 0; at < (size_t)bytes; at += sizeof a) {                                  \
            memcpy(a, (const char *)left + at, sizeof a);                                          \
            memcpy(b, (const char *)right + at, sizeof b);                                         \
            type product[] = {narrow(widen(a[0]) * widen(b[0]) - widen(a[1]) * widen(b[1])),       \
                              narrow(widen(a[0]) * widen(b[1]) + widen(a[1]) * widen(b[0]))};      \
            memcpy((char *)out + at, product, sizeof product);                                     \
        }                                                                                          \
    }

/* clang-format off */
INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
WRAPPING(SCALAR, 128, __uint128_t)
EXTREMES(SCALAR, int128, __int128_t)
VECTOR(band, uint8_t, (a) & (b))
VECTOR(bor, uint8_t, a | b)
VECTOR(bxor, uint8_t, a ^ b)
REALS(VECTOR, float, float)
REALS(VECTOR, double, double)
REALS(SCALAR, long_double, long double)
REALS(SCALAR, quad, quad)
SHORT_REALS(half)
SHORT_REALS(bfloat)
SCALAR(prod_complex_float, float _Complex, (a) * (b))
SCALAR(prod_complex_double, double _Complex, (a) * (b))
SCALAR(prod_complex_long_double, long double _Complex, (a) * (b))
COMPLEX_PRODUCT(prod_complex_half, uint16_t, half_widen, half_narrow)
COMPLEX_PRODUCT(prod_complex_quad, quad, , )

#define INTEGER_ROW(bits, name)                                                                    \
    {sum_##bits, prod_##bits, max_##name, min_##name, land_##bits, lor_##bits, lxor_##bits,        \
     band, bor, bxor}
#define REAL_ROW(name) {sum_##name, prod_##name, max_##name, min_##name}
/* clang-format on */

static kernel *const kernels[NUMBERS][OP_BXOR + 1] = {
    [NUMBER_INT8] = INTEGER_ROW(8, int8),
    [NUMBER_INT16] = INTEGER_ROW(16, int16),
    [NUMBER_INT32] = INTEGER_ROW(32, int32),
    [NUMBER_INT64] = INTEGER_ROW(64, int64),
    [NUMBER_INT128] = INTEGER_ROW(128, int128),
    [NUMBER_UINT8] = INTEGER_ROW(8, uint8),
    [NUMBER_UINT16] = INTEGER_ROW(16, uint16),
    [NUMBER_UINT32] = INTEGER_ROW(32, uint32),
    [NUMBER_UINT64] = INTEGER_ROW(64, uint64),
    [NUMBER_HALF] = REAL_ROW(half),
    [NUMBER_BFLOAT] = REAL_ROW(bfloat),
    [NUMBER_FLOAT] = REAL_ROW(float),
    [NUMBER_DOUBLE] = REAL_ROW(double),
    [NUMBER_LONG_DOUBLE] = REAL_ROW(long_double),
    [NUMBER_QUAD] = REAL_ROW(quad),
};

static kernel *const complex_products[NUMBERS] = {
    [NUMBER_HALF] = prod_complex_half,     [NUMBER_FLOAT] = prod_complex_float,
    [NUMBER_DOUBLE] = prod_complex_double, [NUMBER_LONG_DOUBLE] = prod_complex_long_double,
    [NUMBER_QUAD] = prod_complex_quad,
};

/* Positive if the left is greater, negative if it is less; 0 if equal or unordered. */
ALWAYS_INLINE int number_order(enum number number, const char *left, const char *right)
{
#define ORDER(name, type)                                                                          \
    case NUMBER_##name: {                                                                          \
        LOOSE(type);                                                                               \
        type a = *(const loose *)left, b = *(const loose *)right;                                  \
        return (a > b) - (a < b);                                                                  \
    }
    switch (number) {
        ORDER(INT16, int16_t)
        ORDER(INT32, int32_t)
        ORDER(INT64, int64_t)
        ORDER(FLOAT, float)
        ORDER(DOUBLE, double)
        ORDER(LONG_DOUBLE, long double)
    default:
        return 0;
    }
#undef ORDER
}

static void locate(enum op_code code, const struct datatype *pair, const char *left,
                   const char *right, char *out, int64_t count, bool packed)
{
    enum number value = pair_value(pair)->facts->number, index = pair_index(pair)->facts->number;
    int64_t value_size = pair_value(pair)->size, index_size = pair_index(pair)->size;
    int64_t stride = packed ? pair->size : pair->extent;
    int64_t gap = packed ? value_size : pair->true_extent - index_size;
    for (; count > 0; count--, left += stride, right += stride, out += stride) {
        int order = number_order(value, left, right) * (code == OP_MAXLOC ? 1 : -1);
        if (order == 0)
            order = number_order(index, right + gap, left + gap);
        const char *winner = order > 0 ? left : right;
        if (winner != out) {
            bytes_copy(out, winner, value_size);
            bytes_copy(out + gap, winner + gap, index_size);
        }
    }
}

void kernel_run(enum op_code code, const struct datatype *element, const void *left,
                const void *right, void *out, int64_t count, bool packed)
{
    const struct predefined *facts = element->facts;
    if (unlikely(facts->family == FAMILY_PAIR))
        locate(code, element, left, right, out, count, packed);
    else if (unlikely(facts->family == FAMILY_COMPLEX && code == OP_PROD))
        complex_products[facts->number](left, right, out, count * element->size);
    else
        kernels[facts->number][code](left, right, out, count * element->size);
}
