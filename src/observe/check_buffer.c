#include "observe/check_buffer.h"

#include "datatype/predefined.h"
#include "observe/finding.h"
#include "observe/variables.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

/* The addresses from the first byte of a buffer to just after its last. */
struct buffer_span {
    uintptr_t begin, end;
};

static struct buffer_span span_of(const struct data *data)
{
    int64_t low = 0, high = data->bytes;
    if (data->type && data->bytes)
        datatype_span(data->type, (data->bytes - 1) / data->type->size + 1, &low, &high);
    return (struct buffer_span){(uintptr_t)address_add(data->base, low),
                                (uintptr_t)address_add(data->base, high)};
}

static bool page_is_mapped(uintptr_t address)
{
    unsigned char resident;
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    return mincore((void *)(address / page * page), 1, &resident) == 0 || errno != ENOMEM;
}

bool check_is_mapped(const struct data *data)
{
    struct buffer_span span = span_of(data);
    return data->bytes == 0 || (page_is_mapped(span.begin) && page_is_mapped(span.end - 1));
}

ALWAYS_INLINE uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

ALWAYS_INLINE uint64_t word_at(const char *address, int64_t bytes)
{
    uint64_t word = 0;
    memcpy(&word, address, (size_t)bytes);
    return word;
}

/* Four independent chains keep the multiplier busy. */
static void hash_run(void *argument, char *address, int64_t bytes)
{
    uint64_t a = *(uint64_t *)argument, b = 0, c = 0, d = 0;
    for (; bytes >= 32; bytes -= 32, address += 32) {
        a = hash_word(a, word_at(address, 8));
        b = hash_word(b, word_at(address + 8, 8));
        c = hash_word(c, word_at(address + 16, 8));
        d = hash_word(d, word_at(address + 24, 8));
    }
    for (; bytes > 0; bytes -= 8, address += 8)
        a = hash_word(a, word_at(address, MIN(bytes, 8)));
    *(uint64_t *)argument = hash_word(hash_word(hash_word(a, b), c), d);
}

uint64_t check_contents(const struct data *data)
{
    uint64_t hash = 1;
    data_each_run(data, 0, data->bytes, hash_run, &hash);
    return hash;
}

/* The search for the frame that holds an address. */
struct frame_search {
    uintptr_t address;
    uintptr_t bottom;           /* the program's stack pointer when it made the current call */
    const void *return_address; /* into the frame */
    uintptr_t base;             /* just above the frame; 0 until it is found */
};

/* The unwinder gives each frame's return address together with the base of the frame below. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct frame_search *search = argument;
    const void *return_address = (const void *)_Unwind_GetIP(context);
    uintptr_t stack_pointer = _Unwind_GetCFA(context);
    if (!search->bottom && return_address == current_call.site)
        search->bottom = stack_pointer;
    if (search->bottom && search->address < stack_pointer) {
        search->base = search->address >= search->bottom ? stack_pointer : 0;
        return _URC_END_OF_STACK;
    }
    search->return_address = return_address;
    return _URC_NO_REASON;
}

static struct frame_search frame_holding(uintptr_t address)
{
    struct frame_search search = {.address = address};
    _Unwind_Backtrace(visit_frame, &search);
    return search;
}

bool check_in_live_frame(const void *address)
{
    return frame_holding((uintptr_t)address).base != 0;
}

/* The thread's own bounds rule out a call that comes from a coroutine with a stack elsewhere. */
bool check_in_dead_frame(const void *address)
{
    uintptr_t bottom = frame_holding((uintptr_t)address).bottom;
    pthread_attr_t attributes;
    if ((uintptr_t)address >= bottom || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    void *lowest;
    size_t bytes;
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)address >= (uintptr_t)lowest && bottom - (uintptr_t)lowest < bytes;
}

static enum scalar_kind scalar_of(const struct datatype *type)
{
    if (!type || type->size == 1)
        return SCALAR_UNKNOWN;
    if (type->facts->family == FAMILY_INTEGER)
        return type->facts->number < NUMBER_UINT8 ? SCALAR_SIGNED : SCALAR_UNSIGNED;
    return type->facts->family == FAMILY_REAL ? SCALAR_REAL : SCALAR_UNKNOWN;
}

static bool types_agree(const struct program_variable *variable, const struct datatype *type)
{
    enum scalar_kind scalar = scalar_of(type);
    return scalar == SCALAR_UNKNOWN || variable->scalar == SCALAR_UNKNOWN ||
           (scalar == variable->scalar && type->size == variable->scalar_bytes);
}

/* Variables may share memory, so a buffer is at fault only if it fits none that it begins in. */
static void compare_with_variables(const struct data *data)
{
    struct buffer_span span = span_of(data);
    struct frame_search frame = frame_holding(span.begin);
    const struct frame_variables *variables =
        variables_at(frame.base ? frame.return_address : current_call.site);
    const struct program_variable *suspect = NULL;
    int64_t room = 0;
    for (int i = 0; i < variables->count; i++) {
        const struct program_variable *variable = &variables->all[i];
        uintptr_t begin = (uintptr_t)variable->place + (variable->is_static ? 0 : frame.base);
        uintptr_t end = begin + (uintptr_t)variable->bytes;
        if (variable->is_static == (frame.base != 0) || span.begin < begin || span.begin >= end)
            continue;
        if (span.end <= end && types_agree(variable, data->type))
            return;
        if (variable->in_scope) {
            suspect = variable;
            room = (int64_t)(end - span.begin);
        }
    }
    if (!suspect || !finding_is_new(FOUND_BAD_BUFFER, &current_call))
        return;
    if (!types_agree(suspect, data->type))
        finding_print("%s describes `%s` as %s, but it holds %s. Use the matching datatype",
                      call_describe(&current_call).text, suspect->name,
                      datatype_describe(data->type), suspect->scalar_name);
    else
        finding_print("%s describes %lld bytes, but `%s` has room for only %lld. Check the count",
                      call_describe(&current_call).text, (long long)(span.end - span.begin),
                      suspect->name, (long long)room);
}

bool check_buffer(const struct data *data)
{
    if (data->bytes == 0 || !current_call.site)
        return true;
    /* A derived datatype may reach from one variable into others, by their addresses. */
    if (!data->type || data->type->predefined)
        compare_with_variables(data);
    if (check_is_mapped(data))
        return true;
    struct buffer_span span = span_of(data);
    if (finding_is_new(FOUND_BAD_BUFFER, &current_call))
        finding_print("%s describes memory from %#llx to %#llx, which this process does not have. "
                      "Check the address, the count and the datatype",
                      call_describe(&current_call).text, (unsigned long long)span.begin,
                      (unsigned long long)span.end);
    return false;
}
