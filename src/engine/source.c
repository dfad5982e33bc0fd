#include "engine/source.h"

#include "engine/engine.h"

static struct list sources;

void source_register(struct progress_source *source)
{
    if (!source->listed)
        list_append(&sources, &source->link);
    source->listed = true;
}

void source_begin(struct progress_source *source)
{
    source_register(source);
    source->operations++;
}

void source_end(struct progress_source *source)
{
    source->operations--;
    progress_note();
}

void progress_note(void)
{
    engine.activity++;
}

const struct progress_source *source_busy(bool peers_count)
{
    LIST_EACH (link, &sources) {
        const struct progress_source *source = CONTAINER_OF(link, struct progress_source, link);
        if ((peers_count || !source->is_peers) &&
            (source->operations || (source->is_busy && source->is_busy())))
            return source;
    }
    return NULL;
}
