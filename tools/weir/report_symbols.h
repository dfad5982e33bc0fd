/* From an address in a program or library to its functions and source lines. Only local files are
 * read, since a compute node can seldom reach a debuginfod server. */
#pragma once

#include "base/base.h"

#include <jansson.h>

/* An array of {"function", "file", "line"}: the function that holds the address, then each that it
 * was inlined into. What is unknown is "" or 0. A module whose time of change is not `modified` has
 * been rebuilt and gives NULL; a negative time trusts any. The result lasts. */
json_t *symbol_lines(const char *module, uint64_t address, int64_t modified);

/* "halo.c:41", or what is known short of that, of one element of such an array. The caller frees
 * it. */
char *symbol_place(const json_t *line, const char *module, uint64_t address);

/* "exchange() at halo.c:41", likewise. */
char *symbol_frame(const json_t *line, const char *module, uint64_t address);

/* `weir report --resolve=FORM`, which the library runs: see sites_resolve() in observe/site.h. */
int symbols_resolve_input(const char *form);
