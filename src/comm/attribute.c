#include "comm/attribute.h"

#include "base/error.h"
#include "boot/boot.h"
#include "comm/error_code.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* It keeps its key until the program has freed it and its last attribute is gone. */
struct keyval {
    struct keyval_callbacks callbacks;
    enum handle_kind owner_kind;
    int key;
    bool freed;
    int64_t references;
};

/* C is given the address of a value that Fortran set, so both widths are kept. */
struct attribute_value {
    enum attribute_form form;
    intptr_t wide;
    int narrow;
};

struct attribute {
    struct link link;
    int key;
    struct keyval *keyval; /* NULL for a window's predefined ones */
    struct attribute_value value;
    bool deleting; /* its delete callback is running, and may itself call MPI on the owner */
};

static struct attribute_value value_of(enum attribute_form form, intptr_t bits)
{
    return (struct attribute_value){form, form == ATTRIBUTE_INTEGER ? (int)bits : bits, (int)bits};
}

static intptr_t value_as(const struct attribute_value *value, enum attribute_form form)
{
    if (form != ATTRIBUTE_POINTER || value->form == ATTRIBUTE_POINTER)
        return form == ATTRIBUTE_INTEGER ? value->narrow : value->wide;
    return value->form == ATTRIBUTE_INTEGER ? (intptr_t)&value->narrow : (intptr_t)&value->wide;
}

/* The attributes that describe the job. Every communicator has them. */
static const struct attribute_value *job_value(int key)
{
    const struct {
        int key, value;
    } facts[] = {
        {MPI_TAG_UB, TAG_LIMIT},
        {MPI_HOST, MPI_PROC_NULL},
        {MPI_IO, MPI_ANY_SOURCE},
        {MPI_WTIME_IS_GLOBAL, job.host_count == 1},
        {MPI_UNIVERSE_SIZE, boot_universe_size()},
        {MPI_LASTUSEDCODE, error_last_class},
        {MPI_APPNUM, job.appnum},
        {MPIX_FT, settings.fault_tolerance},
    };
    static struct attribute_value values[COUNT_OF(facts)];
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (facts[i].key != key)
            continue;
        /* Written only when it changes: other threads may be reading it through the pointer. */
        if (values[i].form != ATTRIBUTE_INTEGER || values[i].narrow != facts[i].value)
            values[i] = value_of(ATTRIBUTE_INTEGER, facts[i].value);
        return &values[i];
    }
    return NULL;
}

static const char *kind_noun(enum handle_kind kind)
{
    if (kind == HANDLE_COMM)
        return "communicators";
    return kind == HANDLE_WIN ? "windows" : "datatypes";
}

