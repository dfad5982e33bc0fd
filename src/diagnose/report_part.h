/* A rank's part of the report, on its way into the file.
 *
 * The rank that writes the file adds the functions and lines of each site the first time that a
 * part mentions it. So the report stays readable without the program, and only one rank reads the
 * debug information. */
#pragma once

#include "diagnose/job_file.h"

#include <stdio.h>

void report_part_write(FILE *out, const char *ending);

/* Takes what report_part_write() wrote on any rank, followed by a zero byte. */
void report_part_add(const struct job_file *file, const char *part, size_t bytes);

/* The file has been emptied. */
void report_part_forget_symbols(void);
