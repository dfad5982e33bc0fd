#include "diagnose/gather.h"

#include "base/error.h"
#include "boot/boot.h"
#include "endpoint/outbox.h"

#include <stdlib.h>
#include <string.h>

struct question_frame {
    uint8_t kind, question, ending;
    uint32_t serial;
};

/* Text follows. */
struct answer_frame {
    uint8_t kind, ends_piece, ends_answer;
    uint32_t serial;
};

enum { CHUNK = FRAME_LIMIT_LEAST - sizeof(struct answer_frame) };

struct inbox {
    char *text;
    size_t bytes;
};

struct answer {
    struct parcel parcel;
    struct question_frame question;
    char *text; /* the piece that is leaving, or NULL */
    size_t bytes, sent, cursor;
    bool more;
};

static answer_writer *writers[QUESTIONS];
static struct list gathers;

char *answer_piece(answer_writer *writer, enum ending ending, size_t *cursor, size_t *bytes,
                   bool *more)
{
    char *text;
    FILE *out = open_memstream(&text, bytes);
    if (out)
        *more = writer(out, ending, cursor);
    if (!out || fclose(out) != 0)
        fatal("out of memory while describing this rank");
    return text;
}

static bool answer_write(struct parcel *parcel, struct endpoint *to)
{
    struct answer *answer = CONTAINER_OF(parcel, struct answer, parcel);
    for (;;) {
        if (!answer->text) {
            answer->text = answer_piece(writers[answer->question.question], answer->question.ending,
                                        &answer->cursor, &answer->bytes, &answer->more);
            answer->sent = 0;
        }
        size_t bytes = MIN((size_t)CHUNK, answer->bytes - answer->sent);
        struct answer_frame *frame = frame_reserve(to, sizeof *frame + bytes);
        if (!frame)
            return false;
        memcpy(frame + 1, answer->text + answer->sent, bytes);
        answer->sent += bytes;
        bool ends_piece = answer->sent == answer->bytes;
        *frame = (struct answer_frame){FRAME_ANSWER, ends_piece, ends_piece && !answer->more,
                                       answer->question.serial};
        frame_commit(to, frame, sizeof *frame + bytes);
        if (!ends_piece)
            continue;
        free(answer->text);
        answer->text = NULL;
        if (!answer->more)
            return true;
    }
}

static void answer_free(struct parcel *parcel)
{
    free(CONTAINER_OF(parcel, struct answer, parcel));
    engine_operation_end();
}

static void on_question(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct question_frame *question = frame;
    if (question->question >= QUESTIONS || question->ending >= ENDINGS)
        frame_refuse(from, "an unknown question");
    struct answer *answer = memory_allocate(sizeof *answer);
    *answer = (struct answer){.parcel = {.write = answer_write, .written = answer_free},
                              .question = *question};
    engine_operation_begin();
    outbox_post(from, &answer->parcel);
}

static void gather_end(struct gather *gather)
{
    for (int rank = 0; rank < job.size; rank++)
        free(gather->inboxes[rank].text);
    free(gather->inboxes);
    gather->unanswered = 0;
    list_remove(&gathers, &gather->link);
    engine_operation_end();
}

static void gather_take(struct gather *gather, int rank, const struct answer_frame *frame,
                        size_t bytes)
{
    struct inbox *inbox = &gather->inboxes[rank];
    inbox->text = memory_resize(inbox->text, inbox->bytes + bytes + 1);
    memcpy(inbox->text + inbox->bytes, frame + 1, bytes);
    inbox->bytes += bytes;
    if (!frame->ends_piece)
        return;
    gather->piece(gather, rank, inbox->text, inbox->bytes);
    free(inbox->text);
    *inbox = (struct inbox){0};
    if (frame->ends_answer && --gather->unanswered == 0) {
        gather_end(gather);
        engine.posts++;
        if (gather->done)
            gather->done(gather);
    }
}

static void on_answer(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct answer_frame *answer = frame;
    LIST_EACH (link, &gathers) {
        struct gather *gather = CONTAINER_OF(link, struct gather, link);
        if (gather->serial == answer->serial) {
            gather_take(gather, from->process, answer, bytes - sizeof *answer);
            return;
        }
    }
}

void gather_register(enum question question, answer_writer *writer)
{
    writers[question] = writer;
    frame_register(FRAME_QUESTION, sizeof(struct question_frame), on_question);
    frame_register(FRAME_ANSWER, sizeof(struct answer_frame), on_answer);
}

void gather_begin(struct gather *gather, enum question question, enum ending ending)
{
    static uint32_t serial;
    gather->serial = ++serial;
    gather->unanswered = job.size;
    gather->inboxes = memory_zeroed((size_t)job.size, sizeof *gather->inboxes);
    list_append(&gathers, &gather->link);
    engine_operation_begin();
    struct question_frame frame = {FRAME_QUESTION, (uint8_t)question, (uint8_t)ending, serial};
    for (int rank = 0; rank < job.size; rank++)
        frame_send(endpoint_of(rank), &frame, sizeof frame, NULL, 0);
}

void gather_abandon(struct gather *gather)
{
    if (gather->unanswered)
        gather_end(gather);
}
