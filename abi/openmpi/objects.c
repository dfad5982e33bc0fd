/* The objects behind Open MPI's predefined handles. */
#include "base/handle.h"

/* A program's copy of an object has Open MPI's size, and the dynamic linker checks that. */
#define OBJECT_TYPE(kind, bytes)                                                                   \
    struct weir_##kind##_object {                                                                  \
        _Alignas(void *) uint32_t value;                                                           \
        char unused[(bytes) - sizeof(uint32_t)];                                                   \
    };                                                                                             \
    _Static_assert((HANDLE_##kind + 1) * ABI_OBJECTS_PER_KIND <= ABI_PREDEFINED_SLOTS, "its "      \
                                                                                       "slots")

OBJECT_TYPE(GROUP, 256);
OBJECT_TYPE(INFO, 256);
OBJECT_TYPE(MESSAGE, 256);
OBJECT_TYPE(REQUEST, 256);
OBJECT_TYPE(COMM, 512);
OBJECT_TYPE(DATATYPE, 512);
OBJECT_TYPE(SESSION, 512);
OBJECT_TYPE(WIN, 512);
OBJECT_TYPE(ERRHANDLER, 1024);
OBJECT_TYPE(FILE, 1536);
OBJECT_TYPE(OP, 2048);

/* Weak, so that no compiler takes our own copy for the one in use. */
#define WEIR_OBJECT(kind, name, fortran)                                                           \
    EXPORTED __attribute__((weak)) struct weir_##kind##_object name = {                            \
        .value = HANDLE_##kind * ABI_OBJECTS_PER_KIND + (fortran)};
#include "mpi_objects.h"
#undef WEIR_OBJECT

void *const abi_objects[ABI_PREDEFINED_SLOTS] = {
#define WEIR_OBJECT(kind, name, fortran)                                                           \
    [HANDLE_##kind * ABI_OBJECTS_PER_KIND + (fortran)] = &(name),
#include "mpi_objects.h"
};

struct abi_object_range abi_object_ranges[2];

static void range_extend(struct abi_object_range *range, uintptr_t address)
{
    uintptr_t first = range->bytes ? MIN(range->first, address) : address;
    uintptr_t end = MAX(range->first + range->bytes, address + 1);
    *range = (struct abi_object_range){first, end - first};
}

/* The objects that lie near MPI_COMM_WORLD are likely to be the busy ones, so they come first. */
__attribute__((constructor(101))) static void ranges_find(void)
{
    uintptr_t world = (uintptr_t)MPI_COMM_WORLD;
    for (size_t i = 0; i < COUNT_OF(abi_objects); i++) {
        uintptr_t address = (uintptr_t)abi_objects[i];
        if (address)
            range_extend(&abi_object_ranges[MAX(address, world) - MIN(address, world) > MIB],
                         address);
    }
}
