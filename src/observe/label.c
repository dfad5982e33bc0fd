#include "observe/label.h"

#include "observe/event.h"

struct table labels;
static struct table counts_by_site;

void label_add(uint64_t communicator_id, struct comm_label *label)
{
    table_put(&labels, communicator_id, label);
}

void label_remove(uint64_t communicator_id)
{
    table_remove(&labels, communicator_id);
}

void label_note_site(struct comm_label *label)
{
    uint64_t key = (uintptr_t)current_call.site;
    unsigned *count = table_get(&counts_by_site, key);
    if (!count)
        table_put(&counts_by_site, key, count = memory_zeroed(1, sizeof *count));
    label->made_at = current_call.site;
    label->ordinal = (int)(++*count & INT32_MAX);
}

const struct comm_label *label_find(uint64_t context)
{
    return table_get(&labels, context - context % LABEL_CONTEXTS);
}

const char *label_name(uint64_t context)
{
    const struct comm_label *label = label_find(context);
    return label ? label->name : "";
}
