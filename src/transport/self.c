#include "transport/self.h"

#include "boot/boot.h"
#include "endpoint/frame.h"

#include <string.h>

enum { RING_BYTES = 128 * 1024, FRAME_LIMIT = 32 * 1024 + 64 };

struct self_ring self_ring;

static size_t record_bytes(size_t frame_bytes)
{
    return sizeof(size_t) + ROUND_UP(frame_bytes, sizeof(size_t));
}

static void self_open(struct endpoint *peer)
{
    self_ring.endpoint = peer;
    self_ring.memory = memory_allocate(RING_BYTES);
    peer->state = ENDPOINT_OPEN;
}

static void *self_reserve(struct endpoint *peer, size_t bytes)
{
    (void)peer;
    if (self_ring.written + record_bytes(bytes) > RING_BYTES)
        return NULL;
    return self_ring.memory + self_ring.written + sizeof(size_t);
}

static void self_commit(struct endpoint *peer, size_t bytes, bool more_follows)
{
    (void)peer, (void)more_follows;
    memcpy(self_ring.memory + self_ring.written, &bytes, sizeof bytes);
    self_ring.written += record_bytes(bytes);
}

bool self_poll(const struct intake *intake)
{
    (void)intake; /* the ring has room again only when it is empty */
    while (self_ring.read < self_ring.written) {
        size_t bytes;
        memcpy(&bytes, self_ring.memory + self_ring.read, sizeof bytes);
        frame_deliver(self_ring.endpoint, self_ring.memory + self_ring.read + sizeof bytes, bytes);
        self_ring.read += record_bytes(bytes);
    }
    self_ring.read = self_ring.written = 0;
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

static enum transport_result self_read(struct endpoint *peer, void *to,
                                       const struct remote_memory *from, size_t offset,
                                       size_t bytes, struct completion *completion)
{
    (void)peer, (void)completion;
    memcpy(to, (const char *)(uintptr_t)from->address + offset, bytes);
    return TRANSPORT_DONE;
}

static const struct transport self_transport = {
    .name = "self",
    .frame_limit = FRAME_LIMIT,
    .open = self_open,
    .reserve = self_reserve,
    .commit = self_commit,
    .expose = self_expose,
    .read = self_read,
    .poll = self_poll,
};

const struct transport *self_reaching(int process)
{
    return process == job.rank ? &self_transport : NULL;
}
