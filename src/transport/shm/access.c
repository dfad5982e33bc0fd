#include "transport/shm/access.h"

#include "base/error.h"
#include "base/settings.h"
#include "observe/counters.h"
#include "process/process.h"
#include "transport/shm/channel.h"
#include "transport/shm/huge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/uio.h>

static uint64_t cookie;
static bool under_valgrind;

void access_start(void)
{
    /* Valgrind cannot see another process fill a buffer, and would call it uninitialised. */
    const char *preloaded = getenv("LD_PRELOAD");
    under_valgrind = preloaded && strstr(preloaded, "vgpreload");
    if (!cookie && getrandom(&cookie, sizeof cookie, 0) != sizeof cookie)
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

static bool access_allowed(struct shm_channel *channel)
{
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
    if (!access_allowed(peer->channel))
        return false;
    huge_note_use(base, bytes);
    return true;
}

static enum transport_result copy(struct shm_channel *channel, char *local, uint64_t remote,
                                  size_t bytes, bool writing)
{
    /* The pid of a dead process may be given to a stranger before the news is acted on. */
    if ((unlikely(settings.fault_tolerance) && process_is_condemned(channel->endpoint->process)) ||
        !access_allowed(channel))
        return TRANSPORT_DENIED;
    /* Relaxed: access_allowed() has acquired it. */
    int error = kernel_copy(atomic_load_explicit(&channel->area->pid, memory_order_relaxed), local,
                            remote, bytes, writing);
    if (error && error != EFAULT) /* which is about this buffer only */
        channel->direct = DIRECT_DENIED;
    if (error)
        return TRANSPORT_DENIED;
    counters.direct_bytes += (int64_t)bytes;
    return TRANSPORT_DONE;
}

enum transport_result access_read(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion)
{
    (void)completion;
    return copy(peer->channel, to, from->address + offset, bytes, false);
}

enum transport_result access_write(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion)
{
    (void)completion;
    return copy(peer->channel, (char *)from, to->address + offset, bytes, true);
}
