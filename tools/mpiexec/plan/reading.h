/* Reads the numbers, lists and files that describe a job, as people write them. */
#pragma once

#include "../plan.h"

#include <stdio.h>

int count_parse(const char *text); /* 0 unless it is a number from 1 to RANK_LIMIT */

/* The same, but ends the process with a message that begins with `what`. */
int count_require(const char *what, const char *text);

/* Reads a list such as 0,2-5 of numbers below CPU_LIMIT, where + may stand for the comma. */
bool number_set_parse(const char *text, struct cpus *numbers);

/* Copies of the pieces between any of the separators, trimmed. Empty ones are left out. */
struct strings text_split(const char *text, const char *separators);

enum words_end { WORDS_COMPLETE, WORDS_CONTINUED, WORDS_IN_QUOTE };

/* Splits at white space as a shell does, with quotes, backslashes and # comments, but expands
 * nothing. The text is continued if it ends with a backslash that is neither escaped nor in a
 * comment. */
enum words_end text_split_words(const char *text, struct strings *words);

struct text_file {
    const char *kind, *path; /* the kind is for messages: "host file" */
    FILE *stream;
    char *line;
    int line_number;
};

/* The next line that is not blank, trimmed; or NULL, having closed the file. Fill in `kind` and
 * `path` first. Lines end at LF, CR or CRLF. Ends the process if the file cannot be read. */
char *text_file_next(struct text_file *file);
