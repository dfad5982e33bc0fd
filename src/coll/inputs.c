#include "coll/inputs.h"

#include "coll/fold.h"
#include "observe/check.h"

static void input_add(struct schedule *schedule, struct send_input **inputs, struct data given,
                      struct data copy)
{
    if (!copy.bytes && !settings.check)
        return;
    struct send_input *input = schedule_scratch(schedule, sizeof *input);
    *input = (struct send_input){*inputs, given, copy, 0};
    *inputs = input;
}

/* Returns what the schedule should read in place of `block`. */
static struct data block_open(struct schedule *schedule, struct send_input **inputs,
                              struct data block)
{
    struct data copy = data_of_bytes(NULL, 0);
    if (block.bytes && block.bytes <= INPUT_COPY_BYTES)
        copy = data_of_bytes(schedule_scratch(schedule, block.bytes), block.bytes);
    input_add(schedule, inputs, block, copy);
    return copy.bytes ? copy : block;
}

/* The copy keeps the datatype's layout, which is what an operation is given. */
static void operand_open(struct schedule *schedule, struct send_input **inputs,
                         struct collective *call)
{
    struct datatype *type = call->send.type;
    bool scatters = collective_reduces_and_scatters(call->kind);
    int64_t count = scatters ? reduce_scatter_count(call) : call->send.count;
    struct data given = data_of(call->send.base, count, type);
    struct data copy = data_of_bytes(NULL, 0);
    bool packed_at_start = given.type && !type->predefined && !call->op->user_defined;
    if (given.bytes && given.bytes <= INPUT_COPY_BYTES * (scatters ? call->comm->size : 1) &&
        !packed_at_start) {
        call->send.base = operand_allocate(schedule, count);
        copy = data_of(call->send.base, count, type);
    }
    input_add(schedule, inputs, given, copy);
}

static void blocks_open(struct schedule *schedule, struct send_input **inputs,
                        struct collective *call)
{
    const struct comm *comm = call->comm;
    bool near = call->kind >= COLLECTIVE_NEIGHBOR_ALLGATHER;
    int count = near ? comm->neighbours->destination_count : comm->remote->size;
    struct data *blocks = schedule_scratch(schedule, count * (int64_t)sizeof *blocks);
    for (int i = 0; i < count; i++) {
        blocks[i] = blocks_at(&call->send, i);
        bool in_place = !near && !comm->inter && i == comm->rank &&
                        blocks[i].base == blocks_at(&call->receive, i).base;
        bool unused = near && comm->neighbours->destinations[i] < 0;
        if (!in_place && !unused)
            blocks[i] = block_open(schedule, inputs, blocks[i]);
    }
    call->send.listed = blocks;
}

static void only_block_open(struct schedule *schedule, struct send_input **inputs,
                            struct blocks *blocks)
{
    struct data given = blocks_at(blocks, 0);
    struct data read = block_open(schedule, inputs, given);
    if (read.base != given.base)
        *blocks = blocks_of_bytes(read.base, read.bytes, 0);
}

struct send_input *inputs_open(struct schedule *schedule, struct collective *call)
{
    struct send_input *inputs = NULL;
    if (call->op) {
        if (call->root >= 0 && (call->send.base != call->receive.base || !call->receive.count))
            operand_open(schedule, &inputs, call);
    } else if (call->kind == COLLECTIVE_BCAST) {
        if (collective_at_root(call))
            only_block_open(schedule, &inputs, &call->receive);
    } else if (call->kind != COLLECTIVE_SHARE && !call->in_place) {
        if (call->send.irregular || call->send.stride)
            blocks_open(schedule, &inputs, call);
        else
            only_block_open(schedule, &inputs, &call->send);
    }
    return inputs;
}

void inputs_read(struct send_input *inputs)
{
    for (struct send_input *input = inputs; input; input = input->next) {
        data_copy(&input->copy, &input->given);
        if (unlikely(settings.check))
            input->contents = check_contents(&input->given);
    }
}

void inputs_check(const struct send_input *inputs, const struct call *start)
{
    for (const struct send_input *input = inputs; input; input = input->next)
        check_collective_buffer(start, "send", &input->given, input->contents);
}
