#ifdef HAVE_LIBFABRIC
#include "transport/ofi/registration.h"

#include "transport/network/proof.h"

#include <search.h>
#include <stdlib.h>

static void *windows; /* a tree of registrations that do not overlap */
static uint64_t registered_bytes;

/* Where the key is ours to choose, it is as hard to guess as its size allows. */
static uint64_t next_key(void)
{
    static uint64_t counter[2];
    if (!counter[0])
        random_fill(counter, sizeof counter);
    counter[1]++;
    uint64_t key = siphash((const uint8_t *)counter, "", 0);
    size_t key_bytes = fabric.info->domain_attr->mr_key_size;
    return key_bytes > 0 && key_bytes < 8 ? key >> (64 - 8 * key_bytes) : key;
}

struct fabric_registration *registration_make(void *base, size_t bytes, uint64_t access)
{
    struct fabric_registration made = {.base = base, .bytes = bytes, .users = 1};
    int result;
    do
        result =
            fi_mr_reg(fabric.domain, base, bytes, access, 0, next_key(), 0, &made.handle, NULL);
    while (result == -FI_ENOKEY); /* in use */
    if (result)
        return NULL;
    if (fabric.info->domain_attr->mr_mode & FI_MR_ENDPOINT &&
        (fi_mr_bind(made.handle, &fabric.endpoint->fid, 0) || fi_mr_enable(made.handle))) {
        fi_close(&made.handle->fid);
        return NULL;
    }
    registered_bytes += bytes;
    return memory_copy_of(&made, sizeof made);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *one, const void *other)
{
    const struct fabric_registration *a = one, *b = other;
    return ((uintptr_t)a->base >= (uintptr_t)b->base + b->bytes) -
           ((uintptr_t)b->base >= (uintptr_t)a->base + a->bytes);
}

struct fabric_registration *registration_find(const void *base, size_t bytes)
{
    struct fabric_registration wanted = {.base = (char *)base, .bytes = bytes};
    struct fabric_registration **node = tfind(&wanted, &windows, compare_ranges);
    struct fabric_registration *found = node ? *node : NULL;
    if (!found || wanted.base < found->base || wanted.base + bytes > found->base + found->bytes)
        return NULL;
    found->users++;
    return found;
}

void registration_release(void *registration)
{
    struct fabric_registration *released = registration;
    if (--released->users > 0)
        return;
    if (released->is_window)
        tdelete(released, &windows, compare_ranges);
    fi_close(&released->handle->fid);
    registered_bytes -= released->bytes;
    free(released);
}

static bool describe(struct fabric_registration *registration, const char *base,
                     struct remote_memory *memory, void **token)
{
    if (!registration)
        return false;
    bool by_address = fabric.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    *memory =
        (struct remote_memory){(uintptr_t)base - (by_address ? 0 : (uintptr_t)registration->base),
                               fi_mr_key(registration->handle)};
    *token = registration;
    return true;
}

bool registration_expose(struct endpoint *peer, void *base, size_t bytes,
                         struct remote_memory *memory, void **token)
{
    (void)peer;
    return describe(fabric.pins ? NULL : registration_make(base, bytes, FI_REMOTE_READ), base,
                    memory, token);
}

bool registration_expose_window(void *base, size_t bytes, struct remote_memory *memory,
                                void **token)
{
    /* Packets cannot do without pinning, so windows leave them half of what may be pinned. */
    if (bytes == 0 || (fabric.pins && registered_bytes + bytes > pinning_limit() / 2))
        return false;
    struct fabric_registration *window =
        registration_make(base, bytes, FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE);
    if (window && fabric.pins) {
        struct fabric_registration **node = tsearch(window, &windows, compare_ranges);
        window->is_window = node && *node == window;
    }
    return describe(window, base, memory, token);
}
#endif
