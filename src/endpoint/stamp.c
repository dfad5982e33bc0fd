#include "endpoint/stamp.h"

#include "endpoint/frame.h"
#include "observe/blame.h"
#include "observe/observers.h"
#include "observe/ticks.h"
#include "process/process.h"

struct stamp_frame {
    uint8_t kind;
    struct stamp stamp;
};

void stamp_send(struct endpoint *to, bool frame_follows)
{
    if (!observers_stamp_is_due(to->process) || !process_in_own_job(to->process) ||
        to->process == job.rank)
        return;
    struct stamp_frame *frame = to->transport->reserve(to, sizeof *frame);
    if (!frame)
        return;
    frame->kind = FRAME_STAMP;
    blame_write_stamp(to->process, &frame->stamp, ticks_now());
    to->transport->commit(to, sizeof *frame, frame_follows);
}

void stamp_send_to_waiter(int process)
{
    struct endpoint *to = endpoint_of(process);
    if (list_empty(&to->outbox) && to->transport->shares_memory)
        stamp_send(to, false);
}

static void on_stamp(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    if (stamping)
        observers_take_stamp(from->process, &((const struct stamp_frame *)frame)->stamp);
}

void stamps_start(void)
{
    frame_register(FRAME_STAMP, sizeof(struct stamp_frame), on_stamp);
}
