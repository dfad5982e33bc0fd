/* WEIR_CHECK compares the buffers of a collective with the program's memory. */
#pragma once

#include "coll/collective.h"

COLD void check_collective_buffers(const struct collective *call);
