/* Keeps programs with large thread-local variables running under LD_AUDIT.
 *
 * With an audit library, glibc fixes the size of the static TLS block before it has loaded the
 * program's libraries, which must then fit in a small reserve. ThreadSanitizer, LeakSanitizer and
 * jemalloc do not. Only a tunable that is read at exec makes the reserve larger. */
#pragma once

#include <link.h>
#include <stdint.h>

/* Call for each object that is loaded before the program starts. If the reserve is too small, this
 * starts the program again with a larger one. */
void static_tls_reserve(const struct link_map *object);

/* The value of an entry of the object's dynamic section, or 0. */
static inline uintptr_t dynamic_value(const struct link_map *object, int tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}
