/* The report and the trace on disk: a JSON object that ends in an array, to which ranks add.
 *
 * Invariant: the file is valid JSON after every addition, so a job may die at any time between
 * them, and ranks that end apart need no one to merge their parts. */
#pragma once

#include "base/base.h"

struct job_file {
    const char *setting, *path;
    const char *format; /* "weir-report" */
    int version;
    const char *before,
        *after; /* the text around the object that describes the job, which is left open */
};

/* The id of the job that this one descends from by spawning, or 0. Its file is shared. */
uint64_t job_file_ancestor(void);

/* Empties the file. Ends the job if it cannot be written. */
void job_file_begin(const struct job_file *file);

/* Adds elements that are joined by commas. A file of another job is emptied first. */
void job_file_add(const struct job_file *file, const char *elements, size_t bytes);
