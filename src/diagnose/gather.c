#include "diagnose/gather.h"

#include "base/error.h"
#include "boot/boot.h"
#include "diagnose/tree.h"
#include "diagnose/wire.h"
#include "engine/engine.h"

#include <stdlib.h>
#include <string.h>

/* Asks for the answers of the ranks from the receiver up to `end`; with an `end` of 0, for the next
 * piece of them. */
struct question_frame {
    uint8_t kind, question, ending;
    uint32_t serial; /* of the asker's relay */
    int32_t end;
};

enum answer_part { ANSWER_CONTINUES, ANSWER_ENDS_PIECE, ANSWER_ENDS };

/* Text follows. */
struct answer_frame {
    uint8_t kind, part;
    uint32_t serial;
    int32_t rank; /* whose piece it is */
};

enum { CHUNK = FRAME_LIMIT_LEAST - sizeof(struct answer_frame) };

struct answer_inbox {
    char *text;
    size_t bytes;
    int rank, from;
    bool whole;
};

/* One rank's part in one gather. */
struct gather_relay {
    struct link link;
    struct rank_tree tree;
    struct answer_inbox inboxes[TREE_FAN_OUT];
    struct question_frame question;
    uint32_t serial;
    struct gather *gather; /* at the root, unless it was abandoned */
    int parent;            /* -1 at the root, or if the parent has exited */
    bool parent_ready;     /* for a piece */
    bool own_pieces_remain;
    size_t cursor;
};

static answer_writer *writers[QUESTIONS];
static struct list relays;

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

static void ask(const struct gather_relay *relay, int process, int end)
{
    struct question_frame frame = relay->question;
    frame.serial = relay->serial;
    frame.end = end;
    frame_send(endpoint_of(process), &frame, sizeof frame, NULL, 0);
}

static void ask_branch(struct rank_tree *tree, struct tree_branch branch)
{
    struct gather_relay *relay = CONTAINER_OF(tree, struct gather_relay, tree);
    ask(relay, branch.head, branch.end);
}

static void send_part(const struct gather_relay *relay, enum answer_part part, int rank,
                      const char *text, size_t bytes)
{
    struct answer_frame frame = {FRAME_ANSWER, (uint8_t)part, relay->question.serial, rank};
    frame_send(endpoint_of(relay->parent), &frame, sizeof frame, text, bytes);
}

static void pass_on(struct gather_relay *relay, int rank, const char *text, size_t bytes)
{
    if (relay->gather && bytes)
        relay->gather->piece(relay->gather, rank, text, bytes);
    if (relay->parent < 0 || !bytes)
        return;
    for (; bytes > CHUNK; text += CHUNK, bytes -= CHUNK)
        send_part(relay, ANSWER_CONTINUES, rank, text, CHUNK);
    send_part(relay, ANSWER_ENDS_PIECE, rank, text, bytes);
    relay->parent_ready = false;
}

static void relay_end(struct gather_relay *relay)
{
    struct gather *gather = relay->gather;
    if (relay->parent >= 0)
        send_part(relay, ANSWER_ENDS, job.rank, NULL, 0);
    list_remove(&relays, &relay->link);
    free(relay);
    engine.posts++; /* a wait may be over: let it look before more frames are taken in */
    engine_operation_end();
    if (gather && --gather->unanswered == 0 && gather->done)
        gather->done(gather);
}

/* Passes on what it can, and ends the relay if that was all. */
static void relay_advance(struct gather_relay *relay)
{
    while (relay->parent_ready && relay->own_pieces_remain) {
        size_t bytes;
        char *text = answer_piece(writers[relay->question.question], relay->question.ending,
                                  &relay->cursor, &bytes, &relay->own_pieces_remain);
        pass_on(relay, job.rank, text, bytes);
        free(text);
    }
    bool pieces_remain = relay->own_pieces_remain;
    for (struct answer_inbox *inbox = relay->inboxes; inbox < relay->inboxes + TREE_FAN_OUT;
         inbox++) {
        if (inbox->whole && relay->parent_ready) {
            if (tree_branch_of(&relay->tree, inbox->from))
                ask(relay, inbox->from, 0);
            pass_on(relay, inbox->rank, inbox->text, inbox->bytes);
            free(inbox->text);
            *inbox = (struct answer_inbox){0};
        }
        pieces_remain |= inbox->whole;
    }
    if (!pieces_remain && tree_answered(&relay->tree))
        relay_end(relay);
}

