#include "p2p/match/context.h"

#include "p2p/ending.h"
#include "p2p/match/ask.h"
#include "p2p/match/early.h"

#include <stdlib.h>

struct context_table contexts;

struct context *context_look_up(uint64_t id)
{
    struct context *context = table_get(&contexts.by_id, id);
    if (context)
        contexts.latest = context;
    return context;
}

bool context_is_gone(uint64_t id)
{
    return table_get(&contexts.gone, id / CONTEXT_USES);
}

static void gone_remember(uint64_t id)
{
    if (context_is_gone(id))
        return;
    if (!contexts.gone_order)
        contexts.gone_order = memory_allocate(GONE_REMEMBERED * sizeof(uint64_t));
    uint64_t *place = &contexts.gone_order[contexts.gone_count % GONE_REMEMBERED];
    if (contexts.gone_count++ >= GONE_REMEMBERED)
        table_remove(&contexts.gone, *place);
    *place = id / CONTEXT_USES;
    table_put(&contexts.gone, *place, place);
}

struct context *context_get(uint64_t id)
{
    struct context *context = context_find(id);
    if (!context) {
        context = memory_zeroed(1, sizeof *context);
        context->id = id;
        context->owned = context->sealed = context_is_gone(id);
        table_put(&contexts.by_id, id, context);
    }
    return context;
}

void context_own(struct context *context)
{
    if (!context->owned)
        early_adopt(context);
    context->owned = true;
}

struct context *context_open(uint64_t id)
{
    struct context *context = context_get(id);
    context_own(context);
    context->opened++;
    context->sealed = false;
    return context;
}

void context_seal(struct context *context)
{
    if (context->sealed)
        return;
    context->sealed = true;
    early_discard_all(context);
    if (context->holders)
        holders_note_seal(context);
    flushes_answer(context->id);
}

void context_close(struct context *context)
{
    if (context->opened == 1)
        context_seal(context);
    context->opened--;
    context_collect(context);
}

struct context_extras *context_extras(struct context *context)
{
    if (!context->extras)
        context->extras = memory_zeroed(1, sizeof *context->extras);
    return context->extras;
}

void context_collect(struct context *context)
{
    if (context->opened || context->holders || queue_first(&context->posted) ||
        queue_first(&context->early) || !list_empty(&context->sends) || context->transfers)
        return;
    if (context->sealed)
        gone_remember(context->id);
    table_remove(&contexts.by_id, context->id);
    contexts.latest = NULL;
    queue_drop_indexes(&context->posted);
    queue_drop_indexes(&context->early);
    if (context->extras) {
        table_clear(&context->extras->discards);
        table_clear(&context->extras->numbered);
        table_clear(&context->extras->given_up);
        table_clear(&context->extras->told_given_up);
        free(context->extras);
    }
    free(context);
}

void context_each(void (*visit)(struct context *context, void *argument), void *argument)
{
    TABLE_EACH (entry, &contexts.by_id)
        visit(entry->value, argument);
}
