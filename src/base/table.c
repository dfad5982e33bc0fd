/* Open addressing with linear probing. The table is never more than half full. */
#include "base/table.h"

#include <stdlib.h>

enum { CAPACITY_LEAST = 4 };

/* The key's entry, or the free one where it would go. */
static struct table_entry *entry_for(const struct table *table, uint64_t key)
{
    size_t at = table_home(table, key);
    while (table->entries[at].value && table->entries[at].key != key)
        at = (at + 1) & table->mask;
    return &table->entries[at];
}

static void table_resize(struct table *table, size_t capacity)
{
    struct table old = *table;
    table->entries = memory_zeroed(capacity, sizeof *table->entries);
    table->mask = capacity - 1;
    TABLE_EACH (entry, &old)
        *entry_for(table, entry->key) = *entry;
    free(old.entries);
}

void table_put(struct table *table, uint64_t key, void *value)
{
    if (!table->entries)
        table_resize(table, CAPACITY_LEAST);
    else if (2 * table->count > table->mask)
        table_resize(table, 2 * (table->mask + 1));
    struct table_entry *entry = entry_for(table, key);
    table->count += !entry->value;
    *entry = (struct table_entry){key, value};
}

void *table_remove(struct table *table, uint64_t key)
{
    void *value = table_get(table, key);
    if (!value)
        return NULL;
    /* Moves back each later entry of the run that a search would no longer reach. */
    size_t gap = (size_t)(entry_for(table, key) - table->entries), mask = table->mask;
    for (size_t at = (gap + 1) & mask; table->entries[at].value; at = (at + 1) & mask) {
        if (((at - table_home(table, table->entries[at].key)) & mask) >= ((at - gap) & mask)) {
            table->entries[gap] = table->entries[at];
            gap = at;
        }
    }
    table->entries[gap] = (struct table_entry){0};
    if (--table->count < (mask + 1) / 8)
        table_resize(table, (mask + 1) / 2);
    return value;
}

void table_clear(struct table *table)
{
    free(table->entries);
    *table = (struct table){0};
}

struct table_entry *table_seek(const struct table *table, struct table_entry *from)
{
    if (!table->entries)
        return NULL;
    struct table_entry *end = table->entries + table->mask + 1;
    for (struct table_entry *entry = from ? from : table->entries; entry < end; entry++)
        if (entry->value)
            return entry;
    return NULL;
}
