#include "observe/finding.h"

#include "base/error.h"
#include "base/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t failed_process;

static void fail_at_exit(int status, void *unused)
{
    (void)unused;
    /* glibc runs the remaining handlers, and ends with the status of the last call. */
    if (status == 0 && getpid() == failed_process)
        exit(1);
}

void finding_print(const char *format, ...)
{
    char words[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    warn("check: %s", words);
    if (!failed_process) {
        failed_process = getpid();
        on_exit(fail_at_exit, NULL);
    }
}

bool finding_is_new(enum check_finding finding, const struct call *call)
{
    static struct table reported;
    uint64_t key = (uint64_t)(uintptr_t)call->site * FOUND_KINDS + finding;
    if (table_get(&reported, key))
        return false;
    table_put(&reported, key, &reported);
    return true;
}

struct call_text call_describe(const struct call *call)
{
    struct call_text described;
    char line[SITE_TEXT_LIMIT];
    struct site site = site_locate(call->site);
    site_describe(&site, line);
    snprintf(described.text, sizeof described.text, "%s at %s", call->name, line);
    return described;
}
