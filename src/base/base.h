/* The few macros and allocation helpers that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* On the definition of a function that link-time optimisation is to inline into other files. */
#define SHORT_PATH inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define EXPORTED __attribute__((visibility("default")))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)
enum { CACHE_LINE = 64 };
/* For what different cores write. It is two lines, since processors fetch them in pairs. */
#define APART _Alignas(2 * CACHE_LINE)

/* These never return NULL: they end the job with a message. Release with free(). */
void *memory_allocate(size_t bytes) __attribute__((malloc, returns_nonnull));
void *memory_zeroed(size_t count, size_t each) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *memory, size_t bytes) __attribute__((returns_nonnull));
void *memory_copy_of(const void *from, size_t bytes) __attribute__((returns_nonnull));
