/* Proofs that a message comes from a holder of its recipient's job's secret. */
#pragma once

#include "base/base.h"

enum { SIPHASH_KEY_BYTES = 16 };

/* SipHash-2-4, of Aumasson and Bernstein. */
uint64_t siphash(const uint8_t key[SIPHASH_KEY_BYTES], const void *message, size_t bytes);

/* Fills at most 256 bytes so that nobody can predict them. */
void random_fill(void *to, size_t bytes);
