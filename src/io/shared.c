#include "io/shared.h"

#include "coll/coll.h"
#include "endpoint/frame.h"
#include "endpoint/outbox.h"

#include <stdlib.h>

enum { FRAME_ADVANCE = FRAMES_FILE, FRAME_ADVANCED };

struct pointer_frame {
    uint8_t kind, unused[3];
    uint32_t file;
    int64_t etypes;
};

/* A thread has one question at a time, and a keeper answers in order. */
struct question {
    struct wait wait;
    struct link link;
    int keeper;
    bool answered;
    int64_t answer;
};

static struct list questions;

static int64_t sum_saturated(int64_t one, int64_t other)
{
    return one > INT64_MAX - other ? INT64_MAX : one + other;
}

static int64_t pointer_advance(struct file *file, int64_t etypes)
{
    int64_t before = file->shared_pointer;
    file->shared_pointer = sum_saturated(before, etypes);
    return before;
}

static void advance_arrived(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct pointer_frame *asked = frame;
    struct file *file = handle_find(HANDLE_FILE, asked->file);
    if (!file || asked->etypes < 0)
        frame_refuse(from, "a request for the pointer of a file that is not open");
    struct pointer_frame answer = {FRAME_ADVANCED, {0}, 0, pointer_advance(file, asked->etypes)};
    frame_send(from, &answer, sizeof answer, NULL, 0);
}

static void answer_arrived(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    LIST_EACH (link, &questions) {
        struct question *question = CONTAINER_OF(link, struct question, link);
        if (question->keeper == from->rank) {
            question->answer = ((const struct pointer_frame *)frame)->etypes;
            question->answered = true;
            list_remove(&questions, link);
            return;
        }
    }
    frame_refuse(from, "a file pointer that nobody asked for");
}

void shared_start(void)
{
    frame_register(FRAME_ADVANCE, sizeof(struct pointer_frame), advance_arrived);
    frame_register(FRAME_ADVANCED, sizeof(struct pointer_frame), answer_arrived);
}

static bool question_answered(struct wait *wait)
{
    return CONTAINER_OF(wait, struct question, wait)->answered;
}

static void question_blocker(struct wait *wait, struct blocker *blocker)
{
    blocker->cause = CAUSE_IN_FLIGHT;
    blocker->peer = CONTAINER_OF(wait, struct question, wait)->keeper;
}

int64_t shared_advance(struct file *file, int64_t etypes)
{
    if (file->comm->rank == 0)
        return pointer_advance(file, etypes);
    struct question question = {.wait = {.done = question_answered, .blocker = question_blocker},
                                .keeper = group_job_rank(file->comm->group, 0)};
    struct pointer_frame frame = {FRAME_ADVANCE, {0}, file->keeper, etypes};
    list_append(&questions, &question.link);
    frame_send(endpoint_of(question.keeper), &frame, sizeof frame, NULL, 0);
    engine_wait(&question.wait);
    return question.answer;
}

int64_t shared_advance_in_order(struct file *file, int64_t etypes)
{
    struct comm *comm = file->comm;
    int64_t *all = memory_zeroed((size_t)comm->size, sizeof *all), before = 0, total = 0;
    coll_allgather_bytes(&etypes, all, sizeof etypes, comm);
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank)
            before = total;
        total = sum_saturated(total, all[rank]);
    }
    free(all);
    int64_t start = comm->rank == 0 ? pointer_advance(file, total) : 0;
    coll_bcast_bytes(&start, sizeof start, 0, comm);
    return sum_saturated(start, before);
}
