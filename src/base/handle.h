/* One table maps every handle to its object. A slot remembers the handle's whole value and its
 * kind, and the value changes when the slot is reused, so a stale or mistyped handle finds nothing.
 * How a value is laid out is the business of abi.h. Call with the engine's lock held. */
#pragma once

#include "abi.h"
#include "base/base.h"

enum handle_kind {
    HANDLE_NONE,
    HANDLE_COMM,
    HANDLE_GROUP,
    HANDLE_DATATYPE,
    HANDLE_OP,
    HANDLE_REQUEST,
    HANDLE_MESSAGE,
    HANDLE_INFO,
    HANDLE_ERRHANDLER,
    HANDLE_KEYVAL,
    HANDLE_WIN,
    HANDLE_FILE,
    HANDLE_SESSION,
    /* Names that a peer quotes back in frames; users never see these. */
    HANDLE_SEND,
    HANDLE_TRANSFER,
    HANDLE_REMOTE_OPERATION,
};

struct handle_slot {
    union {
        void *object;
        uint32_t next_free;
    };
    uint32_t value;
    enum handle_kind kind;
};

extern struct handle_table {
    struct handle_slot *slots;
    uint32_t used, capacity, first_free;
} handles;

/* Between a public handle of any type and its 32-bit value. Neither is a constant expression. */
#define HANDLE_VALUE(handle) ABI_HANDLE_VALUE(handle)
#define HANDLE_AS(type, value) ((type)abi_handle_public(value))

/* The object, or NULL for a null, stale or foreign handle. */
static inline void *handle_find(enum handle_kind kind, uint32_t value)
{
    uint32_t index = abi_handle_index(value);
    if (unlikely(index >= handles.used))
        return NULL;
    const struct handle_slot *slot = &handles.slots[index];
    if (unlikely(((uint64_t)slot->kind << 32 | slot->value) != ((uint64_t)kind << 32 | value)))
        return NULL;
    if (!slot->object) /* spares every caller a test */
        __builtin_unreachable();
    return slot->object;
}

COLD void handle_table_extend(void);

static inline uint32_t handle_new(enum handle_kind kind, void *object)
{
    if (unlikely(!handles.first_free))
        handle_table_extend();
    struct handle_slot *slot = &handles.slots[handles.first_free];
    handles.first_free = slot->next_free;
    slot->object = object;
    slot->kind = kind;
    return slot->value;
}

static inline void handle_free(uint32_t value)
{
    uint32_t index = abi_handle_index(value);
    handles.slots[index] =
        (struct handle_slot){.next_free = handles.first_free, .value = abi_handle_successor(value)};
    handles.first_free = index;
}

/* Binds a constant such as MPI_COMM_WORLD to its object; NULL unbinds it. */
void handle_predefine(enum handle_kind kind, uint32_t value, void *object);

/* Visits the objects of one kind that are not predefined. */
void handle_each(enum handle_kind kind, void (*visit)(void *object, void *argument),
                 void *argument);