static int keyval_argument(enum handle_kind owner_kind, int key, struct keyval **keyval)
{
    *keyval = handle_find(HANDLE_KEYVAL, (uint32_t)key);
    if (key == MPI_KEYVAL_INVALID)
        return fail(MPI_ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID, but must be a valid key");
    if (!*keyval)
        return fail(MPI_ERR_KEYVAL,
                    "keyval is %#x, which is predefined, was freed or was never made for %s", key,
                    kind_noun(owner_kind));
    if ((*keyval)->owner_kind != owner_kind)
        return fail(MPI_ERR_KEYVAL, "keyval was made for %s, but must be one for %s",
                    kind_noun((*keyval)->owner_kind), kind_noun(owner_kind));
    return MPI_SUCCESS;
}

static void keyval_release(struct keyval *keyval)
{
    if (!keyval || --keyval->references > 0)
        return;
    handle_free((uint32_t)keyval->key);
    free(keyval);
}

int keyval_create(enum handle_kind owner_kind, const struct keyval_callbacks *callbacks)
{
    struct keyval *keyval = memory_allocate(sizeof *keyval);
    *keyval =
        (struct keyval){*callbacks, owner_kind, (int)handle_new(HANDLE_KEYVAL, keyval), false, 1};
    return keyval->key;
}

int keyval_free(enum handle_kind owner_kind, int *key)
{
    struct keyval *keyval;
    TRY(keyval_argument(owner_kind, *key, &keyval));
    if (!keyval->freed) { /* a delete callback that frees its key does so once for each object */
        keyval->freed = true;
        keyval_release(keyval);
    }
    *key = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

/* Fortran takes everything by address, so one signature serves both of its widths. */
typedef void fortran_copy(int *handle, int *key, void *extra_state, void *value, void *copy,
                          int *keep, int *error);
typedef void fortran_delete(int *handle, int *key, void *value, void *extra_state, int *error);

static void *fortran_view(struct attribute_value *value)
{
    return value->form == ATTRIBUTE_INTEGER ? (void *)&value->narrow : (void *)&value->wide;
}

#define C_CALLBACK(Type, Handle, role, ...)                                                        \
    ((MPI_##Type##_##role##_attr_function *)callbacks->role)(HANDLE_AS(Handle, owner.handle), key, \
                                                             __VA_ARGS__)

static int copy_call(const struct keyval_callbacks *callbacks, struct attribute_owner owner,
                     int key, intptr_t *bits, int *keep)
{
    if (callbacks->form != ATTRIBUTE_POINTER) {
        struct attribute_value extra = value_of(callbacks->form, callbacks->extra_state);
        struct attribute_value value = value_of(callbacks->form, *bits),
                               copy = value_of(callbacks->form, 0);
        int error = MPI_SUCCESS;
        ((fortran_copy *)callbacks->copy)(&(int){abi_handle_to_fortran(owner.handle)}, &key,
                                          fortran_view(&extra), fortran_view(&value),
                                          fortran_view(&copy), keep, &error);
        *bits = value_as(&copy, callbacks->form);
        return error;
    }
    void *extra = (void *)callbacks->extra_state, *value = (void *)*bits;
    *bits = 0;
    if (owner.kind == HANDLE_COMM)
        return C_CALLBACK(Comm, MPI_Comm, copy, extra, value, bits, keep);
    return C_CALLBACK(Type, MPI_Datatype, copy, extra, value, bits, keep);
}

static int delete_call(const struct keyval_callbacks *callbacks, struct attribute_owner owner,
                       int key, intptr_t bits)
{
    if (callbacks->form != ATTRIBUTE_POINTER) {
        struct attribute_value extra = value_of(callbacks->form, callbacks->extra_state);
        struct attribute_value value = value_of(callbacks->form, bits);
        int error = MPI_SUCCESS;
        ((fortran_delete *)callbacks->delete)(&(int){abi_handle_to_fortran(owner.handle)}, &key,
                                              fortran_view(&value), fortran_view(&extra), &error);
        return error;
    }
    void *extra = (void *)callbacks->extra_state, *value = (void *)bits;
    if (owner.kind == HANDLE_COMM)
        return C_CALLBACK(Comm, MPI_Comm, delete, value, extra);
    if (owner.kind == HANDLE_WIN)
        return C_CALLBACK(Win, MPI_Win, delete, value, extra);
    return C_CALLBACK(Type, MPI_Datatype, delete, value, extra);
}

/* A callback may return any number; what the program gets back must be an error code. */
static int callback_failure(const char *role, int returned)
{
    int class;
    int code = error_code_class(returned, &class) == MPI_SUCCESS ? returned : MPI_ERR_OTHER;
    return fail(code, "an attribute's %s callback returned %d", role, returned);
}

static struct attribute *attribute_find(const struct list *attributes, int key)
{
    LIST_EACH (link, attributes) {
        struct attribute *attribute = CONTAINER_OF(link, struct attribute, link);
        if (attribute->key == key)
            return attribute;
    }
    return NULL;
}

static void attribute_append(struct list *attributes, int key, struct keyval *keyval,
                             struct attribute_value value)
{
    struct attribute *attribute = memory_allocate(sizeof *attribute);
    *attribute = (struct attribute){.key = key, .keyval = keyval, .value = value};
    if (keyval)
        keyval->references++;
    list_append(attributes, &attribute->link);
}

static void attribute_remove(struct list *attributes, struct attribute *attribute)
{
    list_remove(attributes, &attribute->link);
    keyval_release(attribute->keyval);
    free(attribute);
}

/* Lets the delete callback dispose of the value. */
static int value_dispose(struct attribute_owner owner, struct attribute *attribute)
{
    if (!attribute->keyval || !attribute->keyval->callbacks.delete || attribute->deleting)
        return MPI_SUCCESS;
    const struct keyval_callbacks *callbacks = &attribute->keyval->callbacks;
    intptr_t bits = value_as(&attribute->value, callbacks->form);
    int returned;
    attribute->deleting = true;
    UNLOCKED(returned = delete_call(callbacks, owner, attribute->key, bits));
    attribute->deleting = false;
    return returned == MPI_SUCCESS ? MPI_SUCCESS : callback_failure("delete", returned);
}

int attribute_set(struct attribute_owner owner, int key, enum attribute_form form, intptr_t value)
{
    struct keyval *keyval;
    TRY(keyval_argument(owner.kind, key, &keyval));
    struct attribute *attribute = attribute_find(owner.attributes, key);
    if (!attribute) {
        attribute_append(owner.attributes, key, keyval, value_of(form, value));
        return MPI_SUCCESS;
    }
    TRY(value_dispose(owner, attribute));
    attribute->value = value_of(form, value);
    return MPI_SUCCESS;
}

int attribute_get(struct attribute_owner owner, int key, enum attribute_form form, intptr_t *value,
                  int *found)
{
    const struct attribute *attribute = attribute_find(owner.attributes, key);
    const struct attribute_value *stored = attribute ? &attribute->value : NULL;
    if (!stored && owner.kind == HANDLE_COMM)
        stored = job_value(key);
    *found = stored != NULL;
    struct keyval *keyval;
    if (!stored)
        return keyval_argument(owner.kind, key, &keyval);
    *value = value_as(stored, form);
    return MPI_SUCCESS;
}

int attribute_delete(struct attribute_owner owner, int key)
{
    struct keyval *keyval;
    TRY(keyval_argument(owner.kind, key, &keyval));
    struct attribute *attribute = attribute_find(owner.attributes, key);
    if (!attribute || attribute->deleting)
        return MPI_SUCCESS;
    TRY(value_dispose(owner, attribute));
    attribute_remove(owner.attributes, attribute);
    return MPI_SUCCESS;
}

static int attribute_copy(struct attribute_owner from, struct attribute_owner to, int key)
{
    const struct attribute *original = attribute_find(from.attributes, key);
    if (!original)
        return MPI_SUCCESS;
    struct keyval *keyval = original->keyval;
    const struct keyval_callbacks *callbacks = &keyval->callbacks;
    if (callbacks->copy_as_is)
        attribute_append(to.attributes, key, keyval, original->value);
    if (callbacks->copy_as_is || !callbacks->copy)
        return MPI_SUCCESS;
    intptr_t bits = value_as(&original->value, callbacks->form);
    int keep = false, returned;
    keyval->references++;
    UNLOCKED(returned = copy_call(callbacks, from, key, &bits, &keep));
    if (returned == MPI_SUCCESS && keep)
        attribute_append(to.attributes, key, keyval, value_of(callbacks->form, bits));
    keyval_release(keyval);
    return returned;
}

int attributes_copy(struct attribute_owner from, struct attribute_owner to)
{
    /* The keys are noted first, since a callback may change the list. */
    int *keys = NULL, count = 0, returned = MPI_SUCCESS;
    LIST_EACH (link, from.attributes) {
        keys = memory_resize(keys, (count + 1) * sizeof *keys);
        keys[count++] = CONTAINER_OF(link, struct attribute, link)->key;
    }
    for (int i = 0; i < count && returned == MPI_SUCCESS; i++)
        returned = attribute_copy(from, to, keys[i]);
    free(keys);
    if (returned == MPI_SUCCESS)
        return MPI_SUCCESS;
    while (attributes_delete_all(to) != MPI_SUCCESS)
        attribute_remove(to.attributes, CONTAINER_OF(to.attributes->last, struct attribute, link));
    return callback_failure("copy", returned);
}

int attributes_delete_all(struct attribute_owner owner)
{
    while (!list_empty(owner.attributes)) {
        struct attribute *attribute = CONTAINER_OF(owner.attributes->last, struct attribute, link);
        if (attribute->deleting)
            return fail(MPI_ERR_OTHER, "an object cannot be freed by its own delete callback");
        TRY(value_dispose(owner, attribute));
        attribute_remove(owner.attributes, attribute);
    }
    return MPI_SUCCESS;
}

void attributes_describe_window(struct list *attributes, void *base, int64_t size,
                                int64_t displacement_unit, int flavor, int model)
{
    attribute_append(attributes, MPI_WIN_BASE, NULL, value_of(ATTRIBUTE_POINTER, (intptr_t)base));
    attribute_append(attributes, MPI_WIN_SIZE, NULL, value_of(ATTRIBUTE_ADDRESS, size));
    attribute_append(attributes, MPI_WIN_DISP_UNIT, NULL,
                     value_of(ATTRIBUTE_INTEGER, displacement_unit));
    attribute_append(attributes, MPI_WIN_CREATE_FLAVOR, NULL, value_of(ATTRIBUTE_INTEGER, flavor));
    attribute_append(attributes, MPI_WIN_MODEL, NULL, value_of(ATTRIBUTE_INTEGER, model));
}
