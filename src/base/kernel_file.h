/* Reading one of the short files in which the kernel states a fact. */
#pragma once

#include <stddef.h>

/* Returns `text`, which is empty if there is no such file. */
char *kernel_file_read(const char *path, char *text, size_t room);
