/* What the unit tests here share: cmocka, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* From 0 to `limit` - 1. */
static inline int64_t unit_random(int64_t limit)
{
    static unsigned short state[3] = {1, 2, 3};
    return nrand48(state) % limit;
}
