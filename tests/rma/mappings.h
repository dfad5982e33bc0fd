/* Reads this process's memory mappings. */
#pragma once

#include "check.h"

static inline int count_mappings(void)
{
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    for (int character; (character = getc(maps)) != EOF;)
        count += character == '\n';
    fclose(maps);
    return count;
}
