#include "bare.h"

#include <fcntl.h>
#include <unistd.h>

char **first_environment;

/* glibc gives a constructor the arguments of main(). */
__attribute__((constructor)) static void environment_keep(int count, char **words, char **entries)
{
    (void)count, (void)words;
    first_environment = entries;
}

long system_call(long number, long a, long b, long c, long d)
{
#if defined __x86_64__
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#else
    return syscall(number, a, b, c, d);
#endif
}

const char *first_variable(const char *name)
{
    for (char **entry = first_environment; *entry; entry++)
        if (text_begins(*entry, name))
            return *entry + text_length(name);
    return "";
}

size_t text_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

bool text_begins(const char *text, const char *start)
{
    while (*start && *start == *text)
        start++, text++;
    return !*start;
}

const char *text_find(const char *text, const char *part)
{
    for (; *text; text++)
        if (text_begins(text, part))
            return text;
    return NULL;
}

const char *path_file(const char *path)
{
    for (const char *slash; (slash = text_find(path, "/"));)
        path = slash + 1;
    return path;
}

void text_clear(struct short_text *text)
{
    text->length = 0;
    text->bytes[0] = '\0';
}

void text_add_part(struct short_text *text, const char *part, size_t length)
{
    for (size_t i = 0; i < length && text->length + 1 < sizeof text->bytes; i++)
        text->bytes[text->length++] = part[i];
    text->bytes[text->length] = '\0';
}

void text_add_number(struct short_text *text, size_t number)
{
    size_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit > 0; unit /= 10)
        text_add_part(text, &"0123456789"[number / unit % 10], 1);
}

void text_add_all(struct short_text *text, const char *const *parts)
{
    for (; *parts; parts++)
        text_add_part(text, *parts, text_length(*parts));
}

bool path_resolve(const char *path, struct short_text *target)
{
    static struct short_text link;
    long file = system_call(SYS_openat, AT_FDCWD, (long)path, O_PATH | O_CLOEXEC, 0);
    if (file < 0)
        return false;
    text_clear(&link);
    TEXT_ADD(&link, "/proc/self/fd/");
    text_add_number(&link, file);
    long length =
        system_call(SYS_readlinkat, AT_FDCWD, (long)link.bytes, (long)target->bytes, PATH_MAX);
    system_call(SYS_close, file, 0, 0, 0);
    target->length = MAX(length, 0);
    target->bytes[target->length] = '\0';
    return length > 0;
}