static void relay_begin(struct gather_relay model, int first, int end)
{
    static uint32_t serial;
    struct gather_relay *relay = memory_copy_of(&model, sizeof model);
    relay->serial = ++serial;
    relay->parent_ready = true;
    relay->tree.ask = ask_branch;
    list_append(&relays, &relay->link);
    engine_operation_begin();
    tree_spread(&relay->tree, first, end);
    relay_advance(relay);
}

static void on_question(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct question_frame *question = frame;
    if (question->question >= QUESTIONS || question->ending >= ENDINGS || question->end > job.size)
        frame_refuse(from, "an unknown question");
    if (question->end > job.rank) {
        relay_begin((struct gather_relay){.question = *question,
                                          .parent = from->process,
                                          .own_pieces_remain = writers[question->question]},
                    job.rank + 1, question->end);
        return;
    }
    LIST_EACH (link, &relays) {
        struct gather_relay *relay = CONTAINER_OF(link, struct gather_relay, link);
        if (relay->parent == from->process && relay->question.serial == question->serial) {
            relay->parent_ready = true;
            relay_advance(relay);
            return;
        }
    }
}

static struct answer_inbox *inbox_of(struct gather_relay *relay, const struct tree_branch *branch)
{
    return &relay->inboxes[branch - relay->tree.branches];
}

static void relay_take(struct gather_relay *relay, struct tree_branch *branch,
                       const struct answer_frame *frame, size_t bytes)
{
    struct answer_inbox *inbox = inbox_of(relay, branch);
    if (frame->part == ANSWER_ENDS) {
        branch->head = branch->end;
    } else {
        inbox->text = memory_resize(inbox->text, inbox->bytes + bytes + 1);
        memcpy(inbox->text + inbox->bytes, frame + 1, bytes);
        inbox->bytes += bytes;
        inbox->text[inbox->bytes] = '\0';
        inbox->rank = frame->rank;
        inbox->from = branch->head;
        inbox->whole = frame->part == ANSWER_ENDS_PIECE;
    }
    relay_advance(relay);
}

static void on_answer(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct answer_frame *answer = frame;
    if (answer->rank < 0 || answer->rank >= job.size)
        frame_refuse(from, "an answer of no rank");
    LIST_EACH (link, &relays) {
        struct gather_relay *relay = CONTAINER_OF(link, struct gather_relay, link);
        struct tree_branch *branch = tree_branch_of(&relay->tree, from->process);
        if (relay->serial == answer->serial && branch) {
            relay_take(relay, branch, answer, bytes - sizeof *answer);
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

void gather_ask(struct gather *gather, int first, int end)
{
    struct question_frame question = {.kind = FRAME_QUESTION,
                                      .question = (uint8_t)gather->question,
                                      .ending = (uint8_t)gather->ending};
    gather->unanswered++;
    relay_begin((struct gather_relay){.question = question, .gather = gather, .parent = -1}, first,
                end);
}

/* The relays stay, and discard what still comes, so that the ranks below them can finish. */
void gather_abandon(struct gather *gather)
{
    LIST_EACH (link, &relays) {
        struct gather_relay *relay = CONTAINER_OF(link, struct gather_relay, link);
        if (relay->gather == gather)
            relay->gather = NULL;
    }
    gather->unanswered = 0;
}

void gather_pass_over(int process)
{
    LIST_EACH_SAFE (link, &relays) {
        struct gather_relay *relay = CONTAINER_OF(link, struct gather_relay, link);
        const struct tree_branch *branch = tree_branch_of(&relay->tree, process);
        if (branch) {
            free(inbox_of(relay, branch)->text);
            *inbox_of(relay, branch) = (struct answer_inbox){0};
            tree_pass_over(&relay->tree, process);
        }
        if (relay->parent == process) {
            relay->parent = -1;
            relay->parent_ready = true;
            relay->own_pieces_remain = false;
        }
        relay_advance(relay);
    }
}
