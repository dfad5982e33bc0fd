#include "p2p/match/queue.h"

#include <stdlib.h>

enum { ENTRIES_TRIED = 6, FIRST_CHAINS = 64, CHAINS_KEPT = 8192 };

static struct queue_entry *entry_of(struct bin_link *bin, int by)
{
    return CONTAINER_OF(bin - by, struct queue_entry, bins);
}

static uint64_t key_of(int by, int source, int tag)
{
    return (uint64_t)(uint32_t)(by == BY_TAG ? 0 : source) << 32 |
           (uint32_t)(by == BY_SOURCE ? 0 : tag);
}

static uint64_t bin_key(struct bin_link *bin, int by)
{
    const struct queue_entry *entry = entry_of(bin, by);
    return key_of(by, entry->source, entry->tag);
}

static struct bin_link **chain_of(const struct queue_index *index, uint64_t key)
{
    /* Fibonacci hashing; the product's high bits depend on all of the key. */
    uint64_t hash = (key * 0x9e3779b97f4a7c15U) >> 32;
    return &index->chains[hash * index->chain_count >> 32];
}

/* The place in its chain of the oldest entry with this key, or of the chain's end. */
static struct bin_link **key_find(const struct queue_index *index, int by, uint64_t key)
{
    struct bin_link **place = chain_of(index, key);
    while (*place && bin_key(*place, by) != key)
        place = &(*place)->next_key;
    return place;
}

static void index_grow(struct queue_index *index, int by)
{
    struct queue_index old = *index;
    index->chain_count = MAX(2 * old.chain_count, FIRST_CHAINS);
    index->chains = memory_zeroed(index->chain_count, sizeof(struct bin_link *));
    for (uint32_t i = 0; i < old.chain_count; i++)
        for (struct bin_link *bin = old.chains[i], *next; bin; bin = next) {
            struct bin_link **chain = chain_of(index, bin_key(bin, by));
            next = bin->next_key;
            bin->next_key = *chain;
            *chain = bin;
        }
    free(old.chains);
}

static void index_insert(struct queue_index *index, int by, struct bin_link *bin)
{
    if (index->key_count == index->chain_count)
        index_grow(index, by);
    struct bin_link **place = key_find(index, by, bin_key(bin, by)), *oldest = *place;
    if (!oldest) {
        *bin = (struct bin_link){NULL, bin, bin};
        *place = bin;
        index->key_count++;
        return;
    }
    *bin = (struct bin_link){NULL, oldest, oldest->previous};
    oldest->previous->next = bin;
    oldest->previous = bin;
}

static void index_remove(struct queue_index *index, int by, struct bin_link *bin)
{
    struct bin_link **place = key_find(index, by, bin_key(bin, by));
    if (bin->next == bin) {
        *place = bin->next_key;
        if (--index->key_count == 0 && index->chain_count > CHAINS_KEPT) {
            free(index->chains);
            *index = (struct queue_index){.covers = index->covers};
        }
        return;
    }
    bin->previous->next = bin->next;
    bin->next->previous = bin->previous;
    if (*place == bin) {
        bin->next->next_key = bin->next_key;
        *place = bin->next;
    }
}

static bool has_wildcard(const struct queue_entry *entry)
{
    return entry->source == ANY || entry->tag == ANY;
}

static void index_catch_up(struct queue *queue, int by)
{
    struct queue_index *index = &queue->indexes[by];
    struct link *link = NULL;
    for (struct link *back = queue->entries.last;
         back && ((struct queue_entry *)back)->order >= index->covers; back = back->previous)
        link = back;
    for (; link; link = link->next) {
        struct queue_entry *entry = (struct queue_entry *)link;
        index_insert(index, by, &entry->bins[by]);
        queue->wildcards += by == BY_BOTH && has_wildcard(entry);
    }
    queue->covers = index->covers = queue->next_order;
}

void queue_unindex(struct queue *queue, struct queue_entry *entry)
{
    for (int by = 0; by < QUEUE_INDEXES; by++)
        if (entry->order < queue->indexes[by].covers) {
            index_remove(&queue->indexes[by], by, &entry->bins[by]);
            queue->wildcards -= by == BY_BOTH && has_wildcard(entry);
        }
}

void queue_index_patterns(struct queue *queue)
{
    index_catch_up(queue, BY_BOTH);
}

static struct queue_entry *index_find(struct queue *queue, int by, int source, int tag)
{
    if (queue->indexes[by].covers != queue->next_order)
        index_catch_up(queue, by);
    struct bin_link *oldest = *key_find(&queue->indexes[by], by, key_of(by, source, tag));
    return oldest ? entry_of(oldest, by) : NULL;
}

static struct queue_entry *earlier(struct queue_entry *a, struct queue_entry *b)
{
    return !a || (b && b->order < a->order) ? b : a;
}

struct queue_entry *queue_search_patterns(struct queue *queue, int source, int tag)
{
    struct queue_entry *entry = queue_first(queue);
    for (int tried = queue->indexes[BY_BOTH].key_count ? ENTRIES_TRIED : 0; tried < ENTRIES_TRIED;
         tried++, entry = (struct queue_entry *)entry->link.next)
        if (!entry || pattern_matches(entry->source, entry->tag, source, tag))
            return entry;
    entry = index_find(queue, BY_BOTH, source, tag);
    if (!queue->wildcards)
        return entry;
    return earlier(
        earlier(entry, index_find(queue, BY_BOTH, ANY, tag)),
        earlier(index_find(queue, BY_BOTH, source, ANY), index_find(queue, BY_BOTH, ANY, ANY)));
}

struct queue_entry *queue_search_envelopes(struct queue *queue, int source, int tag)
{
    struct queue_entry *entry = queue_first(queue);
    for (int tried = 0; tried < ENTRIES_TRIED;
         tried++, entry = (struct queue_entry *)entry->link.next)
        if (!entry || pattern_matches(source, tag, entry->source, entry->tag))
            return entry;
    return index_find(queue,
                      source == ANY ? BY_TAG
                      : tag == ANY  ? BY_SOURCE
                                    : BY_BOTH,
                      source, tag);
}

void queue_drop_indexes(struct queue *queue)
{
    for (int by = 0; by < QUEUE_INDEXES; by++)
        free(queue->indexes[by].chains);
    *queue = (struct queue){.entries = queue->entries, .next_order = queue->next_order};
}
