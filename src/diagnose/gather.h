/* Collecting an answer from every rank of the job, up a tree.
 *
 * An answer comes in pieces, and a rank sends a piece only when its parent has passed on the one
 * before. Invariant: for each gather, a rank holds at most one piece for each of its few branches,
 * and one of its own. */
#pragma once

#include "base/list.h"

#include <stdio.h>

enum question { QUESTION_STATE, QUESTION_ACTIVITY, QUESTION_REPORT, QUESTION_TRACE, QUESTIONS };

/* Why the question is asked. */
enum ending { ENDING_NONE, ENDING_FINALIZED, ENDING_ABORTED, ENDING_DEADLOCKED, ENDINGS };

/* Writes the next piece and returns whether there are more. `cursor` starts at 0. */
typedef bool answer_writer(FILE *out, enum ending ending, size_t *cursor);

void gather_register(enum question question, answer_writer *writer);

struct gather {
    enum question question;
    enum ending ending;
    /* The text is followed by a zero byte. Pieces of different ranks come in any order. */
    void (*piece)(struct gather *gather, int rank, const char *text, size_t bytes);
    void (*done)(struct gather *gather); /* optional */
    int unanswered;                      /* ranges that were asked; starts at 0 */
};

/* Asks the ranks from `first` up to but not including `end`, which may include this one. It may be
 * called again for more ranks while the gather is under way. */
void gather_ask(struct gather *gather, int first, int end);

/* Gives up on the ranks that have not answered, if there are any. */
void gather_abandon(struct gather *gather);

/* A process has exited, so that nothing more will come from it. */
void gather_pass_over(int process);

/* Runs a writer once. The caller frees the text. */
char *answer_piece(answer_writer *writer, enum ending ending, size_t *cursor, size_t *bytes,
                   bool *more);
