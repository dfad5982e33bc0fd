#include "transport/network/proof.h"

#include "base/error.h"
#include "boot/boot.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/random.h>

_Static_assert((int)JOB_SECRET_BYTES >= (int)SIPHASH_KEY_BYTES, "the secret begins with the key");

static uint64_t rotated(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static uint64_t little_endian(const uint8_t *from, size_t bytes)
{
    uint64_t word = 0;
    memcpy(&word, from, bytes);
    return le64toh(word);
}

ALWAYS_INLINE void stir(uint64_t state[4], int rounds)
{
    for (int round = 0; round < rounds; round++) {
        state[0] += state[1];
        state[2] += state[3];
        state[1] = rotated(state[1], 13) ^ state[0];
        state[3] = rotated(state[3], 16) ^ state[2];
        state[2] += state[1];
        state[0] = rotated(state[0], 32) + state[3];
        state[1] = rotated(state[1], 17) ^ state[2];
        state[3] = rotated(state[3], 21) ^ state[0];
        state[2] = rotated(state[2], 32);
    }
}

ALWAYS_INLINE void absorb(uint64_t state[4], uint64_t word)
{
    state[3] ^= word;
    stir(state, 2);
    state[0] ^= word;
}

uint64_t siphash(const uint8_t key[SIPHASH_KEY_BYTES], const void *message, size_t bytes)
{
    uint64_t low = little_endian(key, 8), high = little_endian(key + 8, 8);
    uint64_t state[4] = {low ^ 0x736f6d6570736575, high ^ 0x646f72616e646f6d,
                         low ^ 0x6c7967656e657261, high ^ 0x7465646279746573};
    const uint8_t *next = message;
    for (size_t words = bytes / 8; words > 0; words--, next += 8)
        absorb(state, little_endian(next, 8));
    absorb(state, little_endian(next, bytes % 8) | (uint64_t)bytes << 56);
    state[2] ^= 0xff;
    stir(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}

void random_fill(void *to, size_t bytes)
{
    if (getrandom(to, bytes, 0) != (ssize_t)bytes)
        fatal("cannot get random bytes: %s", strerror(errno));
}
