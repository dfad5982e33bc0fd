/* Hints to the processor. */
#pragma once

/* Between two looks at memory that another core is about to write. */
static inline void processor_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static inline void prefetch_for_writing(const void *address)
{
#if defined(__x86_64__) /* the builtin fetches only for reading, unless built for one model */
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Into the second cache, which can have many more fetches under way than the first. */
static inline void prefetch_for_later(const void *address)
{
    __builtin_prefetch(address, 0, 2);
}

/* Moves a line that another core is about to read to the cache that they share. */
static inline void line_demote(const void *address)
{
#if defined(__x86_64__) /* processors without this instruction take it as a no-op */
    __asm__ volatile("cldemote %0" : : "m"(*(const char *)address) : "memory");
#else
    (void)address;
#endif
}
