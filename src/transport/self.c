/* Frames from a rank to itself wait in a private ring until the next poll, so that the protocol
 * treats it like any other peer. */
#include "endpoint/frame.h"
#include "transport/transports.h"

#include <string.h>

enum { RING_BYTES = 128 * 1024, FRAME_LIMIT = 32 * 1024 + 64 };

/* Records are a length word and a frame. Both ends return to the start whenever they meet. */
static struct {
    struct endpoint *peer;
    char *memory;
    size_t read, written;
} loop;

static size_t record_bytes(size_t frame_bytes)
{
    return sizeof(size_t) + ROUND_UP(frame_bytes, sizeof(size_t));
}

static void self_open(struct endpoint *peer)
{
    loop.peer = peer;
    loop.memory = memory_allocate(RING_BYTES);
}

static void *self_reserve(struct endpoint *peer, size_t bytes)
{
    (void)peer;
    if (loop.written + record_bytes(bytes) > RING_BYTES)
        return NULL;
    return loop.memory + loop.written + sizeof(size_t);
}

static void self_commit(struct endpoint *peer, size_t bytes)
{
    (void)peer;
    memcpy(loop.memory + loop.written, &bytes, sizeof bytes);
    loop.written += record_bytes(bytes);
}

static bool self_poll(void)
{
    if (likely(!loop.written))
        return false;
    while (loop.read < loop.written) {
        size_t bytes;
        memcpy(&bytes, loop.memory + loop.read, sizeof bytes);
        frame_deliver(loop.peer, loop.memory + loop.read + sizeof bytes, bytes);
        loop.read += record_bytes(bytes);
    }
    loop.read = loop.written = 0;
    return true;
}

static bool self_expose(struct endpoint *peer, void *base, size_t bytes,
                        struct remote_memory *memory, void **token)
{
    (void)peer, (void)bytes;
    *memory = (struct remote_memory){(uintptr_t)base, 0};
    *token = NULL;
    return true;
}

static void self_withdraw(void *token)
{
    (void)token;
}

static enum transport_result self_read(struct endpoint *peer, void *to,
                                       const struct remote_memory *from, size_t offset,
                                       size_t bytes, struct completion *completion)
{
    (void)peer, (void)completion;
    memcpy(to, (const char *)(uintptr_t)from->address + offset, bytes);
    return TRANSPORT_DONE;
}

const struct transport self_transport = {
    .name = "self",
    .frame_limit = FRAME_LIMIT,
    .open = self_open,
    .reserve = self_reserve,
    .commit = self_commit,
    .expose = self_expose,
    .withdraw = self_withdraw,
    .read = self_read,
    .poll = self_poll,
};
