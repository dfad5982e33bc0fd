/* The messages by which two processes prove that each holds the secret of the other's job.
 *
 *   1 HELLO      caller: its nonce       could be a replay; it only sets ranks apart from strangers
 *   2 CHALLENGE  listener: both nonces   proves the listener
 *   3 RESPONSE   caller: both nonces     proves the caller
 *   4 CHOICE     listener: both nonces   only if the listener has the lower id
 *
 * So the last greeting is always the lower one's. It sends that on one connection only, which is
 * how a pair agrees on one, however many calls cross. Frames follow at once. */
#pragma once

#include "process/process.h"
#include "transport/network/proof.h"

enum greeting_step { GREETING_HELLO = 1, GREETING_CHALLENGE, GREETING_RESPONSE, GREETING_CHOICE };
enum { GREETING_VERSION = 0x57720002, NONCE_BYTES = 16 };

struct greeting {
    uint32_t version; /* also tells a host of another byte order */
    uint32_t step;
    struct process_id from, to;
    uint8_t caller_nonce[NONCE_BYTES], listener_nonce[NONCE_BYTES];
    uint64_t proof; /* of all the above */
};

static inline uint64_t greeting_proof(int recipient, const struct greeting *greeting)
{
    return siphash(process_secret(recipient), greeting, offsetof(struct greeting, proof));
}
