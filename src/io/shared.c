#include "io/shared.h"

#include "base/error.h"
#include "coll/coll.h"
#include "coll/collective.h"
#include "comm/fault/revocation.h"
#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "p2p/trouble.h"

enum { FRAME_ADVANCE = FRAMES_FILE, FRAME_ADVANCED };

struct pointer_frame {
    uint8_t kind, unused[3];
    uint32_t file;
    int64_t etypes; /* in an answer, where the pointer was, or -1 if the file is not open */
    uint64_t comm;  /* the id of the file's, since a closed file's handle may be in use again */
};

/* A thread has one question at a time, and a keeper answers in order. */
struct pointer_query {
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
    bool open = file && file->comm->id == asked->comm;
    if ((!open && !settings.fault_tolerance) || asked->etypes < 0)
        frame_refuse(from, "a request for the pointer of a file that is not open");
    struct pointer_frame answer = {.kind = FRAME_ADVANCED,
                                   .etypes = open ? pointer_advance(file, asked->etypes) : -1};
    frame_send(from, &answer, sizeof answer, NULL, 0);
}

static void answer_arrived(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    LIST_EACH (link, &questions) {
        struct pointer_query *question = CONTAINER_OF(link, struct pointer_query, link);
        if (question->keeper == from->process) {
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

static bool question_is_over(struct wait *wait)
{
    const struct pointer_query *question = CONTAINER_OF(wait, struct pointer_query, wait);
    return question->answered || process_has_died(question->keeper);
}

static void question_blocker(struct wait *wait, struct blocker *blocker)
{
    blocker->cause = CAUSE_IN_FLIGHT;
    blocker->peer = CONTAINER_OF(wait, struct pointer_query, wait)->keeper;
}

int shared_advance(struct file *file, int64_t etypes, int64_t *before)
{
    if (file->comm->rank == 0) {
        *before = pointer_advance(file, etypes);
        return MPI_SUCCESS;
    }
    struct pointer_query question = {
        .wait = {.done = question_is_over, .blocker = question_blocker},
        .keeper = group_process(file->comm->group, 0)};
    struct pointer_frame frame = {FRAME_ADVANCE, {0}, file->keeper, etypes, file->comm->id};
    list_append(&questions, &question.link);
    frame_send(endpoint_of(question.keeper), &frame, sizeof frame, NULL, 0);
    engine_wait(&question.wait);
    if (!question.answered) {
        list_remove(&questions, &question.link);
        return trouble_explain(MPIX_ERR_PROC_FAILED, question.keeper);
    }
    *before = question.answer;
    if (question.answer >= 0)
        return MPI_SUCCESS;
    /* Rank 0 has closed it because of trouble that may not be known here yet. */
    if (file_trouble(file) == MPI_SUCCESS)
        comm_revoke_here(file->comm);
    return file_trouble(file);
}

int shared_advance_in_order(struct file *file, int64_t etypes, int64_t *before)
{
    TRY(file_trouble(file));
    struct comm *comm = file->comm;
    uint64_t sum = (uint64_t)etypes;
    struct blocks blocks = {
        .base = (char *)&sum, .type = datatype_predefined(MPI_UINT64_T), .count = 1};
    TRY(collective_run(&(struct collective){.kind = COLLECTIVE_SCAN,
                                            .comm = comm,
                                            .op = op_predefined(MPI_SUM),
                                            .send = blocks,
                                            .receive = blocks}));
    /* The last rank now has the total, and knows that all the others have arrived. */
    int64_t through_here = (int64_t)MIN(sum, (uint64_t)INT64_MAX);
    int last = comm->size - 1;
    int64_t start = 0;
    if (comm->rank == last) /* it fails only by trouble, which ends the others' wait too */
        TRY(shared_advance(file, through_here, &start));
    TRY(coll_bcast_bytes(&start, sizeof start, last, comm));
    *before = sum_saturated(start, MAX(through_here - etypes, 0));
    return MPI_SUCCESS;
}
