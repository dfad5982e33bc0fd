#include "coll/outputs.h"

#include "coll/recording.h"
#include "observe/check.h"

static bool check_before_writing(struct schedule *schedule, void *recording)
{
    (void)schedule;
    receive_outputs_check(((struct recording *)recording)->outputs,
                          &((struct recording *)recording)->start);
    return true;
}

void receive_outputs_watch(struct schedule *schedule, const struct collective *call)
{
    const struct comm *comm = call->comm;
    if (call->kind == COLLECTIVE_SHARE || call->root == ROOT_BESIDE ||
        (call->kind == COLLECTIVE_EXSCAN && comm->rank == 0))
        return;
    bool near = call->kind >= COLLECTIVE_NEIGHBOR_ALLGATHER;
    int peers = near ? comm->neighbours->source_count : comm->remote->size;
    int count = call->receive.irregular || call->receive.stride ? peers : MIN(peers, 1);
    for (int i = 0; i < count; i++) {
        struct data block = blocks_at(&call->receive, i);
        if (!block.bytes || (near && comm->neighbours->sources[i] < 0) || !check_is_mapped(&block))
            continue;
        struct receive_output *output = schedule_scratch(schedule, sizeof *output);
        *output = (struct receive_output){schedule->record->outputs, block, 0};
        schedule->record->outputs = output;
    }
    schedule_call(schedule, check_before_writing, schedule->record);
}

void receive_outputs_note(struct receive_output *outputs)
{
    for (struct receive_output *output = outputs; output; output = output->next)
        output->contents = check_contents(&output->block);
}

void receive_outputs_check(const struct receive_output *outputs, const struct call *start)
{
    for (const struct receive_output *output = outputs; output; output = output->next)
        check_collective_buffer(start, "receive", &output->block, output->contents);
}
