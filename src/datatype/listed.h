/* The innermost loops of packing and unpacking items of one size that lie at listed offsets. */
#pragma once

#include "base/base.h"

/* Item i has `each` bytes, and lies at `base + offsets[i]`. No other byte there is touched. */
void listed_pack(char *packed, char *base, const uint32_t *offsets, int64_t each, int64_t count);
void listed_unpack(char *packed, char *base, const uint32_t *offsets, int64_t each, int64_t count);
