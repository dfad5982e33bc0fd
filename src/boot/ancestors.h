/* What the processes that started this one have loaded. */
#pragma once

/* The path of the library with this soname in the nearest ancestor that has it and lets us look,
 * or NULL. The caller frees it. */
char *ancestors_find_library(const char *soname);
