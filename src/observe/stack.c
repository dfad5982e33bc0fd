#include "observe/stack.h"

#include "observe/site.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

/* How many frames of Weir's own may lie under the first one that is wanted. */
enum { OWN_FRAMES_MOST = 64 };

struct stack_walk {
    const void *site; /* the first frame that is wanted */
    const void **addresses;
    const void *const **slots;
    const void *const *below; /* the stack pointer of the frame before */
    int count, room, skipped;
};

/* A callee keeps its return address in its own frame, nearly always at the top. */
__attribute__((no_sanitize("address", "thread"))) static const void *const *
slot_of(const void *address, const void *const *bottom, const void *const *top)
{
    enum { WORDS_SEARCHED = 4096 };
    for (int words = 1; bottom && words <= WORDS_SEARCHED && top - words >= bottom; words++)
        if (top[-words] == address)
            return top - words;
    return NULL;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack_walk *walk = argument;
    const void *address = (const void *)_Unwind_GetIP(context);
    const void *const *top = (const void *const *)_Unwind_GetCFA(context);
    const void *const *bottom = walk->below;
    walk->below = top;
    if (!walk->count && address != walk->site)
        return ++walk->skipped < OWN_FRAMES_MOST ? _URC_NO_REASON : _URC_END_OF_STACK;
    if (!address)
        return _URC_END_OF_STACK;
    if (walk->slots)
        walk->slots[walk->count] = slot_of(address, bottom, top);
    walk->addresses[walk->count++] = address;
    return walk->count < walk->room ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_in_libc(const void *address)
{
    const char *name = module_of(address).name;
    return name && strncmp(basename(name), "libc.so", strlen("libc.so")) == 0;
}

static int stack_walk(struct stack_walk *walk)
{
    _Unwind_Backtrace(visit_frame, walk);
    int count = walk->count;
    if (count > 2 && count < walk->room && is_in_libc(walk->addresses[count - 2]))
        count--; /* _start, which is in the program */
    while (count > 1 && is_in_libc(walk->addresses[count - 1]))
        count--;
    return count;
}

/* A coroutine's stack may end in any bytes, which the unwinder would follow as an address. */
static bool is_on_own_stack(void)
{
    static THREAD_LOCAL void *lowest;
    static THREAD_LOCAL size_t bytes;
    pthread_attr_t attributes;
    if (!bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest < bytes;
}

int stack_capture_call(const void *site, const void **addresses, const void *const **slots,
                       int room)
{
    addresses[0] = site;
    if (slots)
        slots[0] = NULL;
    struct stack_walk walk = {.site = site, .addresses = addresses, .slots = slots, .room = room};
    int count = site && is_on_own_stack() ? stack_walk(&walk) : 1;
    return MAX(count, 1);
}

void stack_write_sites(FILE *out, const void *const *addresses, int count)
{
    for (int i = 0; i < count; i++) {
        struct site site = site_locate(addresses[i]);
        fprintf(out, "0x%" PRIx64 " %s\n", site.address, site.module);
    }
}

char *stack_name_sites(const char *sites)
{
    char *names = *sites ? sites_resolve(sites, SITES_AS_FRAMES) : NULL;
    return names ? names : memory_copy_of(sites, strlen(sites) + 1);
}

void stack_write(FILE *out, const void *const *addresses, int count, const char *indent)
{
    char *sites;
    size_t bytes;
    FILE *list = open_memstream(&sites, &bytes);
    if (!list)
        return;
    stack_write_sites(list, addresses, count);
    fclose(list);
    char *names = stack_name_sites(sites);
    for (char *rest = names, *name; (name = strsep(&rest, "\t\n")) && *name;)
        fprintf(out, "%s%s\n", indent, name);
    free(names);
    free(sites);
}
