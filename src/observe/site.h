/* Call sites. The library knows a site as a file and an address in it. The `weir` tool, which links
 * libdw, knows its function and line, so naming sites starts a process. Only local files are read.
 * Nothing here needs the engine's lock. */
#pragma once

#include "base/base.h"

#include <limits.h>

enum { SITE_TEXT_LIMIT = 256 };

struct site {
    char module[1024]; /* the absolute path of the program or shared library, or "" */
    uint64_t address;  /* within the calling instruction, as the file's own tables count */
};

/* The program or library that holds an address. Equal modules have equal name pointers. */
struct loaded_module {
    const char *name; /* as the loader has it: "" for the program, and NULL for none */
    uintptr_t bias;
};

struct loaded_module module_of(const void *address);

struct site site_locate(const void *return_address);

/* When the module was last changed, in seconds, by which a reader can tell a rebuilt one. */
int64_t site_modified(const struct site *site);

/* "halo.c:41", or "halo+0x11d4" without debug information. */
void site_describe(const struct site *site, char text[SITE_TEXT_LIMIT]);

/* The path of the `weir` tool. Like site_locate(), this allocates nothing. */
bool site_find_tool(char tool[PATH_MAX]);

enum site_form {
    SITES_AS_PLACES, /* a line for each, as site_describe() gives it */
    SITES_AS_FRAMES, /* a line for each: "exchange() at halo.c:20", and after a tab each function
                        that this one was inlined into */
    SITES_AS_JSON,   /* the elements of a report's "symbols" */
};

/* Names many sites at once. Each line of `sites` is "0xADDRESS MODULE"; a line that starts with "="
 * is a name already, and is passed on without it. The caller frees the result, which is NULL if the
 * tool cannot be run. */
char *sites_resolve(const char *sites, enum site_form form);
