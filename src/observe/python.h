/* The script's side of the stack, when the program is a Python interpreter. Its functions are
 * looked up in the running process, so Weir neither links Python nor depends on its version. */
#pragma once

#include "base/base.h"

#include <string.h>

/* These last, and equal functions have equal pointers. */
struct script_function {
    const char *name, *file;
};

struct script_frame {
    const struct script_function *function;
    int line;
};

bool python_is_present(void);

/* Whether this is the interpreter's only thread, so that taking its lock cannot block. */
bool python_is_only_thread(void);

/* This thread's frames, innermost first. It takes the interpreter's lock, so the engine's must not
 * be held unless python_is_only_thread(). Returns 0 on a thread that Python does not know. */
int python_capture(struct script_frame *frames, int room);

/* How many of these return addresses, innermost first, come before the interpreter's. At least 1.
 */
int python_frames_below(const void *const *addresses, int count);

/* Whether a file belongs to Python or to an installed package, and so not to the user. */
static inline bool script_is_library(const char *file)
{
    return *file == '<' || strstr(file, "/lib/python") || strstr(file, "/lib64/python") ||
           strstr(file, "-packages/");
}
