/* `weir report`: a job's report, read into memory and summed.
 *
 * Reading checks every index and sign, and replaces the control characters in every text, so the
 * rest may trust them. No step takes more than a sort's time in the size of the file. */
#pragma once

#include "observe/names.h"
#include "observe/words.h"

#include <stdio.h>

enum { SIZE_CLASSES = 64, FINDINGS_SHOWN = 5, TABLE_COLUMNS = 8 };

/* Seconds by use. */
struct time {
    double by_use[USES];
    double work, waiting, calls;
};

/* An MPI function and where it was called. */
struct place {
    const char *call, *line;
    int call_index; /* among the distinct functions */
};

/* One rank's time at one place that went to one use and peer. */
struct share {
    int place, rank, use, peer;
    double seconds, calls; /* a place's calls are in its share for WORK_MATCHING */
    int64_t bytes;
    bool synchronous;
    const char *communicator;
};

struct rank {
    int rank;
    const char *host, *ending;
    const char *network; /* NULL if it had none */
    double elapsed, helper;
    int64_t early_peak, early_budget, sends_held, refusals;
    struct time time;
};

struct traffic {
    int from, to;
    double messages, bytes;
};

struct report {
    const char *program;
    int size;
    int64_t eager_limit;
    struct rank *ranks; /* by job rank; `host` is NULL for one that left no part */
    int ranks_present;
    struct place *places;
    size_t place_count, call_count;
    struct share *shares; /* in the order of place, rank, use and peer */
    size_t share_count;
    struct traffic *traffic;
    size_t traffic_count;
    double messages[SIZE_CLASSES][PROTOCOLS]; /* class c is of sizes up to 2^(c-1) */
    double elapsed;                           /* the longest of any rank */
};

/* Ends the process with a message if the file is not a report that this version can read. */
void report_read(const char *path, struct report *report);

struct finding {
    char *fact, *advice;
};

/* Gives the weightiest few, in order, and returns how many. */
int report_findings(const struct report *report, struct finding findings[FINDINGS_SHOWN]);

/* Text in rows, of which the first is the heading. */
struct table {
    const char *title;
    const char *alignment; /* 'l' or 'r' for each column */
    char *(*cells)[TABLE_COLUMNS];
    size_t rows, left_out;
};

/* Visits each table that has any rows, with at most `row_limit` of them. */
void report_tables(const struct report *report, size_t row_limit,
                   void (*visit)(const struct table *table, FILE *out), FILE *out);

/* One line on the job as a whole, and on what is missing. The caller frees it. */
char *report_summary(const struct report *report);

void report_write_page(const struct report *report, size_t row_limit, FILE *out);

void time_add(struct time *time, const struct share *share);
int64_t size_class_limit(int size_class);
