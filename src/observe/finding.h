/* Telling what WEIR_CHECK has found. The program goes on, but a rank that has found a mistake exits
 * with a status that is not zero. Call everything here with the engine's lock held. */
#pragma once

#include "observe/event.h"
#include "observe/site.h"

enum check_finding {
    FOUND_SIGNATURES_DIFFER,
    FOUND_BUFFER_CHANGED,
    FOUND_BUFFERS_OVERLAP,
    FOUND_NEVER_COMPLETED,
    FOUND_BAD_BUFFER,
    FOUND_CONFLICT,
    FOUND_FALSE_ASSERTION,
    FOUND_ERROR_RETURNED,
    FOUND_KINDS
};

/* True once for each kind of finding at each call site. */
bool finding_is_new(enum check_finding finding, const struct call *call);

void finding_print(const char *format, ...) PRINTF_LIKE(1, 2);

/* "MPI_Put at halo.c:41" */
struct call_text {
    char text[SITE_TEXT_LIMIT + 64];
};
struct call_text call_describe(const struct call *call);
