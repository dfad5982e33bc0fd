/* Finds the function that holds an address. libdw reads every symbol for each address, which takes
 * a large program longer than all the rest of its report. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdint.h>

/* Its symbol, or NULL. */
const char *function_at(Dwfl_Module *module, uint64_t address);
