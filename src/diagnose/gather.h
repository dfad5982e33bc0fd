/* Collecting text from every rank with diagnosis frames. They need no credit and are answered by
 * whichever thread makes progress, so this works when the program is deadlocked or computing.
 *
 * An answer comes in pieces, each made only when the one before has left, so neither end holds
 * much of it. */
#pragma once

#include "endpoint/frame.h"
#include "engine/engine.h"

#include <stdio.h>

enum {
    FRAME_QUESTION = FRAMES_DIAGNOSIS,
    FRAME_ANSWER,
    FRAME_WAVE,
    FRAME_WAVE_ECHO,
    FRAME_SAVE,
    FRAME_SAVED
};

enum question { QUESTION_STATE, QUESTION_REPORT, QUESTION_TRACE, QUESTIONS };

/* Why the question is asked. */
enum ending { ENDING_NONE, ENDING_FINALIZED, ENDING_ABORTED, ENDING_DEADLOCKED, ENDINGS };

/* Writes the next piece and returns whether there are more. `cursor` starts at 0. */
typedef bool answer_writer(FILE *out, enum ending ending, size_t *cursor);

void gather_register(enum question question, answer_writer *writer);

struct gather {
    void (*piece)(struct gather *gather, int rank, const char *text, size_t bytes);
    void (*done)(struct gather *gather); /* optional; it may begin the gather again */
    /* Set by gather_begin(). */
    int unanswered;
    uint32_t serial;
    struct link link;
    struct inbox *inboxes;
};

/* Asks every rank, this one too. */
void gather_begin(struct gather *gather, enum question question, enum ending ending);

/* Gives up on the ranks that have not answered, if there are any. */
void gather_abandon(struct gather *gather);

/* Runs a writer once. The caller frees the text. */
char *answer_piece(answer_writer *writer, enum ending ending, size_t *cursor, size_t *bytes,
                   bool *more);
