#include "transport/shm/huge.h"

#include "base/base.h"
#include "base/kernel_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE /* Linux 6.1; an older one answers EINVAL */
#define MADV_COLLAPSE 25
#endif

#define SETTINGS "/sys/kernel/mm/transparent_hugepage/"

/* Moving a buffer costs about as much as this many copies of it save. */
enum { USES_NEEDED = 4, BUFFERS_REMEMBERED = 32 };

static struct used_buffer {
    void *base;
    size_t bytes;
    int uses;
} buffers[BUFFERS_REMEMBERED]; /* a new one takes the place of the oldest */

/* SIZE_MAX if there are none, or the administrator has turned them off: MADV_COLLAPSE does not ask.
 */
static size_t huge_page_bytes(void)
{
    static size_t bytes;
    char text[64];
    if (!bytes && !strstr(kernel_file_read(SETTINGS "enabled", text, sizeof text), "[never]"))
        bytes = strtoul(kernel_file_read(SETTINGS "hpage_pmd_size", text, sizeof text), NULL, 10);
    if (!bytes)
        bytes = SIZE_MAX;
    return bytes;
}

/* See the kernel's pagemap.rst: present, not of a file or shared, and mapped only here. */
static bool is_all_ours(int pagemap, uintptr_t start, size_t bytes)
{
    const uint64_t present = (uint64_t)1 << 63, of_file = (uint64_t)1 << 61;
    const uint64_t exclusive = (uint64_t)1 << 56;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), count = bytes / page;
    uint64_t *entries = memory_allocate(count * sizeof *entries);
    bool ours =
        pread(pagemap, entries, count * sizeof *entries, (off_t)(start / page * sizeof *entries)) ==
        (ssize_t)(count * sizeof *entries);
    for (size_t i = 0; ours && i < count; i++)
        ours = (entries[i] & (present | of_file | exclusive)) == (present | exclusive);
    free(entries);
    return ours;
}

static void buffer_collapse(uintptr_t base, size_t bytes, size_t huge)
{
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (pagemap < 0)
        return;
    for (uintptr_t at = ROUND_UP(base, huge); at + huge <= base + bytes; at += huge)
        if (is_all_ours(pagemap, at, huge) && madvise((void *)at, huge, MADV_COLLAPSE) != 0)
            break;
    close(pagemap);
}

void huge_note_use(void *base, size_t bytes)
{
    static size_t oldest;
    if (bytes < MIB || bytes < huge_page_bytes())
        return;
    for (struct used_buffer *buffer = buffers; buffer < buffers + BUFFERS_REMEMBERED; buffer++)
        if (buffer->base == base && buffer->bytes == bytes) {
            if (buffer->uses < USES_NEEDED && ++buffer->uses == USES_NEEDED)
                buffer_collapse((uintptr_t)base, bytes, huge_page_bytes());
            return;
        }
    buffers[oldest++ % BUFFERS_REMEMBERED] = (struct used_buffer){base, bytes, 1};
}
