#include "coll/fold.h"

int64_t operands_per_round(const struct schedule *schedule, const struct team *team, int ranks,
                           int64_t count)
{
    if (operand_bytes(schedule, count) <= PIECE_LEAST_BYTES || !operands_divisible(schedule))
        return count;
    int64_t round =
        team->shared_memory && !team->oversubscribed ? ROUND_BYTES : ROUND_BYTES_IF_SLOW;
    int64_t bytes = MAX(round / ranks, PIECE_LEAST_BYTES);
    return MIN(MAX(bytes / schedule->type->size, 1), count);
}

char *operands_allocate(struct schedule *schedule, int copies, int64_t count, int64_t *stride)
{
    const struct datatype *type = schedule->type;
    int64_t low = 0;
    int64_t high = count * type->extent;
    if (unlikely(!type->predefined))
        datatype_span(type, count, &low, &high);
    /* Rounding outwards aligns the elements, and covers the padding that ends a structure. */
    low &= -(int64_t)CACHE_LINE;
    *stride = (high - low + CACHE_LINE - 1) & -(int64_t)CACHE_LINE;
    return address_add(schedule_scratch(schedule, copies * *stride), -low);
}

char *operand_allocate(struct schedule *schedule, int64_t count)
{
    int64_t stride;
    return operands_allocate(schedule, 1, count, &stride);
}

/* Where another rank's operand lands. */
static char *landing_of(const struct fold *fold, int index)
{
    if (index == fold->direct)
        return fold->operands.output;
    return address_add(fold->room, (index - (index > fold->own)) * fold->stride);
}

static const char *operand_of(const struct fold *fold, int index)
{
    return index == fold->own ? fold->operands.input : landing_of(fold, index);
}

void fold_receive(struct schedule *schedule, struct fold *fold, struct operands operands)
{
    int last = fold->size - 1;
    fold->operands = operands;
    fold->direct = -1;
    if (operands.output != operands.input) {
        if (fold->own != last)
            fold->direct = last;
        else if (operands_divisible(schedule)) /* otherwise combining would overwrite our input */
            fold->direct = last - 1;
    }
    for (int i = 0; i <= last; i++)
        if (i != fold->own)
            schedule_receive(schedule, fold->team, fold->ranks ? fold->ranks[i] : i,
                             operand_data(schedule, landing_of(fold, i), operands.count));
}

/* From the right, because a user-defined operation leaves its result in its right operand. */
void fold_combine(struct schedule *schedule, const struct fold *fold)
{
    const struct operands *operands = &fold->operands;
    int last = fold->size - 1;
    if (last == 0)
        schedule_copy(schedule, operand_data(schedule, operands->output, operands->count),
                      operand_data(schedule, operands->input, operands->count));
    const char *right = operand_of(fold, last);
    for (int i = last - 1; i >= 0; i--) {
        bool output_in_use = operands->output == operands->input && i > fold->own;
        char *out = output_in_use ? landing_of(fold, last) : operands->output;
        schedule_combine(schedule, operand_of(fold, i), right, out, operands->count);
        right = out;
    }
}
