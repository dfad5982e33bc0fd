/* A sparse table of pointers, by rank or by any other number. All zeroes is an empty table, and its
 * memory follows the entries that it holds, whatever their keys. */
#pragma once

#include "base/base.h"

struct table_entry {
    uint64_t key;
    void *value; /* NULL if the entry is free */
};

struct table {
    struct table_entry *entries;
    size_t mask; /* the capacity less one */
    size_t count;
};

static inline size_t table_home(const struct table *table, uint64_t key)
{
    uint64_t mixed = key * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(mixed ^ mixed >> 32) & table->mask;
}

/* The value, or NULL. */
static inline void *table_get(const struct table *table, uint64_t key)
{
    if (unlikely(!table->entries))
        return NULL;
    size_t at = table_home(table, key);
    while (unlikely(table->entries[at].key != key) && table->entries[at].value)
        at = (at + 1) & table->mask;
    return table->entries[at].value;
}

/* Adds or replaces an entry. The value must not be NULL. */
void table_put(struct table *table, uint64_t key, void *value);

/* Returns the value that was removed, or NULL. */
void *table_remove(struct table *table, uint64_t key);

/* Frees the table's own memory, and leaves it empty. */
void table_clear(struct table *table);

/* The first entry in use at or after `from`, which may be NULL for the start; NULL at the end. */
struct table_entry *table_seek(const struct table *table, struct table_entry *from);

/* Visits the entries in no particular order. The body must not add or remove any. */
#define TABLE_EACH(entry, table)                                                                   \
    for (struct table_entry * (entry) = table_seek(table, NULL); entry;                            \
         (entry) = table_seek(table, (entry) + 1))
