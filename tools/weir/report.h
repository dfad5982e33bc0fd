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

/* An MPI function and the calls that led to it. */
struct place {
    const char *call;
    char *line;           /* "halo.c:20" in the user's code, and what tells it from its likes */
    char *where;          /* the same with its function: "halo.c:20 in exchange()" */
    const char *function; /* or "" */
    char *path;           /* every frame, innermost first, or "" if there is only one */
    int call_index;       /* among the distinct functions */
    int region;
};

/* One rank's time at one place that went to one use and peer. */
struct share {
    int place, rank, use, peer;
    double seconds, calls; /* a place's calls are in its share for WORK_MATCHING */
    int64_t bytes;
    bool synchronous;
    const char *communicator;
};

/* One rank's time outside MPI between two places. A place of -1 is the start or the end. */
struct report_stretch {
    int rank, after, before;
    uint32_t id;
    double count, seconds, queued;
};

/* What one rank waited on account of a stretch of another. */
struct report_blame {
    int waiter, stretch;
    double seconds;
    int place, use; /* where it waited for that rank itself; -1 if it never did */
};

/* A part of the critical path: of one rank, or with a rank of -1 of all. */
struct report_part {
    int rank, stretch;
    double seconds;
};

/* The time of all ranks at one level of MPI_Pcontrol. */
struct report_region {
    int level;
    double useful, most_useful, work, waiting;
    double own_useful; /* of `own_rank`, while reading */
    int own_rank;
};

struct rank {
    int rank;
    const char *host, *ending, *cpus;
    const char *network; /* NULL if it had none */
    bool died;           /* set even if it left no part */
    double elapsed, helper, useful, queued;
    int64_t early_peak, early_budget, sends_held, refusals;
    struct time time;
};

struct traffic {
    int from, to;
    double messages, bytes;
};

struct report {
    const char *program;
    int version, size;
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
    /* Version 1 has none of the rest. */
    struct report_stretch *stretches; /* in the order of rank and id */
    size_t stretch_count;
    struct report_blame *blames;
    size_t blame_count;
    struct report_part *parts; /* the longest first */
    size_t part_count;
    double critical_path; /* 0 if it is not known */
    struct report_region *regions;
    size_t region_count;
    struct report *spawned; /* the jobs that this one or its descendants spawned */
    size_t spawned_count;
    bool partial; /* some region is left out of all but `regions` */
};

/* Reads one region, or with NULL all but region 0. Ends the process with a message if the file is
 * not a report that this version can read. */
void report_read(const char *path, const int *region, struct report *report);

struct finding {
    char *fact, *advice;
    const char *path; /* of the place that it names, or "" */
    double cost;      /* seconds, summed over ranks */
};

/* The weightiest few, in order. */
struct findings {
    struct finding list[FINDINGS_SHOWN];
    int count;
};

void report_findings(const struct report *report, struct findings *findings);
void findings_free(struct findings *findings);

/* What stands in place of findings when there are none. */
const char *report_no_findings(const struct report *report);

/* Keeps the finding if it is among the weightiest, and else frees it. */
void findings_offer(struct findings *findings, struct finding finding);

/* Offers the ranks and stretches that the waits were followed to. Returns all the waiting that was
 * followed to an origin, whether or not it made a finding. */
double report_find_causes(const struct report *report, struct findings *findings);

/* What would make the waits of this share shorter, apart from less work in the rank that is late:
 * a sentence, or "". The caller frees it. */
char *advice_for_wait(const struct report *report, const struct share *share, const char *who);

/* Text in rows, of which the first is the heading. */
struct text_table {
    const char *title;
    const char *alignment; /* 'l' or 'r' for each column */
    char *(*cells)[TABLE_COLUMNS];
    size_t rows, left_out;
};

struct table_writer {
    void (*write)(const struct text_table *table, FILE *out);
    FILE *out;
    size_t row_limit;
};

/* Cells are separated by tabs, which no text of a report has. */
struct text_table text_table_new(const char *title, const char *alignment, size_t rows,
                                 const char *heading);
PRINTF_LIKE(2, 3) void text_table_add(struct text_table *table, const char *format, ...);

/* Writes it if it has any rows, and frees it. */
void text_table_end(struct text_table *table, const struct table_writer *writer);

/* The tables of time outside MPI, of time inside it, and of two runs side by side. */
void report_cause_tables(const struct report *report, const struct table_writer *writer);
void report_tables(const struct report *report, const struct table_writer *writer);
void report_comparison(const struct report *a, const struct report *b,
                       const struct table_writer *writer);

/* One line on the job as a whole, and on what is missing. The caller frees it. */
char *report_summary(const struct report *report);

/* The POP efficiencies, from 0 to 1; those that are not known are 0. */
struct efficiencies {
    double parallel, load_balance, serialisation, transfer;
};

struct efficiencies report_efficiencies(const struct report *report);

/* The same as one line, or "" if none is known. The caller frees it. */
char *report_efficiency_text(const struct report *report);

/* "after MPI_Wait at halo.c:21 and before MPI_Isend at halo.c:19". The caller frees it. */
char *stretch_text(const struct report *report, int after, int before, bool with_function);

/* `other` is a second run to compare with, or NULL. */
void report_write_page(const struct report *report, const struct report *other, size_t row_limit,
                       FILE *out);

void time_add(struct time *time, const struct share *share);
int64_t size_class_limit(int size_class);
