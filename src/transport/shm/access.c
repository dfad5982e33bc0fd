#include "transport/shm/access.h"

#include "base/error.h"
#include "observe/counters.h"
#include "transport/host_memory.h"
#include "transport/shm/shm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/uio.h>

/* A peer's host memory is mapped in windows of this size, and the latest few are kept. */
#define WINDOW_BYTES ((uint64_t)64 * MIB)
enum { WINDOWS_KEPT = 16 };

struct mapping {
    struct link link;
    uint64_t place;
    char *address;
};

static uint64_t cookie;
static uint64_t shares_taken;
static bool under_valgrind;

void access_start(void)
{
    /* Valgrind cannot see another process fill a buffer, and would call it uninitialised. */
    const char *preloaded = getenv("LD_PRELOAD");
    under_valgrind = preloaded && strstr(preloaded, "vgpreload");
    if (getrandom(&cookie, sizeof cookie, 0) != sizeof cookie)
        fatal("cannot get random bytes: %s", strerror(errno));
    segment.own->cookie = cookie;
    segment.own->cookie_address = (uintptr_t)&cookie;
    /* Release: pairs with the acquire in access_allowed(). */
    atomic_store_explicit(&segment.own->pid, getpid(), memory_order_release);
}

/* Returns 0 or an errno. One call may stop anywhere. */
static int kernel_copy(pid_t pid, char *local, uint64_t remote, size_t bytes, bool writing)
{
    while (bytes) {
        struct iovec ours = {local, bytes}, theirs = {(void *)(uintptr_t)remote, bytes};
        ssize_t moved = writing ? process_vm_writev(pid, &ours, 1, &theirs, 1, 0)
                                : process_vm_readv(pid, &ours, 1, &theirs, 1, 0);
        if (moved <= 0)
            return moved ? errno : EFAULT;
        local += moved;
        remote += (size_t)moved;
        bytes -= (size_t)moved;
    }
    return 0;
}

bool access_allowed(struct endpoint *peer)
{
    struct channel *channel = peer->channel;
    const struct area *area = channel->area;
    if (unlikely(channel->direct == DIRECT_UNTRIED)) {
        /* Acquire: pairs with the release in access_start(). */
        pid_t pid = atomic_load_explicit(&channel->area->pid, memory_order_acquire);
        if (!pid)
            return false;
        /* A pid from another namespace may name a stranger: write only after the cookie matches. */
        uint64_t seen = 0;
        bool allowed = !under_valgrind &&
                       !kernel_copy(pid, (char *)&seen, area->cookie_address, sizeof seen, false) &&
                       seen == area->cookie &&
                       !kernel_copy(pid, (char *)&seen, area->cookie_address, sizeof seen, true);
        channel->direct = allowed ? DIRECT_ALLOWED : DIRECT_DENIED;
    }
    return channel->direct == DIRECT_ALLOWED;
}

bool access_expose(struct endpoint *peer, void *base, size_t bytes, struct remote_memory *memory,
                   void **token)
{
    *memory = (struct remote_memory){(uintptr_t)base, 0};
    *token = NULL;
    (void)bytes;
    return access_allowed(peer);
}

void access_withdraw(void *token)
{
    (void)token;
}

static char *window_of(struct channel *channel, uint64_t place)
{
    int count = 0;
    LIST_EACH (link, &channel->mappings) {
        struct mapping *mapping = CONTAINER_OF(link, struct mapping, link);
        if (mapping->place == place)
            return mapping->address;
        count++;
    }
    if (count == WINDOWS_KEPT) {
        struct mapping *oldest = CONTAINER_OF(list_pop(&channel->mappings), struct mapping, link);
        host_memory_unmap(oldest->address, WINDOW_BYTES);
        free(oldest);
    }
    struct mapping mapping = {.place = place, .address = host_memory_map(place, WINDOW_BYTES)};
    if (!mapping.address)
        fatal("cannot map memory of rank %d: %s (see ulimit -v)", channel->peer->rank,
              strerror(errno));
    struct mapping *kept = memory_copy_of(&mapping, sizeof mapping);
    list_append(&channel->mappings, &kept->link);
    return kept->address;
}

static void mapped_copy(struct channel *channel, char *local, uint64_t place, size_t bytes,
                        bool writing)
{
    while (bytes) {
        size_t within = place % WINDOW_BYTES, piece = MIN(bytes, WINDOW_BYTES - within);
        char *theirs = window_of(channel, place - within) + within;
        memcpy(writing ? theirs : local, writing ? local : theirs, piece);
        local += piece;
        place += piece;
        bytes -= piece;
    }
}

COLD static void copy_failed(const struct endpoint *peer, int error, size_t bytes)
{
    if (error == ESRCH)
        sleep(2); /* the launcher is about to name the rank that died, and end this one */
    fatal("cannot copy %zu bytes directly to or from rank %d: %s. Is a buffer shorter than its "
          "count, or freed too early? WEIR_BULK=pipelined avoids direct copies",
          bytes, peer->rank, strerror(error));
}

static enum transport_result copy(struct endpoint *peer, char *local,
                                  const struct remote_memory *remote, size_t offset, size_t bytes,
                                  bool writing)
{
    struct channel *channel = peer->channel;
    if (remote->key) {
        mapped_copy(channel, local, remote->key + offset, bytes, writing);
    } else {
        if (!access_allowed(peer))
            return TRANSPORT_DENIED;
        int error = kernel_copy(atomic_load_explicit(&channel->area->pid, memory_order_relaxed),
                                local, remote->address + offset, bytes, writing);
        if (error)
            copy_failed(peer, error, bytes);
    }
    counters.direct_bytes += (int64_t)bytes;
    return TRANSPORT_DONE;
}

enum transport_result access_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion)
{
    (void)completion;
    return copy(peer, to, from, offset, bytes, false);
}

enum transport_result access_write(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion)
{
    (void)completion;
    return copy(peer, (char *)from, to, offset, bytes, true);
}

int share_take(void)
{
    _Static_assert(SHARES == 64, "one bit for each");
    if (shares_taken == UINT64_MAX)
        return -1;
    int index = __builtin_ctzll(~shares_taken);
    shares_taken |= (uint64_t)1 << index;
    return index;
}

void share_give_back(int index)
{
    shares_taken &= ~((uint64_t)1 << index);
}

struct share *share_of(const struct endpoint *owner, int index)
{
    struct area *area = owner ? ((const struct channel *)owner->channel)->area : segment.own;
    return &area->shares[index];
}
