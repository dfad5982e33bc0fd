/* A queue of envelopes, or of patterns with wildcards, that finds the earliest match at a cost
 * that does not grow with its depth.
 *
 * A search tries the first few entries. Only if that fails are the entries put in hash bins, each
 * at most once, so a program that receives in the order it sends never pays for hashing. */
#pragma once

#include "p2p/p2p.h"

/* Entries with one key form a ring, oldest first; the oldest stands for them in the hash chain. */
struct bin_link {
    struct bin_link *next_key, *next, *previous;
};

enum { BY_BOTH, BY_TAG, BY_SOURCE, QUEUE_INDEXES };

struct queue_entry {
    struct link link;
    int source, tag;
    uint64_t order; /* rises along the queue */
    struct bin_link bins[QUEUE_INDEXES];
};

struct queue_index {
    struct bin_link **chains;
    uint32_t chain_count, key_count;
    uint64_t covers; /* holds the entries whose order is below this */
};

struct queue {
    struct list entries;
    uint64_t next_order;
    uint64_t covers;   /* the highest of the indexes' */
    int64_t wildcards; /* entries with one, among those in the BY_BOTH index */
    struct queue_index indexes[QUEUE_INDEXES];
};

static inline struct queue_entry *queue_first(const struct queue *queue)
{
    return (struct queue_entry *)queue->entries.first;
}

static inline void queue_append(struct queue *queue, struct queue_entry *entry)
{
    entry->order = queue->next_order++;
    list_append(&queue->entries, &entry->link);
}

void queue_unindex(struct queue *queue, struct queue_entry *entry);

static inline void queue_remove(struct queue *queue, struct queue_entry *entry)
{
    if (unlikely(entry->order < queue->covers))
        queue_unindex(queue, entry);
    list_remove(&queue->entries, &entry->link);
}

static inline bool pattern_matches(int pattern_source, int pattern_tag, int source, int tag)
{
    return (pattern_tag == tag || pattern_tag == ANY) &&
           (pattern_source == source || pattern_source == ANY);
}

struct queue_entry *queue_search_patterns(struct queue *queue, int source, int tag);
struct queue_entry *queue_search_envelopes(struct queue *queue, int source, int tag);

/* In a queue of patterns, the earliest that matches this envelope. */
static inline struct queue_entry *queue_find_pattern(struct queue *queue, int source, int tag)
{
    struct queue_entry *first = queue_first(queue);
    if (likely(!first || pattern_matches(first->source, first->tag, source, tag)))
        return first;
    return queue_search_patterns(queue, source, tag);
}

/* In a queue of envelopes, the earliest that this pattern matches. */
static inline struct queue_entry *queue_find_envelope(struct queue *queue, int source, int tag)
{
    struct queue_entry *first = queue_first(queue);
    if (likely(!first || pattern_matches(source, tag, first->source, first->tag)))
        return first;
    return queue_search_envelopes(queue, source, tag);
}

/* Hashes the patterns that are new now, and not in the midst of the next search. */
void queue_index_patterns(struct queue *queue);

/* Frees the bins. The entries stay, and may then be moved in memory. */
void queue_drop_indexes(struct queue *queue);
