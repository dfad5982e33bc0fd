#include "static_tls.h"

#include "bare.h"

#include <fcntl.h>

#define VARIABLE "GLIBC_TUNABLES="
#define TUNABLE "glibc.rtld.optional_static_tls="

/* Beside the tunable's bytes, glibc reserves about 1,300. The program's first libraries may take
 * FIXED_SHARE of those, and the rest is left for libraries that it opens later. */
enum { TUNABLE_DEFAULT = 512, FIXED_SHARE = 512, HEADROOM = 4096 };

/* Linux lets no command be longer. */
enum { ARGUMENT_BYTES_LIMIT = 6 * MIB };

static size_t static_tls_bytes(const struct link_map *object)
{
    /* The program itself has no name here, and its own variables are always provided for. */
    if (!*object->l_name || !object->l_addr || !(dynamic_value(object, DT_FLAGS) & DF_STATIC_TLS))
        return 0;
    const ElfW(Ehdr) *header = (void *)object->l_addr;
    const ElfW(Phdr) *segments = (void *)(object->l_addr + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz + segments[i].p_align;
    return 0;
}

/* The last mention of a tunable counts. */
static size_t tunable_value(const char *tunables)
{
    size_t value = TUNABLE_DEFAULT;
    while ((tunables = text_find(tunables, TUNABLE))) {
        tunables += text_length(TUNABLE);
        for (value = 0; *tunables >= '0' && *tunables <= '9'; tunables++)
            value = 10 * value + (*tunables - '0');
    }
    return value;
}

/* Memory that lasts until the exec, or NULL. */
static void *heap_take(size_t bytes)
{
    long start = ROUND_UP(system_call(SYS_brk, 0, 0, 0, 0), (long)sizeof(char *));
    long end = start + (long)bytes;
    return system_call(SYS_brk, end, 0, 0, 0) >= end ? (void *)start : NULL;
}

/* The kernel's record of the command is right also for a script, or for `ld.so PROGRAM`. */
static char **arguments_read(void)
{
    char *text = heap_take(ARGUMENT_BYTES_LIMIT);
    long file = system_call(SYS_openat, AT_FDCWD, (long)"/proc/self/cmdline", O_CLOEXEC, 0);
    if (!text || file < 0)
        return NULL;
    long length = 0, got;
    while ((got = system_call(SYS_read, file, (long)(text + length), ARGUMENT_BYTES_LIMIT - length,
                              0)) > 0)
        length += got;
    char **arguments = heap_take((length + 1) * sizeof *arguments), **next = arguments;
    for (char *word = text; arguments && word < text + length; word += text_length(word) + 1)
        *next++ = word;
    return arguments;
}

/* Returns only if it fails, and the dynamic linker then says what is lacking. */
static void start_again(char *tunables_entry)
{
    static struct short_text program;
    size_t count = 0;
    while (first_environment[count])
        count++;
    char **arguments = arguments_read(), **entries = heap_take((count + 2) * sizeof *entries);
    if (!arguments || !entries || !path_resolve("/proc/self/exe", &program))
        return;
    char **next = entries;
    for (char **entry = first_environment; *entry; entry++)
        if (!text_begins(*entry, VARIABLE))
            *next++ = *entry;
    *next = tunables_entry;
    system_call(SYS_execve, (long)program.bytes, (long)arguments, (long)entries, 0);
}

void static_tls_reserve(const struct link_map *object)
{
    static struct short_text entry;
    static size_t needed;
    const char *tunables = first_variable(VARIABLE);
    needed += static_tls_bytes(object);
    if (needed <= tunable_value(tunables) + FIXED_SHARE || text_length(tunables) > PATH_MAX)
        return;
    if (text_find(first_variable("LD_PRELOAD="), "/vgpreload_")) /* an exec would leave Valgrind */
        return;
    text_clear(&entry);
    TEXT_ADD(&entry, VARIABLE, tunables, *tunables ? ":" : "", TUNABLE);
    text_add_number(&entry, needed + HEADROOM);
    start_again(entry.bytes);
}
