/* Hashes that are the same in every process, to name call paths and messages across ranks. */
#pragma once

#include "base/base.h"

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = hash_word(hash, (unsigned char)bytes[i]);
    return hash;
}
