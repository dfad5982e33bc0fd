/* Building a datatype again as a file sees it. Recipes may be nested to any depth and may share
 * their types, so each type is translated once, from a list and not by recursion. */
#include "base/error.h"
#include "base/table.h"
#include "datatype/construct.h"
#include "datatype/predefined.h"

#include <stdlib.h>

static int predefined_translate(struct datatype *type,
                                int (*basic_size)(void *, struct datatype *, int64_t *),
                                void *argument, struct datatype **translated)
{
    int64_t size, index_size = 0;
    if (type->size == 0) {
        *translated = type;
        return MPI_SUCCESS;
    }
    bool pair = type->facts->family == FAMILY_PAIR;
    TRY(basic_size(argument, pair ? pair_value(type) : type, &size));
    if (pair)
        TRY(basic_size(argument, pair_index(type), &index_size));
    struct builder builder = builder_begin();
    builder_add(&builder, datatype_predefined(MPI_BYTE), 0, size + index_size, 1);
    *translated = builder_finish(&builder);
    return MPI_SUCCESS;
}

/* All the types of the recipe are in `translations`. */
static int recipe_translate(const struct recipe *recipe, const struct table *translations,
                            struct datatype **translated)
{
    struct datatype **types = memory_zeroed((size_t)recipe->type_count, sizeof(struct datatype *));
    for (int64_t i = 0; i < recipe->type_count; i++)
        types[i] = table_get(translations, (uintptr_t)recipe->types[i]);
    *translated = recipe_follow(recipe, types);
    free(types);
    if (!*translated)
        return fail(MPI_ERR_TYPE, "in that representation, the datatype's extent overflows or its "
                                  "gaps are nested too deeply");
    return MPI_SUCCESS;
}

/* Types that await translation; the last comes first. */
struct type_stack {
    struct datatype **types;
    int64_t count, capacity;
};

static void type_push(struct type_stack *stack, struct datatype *type)
{
    if (stack->count == stack->capacity) {
        stack->capacity = 2 * stack->capacity + 8;
        stack->types =
            memory_resize(stack->types, (size_t)stack->capacity * sizeof(struct datatype *));
    }
    stack->types[stack->count++] = type;
}

/* Returns whether the type has any ingredient that is not yet translated. */
static bool ingredients_push(struct type_stack *stack, const struct datatype *type,
                             const struct table *translations)
{
    int64_t before = stack->count;
    for (int64_t i = 0; !type->predefined && i < type->recipe->type_count; i++)
        if (!table_get(translations, (uintptr_t)type->recipe->types[i]))
            type_push(stack, type->recipe->types[i]);
    return stack->count > before;
}

int datatype_translate(struct datatype *type,
                       int (*basic_size)(void *argument, struct datatype *basic, int64_t *size),
                       void *argument, struct datatype **translated)
{
    struct table translations = {0};
    struct type_stack stack = {0};
    int error = MPI_SUCCESS;
    type_push(&stack, type);
    while (stack.count > 0 && error == MPI_SUCCESS) {
        struct datatype *next = stack.types[stack.count - 1], *result = NULL;
        if (table_get(&translations, (uintptr_t)next))
            stack.count--;
        else if (next->predefined)
            error = predefined_translate(next, basic_size, argument, &result);
        else if (!ingredients_push(&stack, next, &translations))
            error = recipe_translate(next->recipe, &translations, &result);
        if (result)
            table_put(&translations, (uintptr_t)next, result);
    }
    *translated = table_remove(&translations, (uintptr_t)type);
    TABLE_EACH (entry, &translations)
        datatype_release(entry->value);
    table_clear(&translations);
    free(stack.types);
    return error;
}
