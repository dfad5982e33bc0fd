#include "observe/variables.h"

#ifndef HAVE_LIBDW
const struct frame_variables *variables_at(const void *return_address)
{
    (void)return_address;
    static const struct frame_variables none;
    return &none;
}
#else
#include "base/table.h"
#include "observe/site.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdlib.h>

/* clang-format off */
#define LIBDW_FUNCTIONS(X)                                                                         \
    X(addrdie) X(aggregate_size) X(attr_integrate) X(begin) X(bytesize) X(child) X(diename)        \
    X(formref_die) X(formudata) X(getlocation) X(haspc) X(peel_type) X(siblingof) X(srclang) X(tag)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(dwarf_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBDW_FUNCTIONS(DECLARE)
#undef DECLARE
} dw;

/* Scopes that nest deeper than this are left unread. */
enum { DEPTH_MOST = 64 };

struct variable_search {
    struct frame_variables *found;
    Dwarf_Addr address;
    bool based_on_cfa; /* the function's frame base is the address that an unwinder knows */
};

static bool libdw_load(void)
{
    static bool tried, loaded;
    if (tried)
        return loaded;
    tried = true;
    void *library = dlopen("libdw.so.1", RTLD_NOW);
    loaded = library;
#define LOAD(name) loaded = loaded && (*(void **)&dw.name = dlsym(library, "dwarf_" #name));
    LIBDW_FUNCTIONS(LOAD)
#undef LOAD
    return loaded;
}

/* NULL if the module has no debug information in it. */
static Dwarf *module_open(const char *path, uintptr_t load_address)
{
    static struct table modules;
    Dwarf **module = table_get(&modules, load_address);
    if (!module) {
        module = memory_allocate(sizeof(Dwarf *));
        *module = dw.begin(open(path, O_RDONLY | O_CLOEXEC), DWARF_C_READ);
        table_put(&modules, load_address, module);
    }
    return *module;
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dw.formref_die(dw.attr_integrate(die, DW_AT_type, &attribute), type) &&
           dw.peel_type(type, type) == 0;
}

/* NULL unless the location is one operation, the same throughout the scope. */
static const Dwarf_Op *simple_location(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    return dw.getlocation(dw.attr_integrate(die, name, &attribute), &operations, &count) == 0 &&
                   count == 1
               ? operations
               : NULL;
}

/* Characters count as unknown, because arrays of them serve as raw memory. */
static void read_scalar(Dwarf_Die type, struct program_variable *variable)
{
    while (dw.tag(&type) == DW_TAG_array_type)
        if (!type_of(&type, &type))
            return;
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    if (dw.tag(&type) != DW_TAG_base_type ||
        dw.formudata(dw.attr_integrate(&type, DW_AT_encoding, &attribute), &encoding) != 0)
        return;
    variable->scalar = encoding == DW_ATE_signed     ? SCALAR_SIGNED
                       : encoding == DW_ATE_unsigned ? SCALAR_UNSIGNED
                       : encoding == DW_ATE_float    ? SCALAR_REAL
                                                     : SCALAR_UNKNOWN;
    variable->scalar_bytes = dw.bytesize(&type);
    variable->scalar_name = dw.diename(&type);
}

static void read_variable(struct variable_search *search, Dwarf_Die *die, bool in_scope)
{
    const Dwarf_Op *location = simple_location(die, DW_AT_location);
    Dwarf_Die type;
    Dwarf_Word bytes;
    if (!location || !dw.diename(die) || !type_of(die, &type) ||
        dw.aggregate_size(&type, &bytes) != 0 ||
        !(location->atom == DW_OP_addr || (location->atom == DW_OP_fbreg && search->based_on_cfa)))
        return;
    struct program_variable variable = {.name = dw.diename(die),
                                        .place = (int64_t)location->number,
                                        .bytes = (int64_t)bytes,
                                        .is_static = location->atom == DW_OP_addr,
                                        .in_scope = in_scope || location->atom == DW_OP_addr};
    read_scalar(type, &variable);
    struct frame_variables *found = search->found;
    if (!(found->count & (found->count - 1)))
        found->all = memory_resize(found->all, (size_t)MAX(2 * found->count, 1) * sizeof variable);
    found->all[found->count++] = variable;
}

static void read_scope(struct variable_search *search, Dwarf_Die *scope, bool in_scope, int depth)
{
    Dwarf_Die die;
    if (depth == DEPTH_MOST || dw.child(scope, &die) != 0)
        return;
    do {
        int tag = dw.tag(&die);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
            read_variable(search, &die, in_scope);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) {
            read_scope(search, &die, dw.haspc(&die, search->address) > 0, depth + 1);
        } else if (tag == DW_TAG_subprogram && dw.haspc(&die, search->address) > 0) {
            const Dwarf_Op *base = simple_location(&die, DW_AT_frame_base);
            search->based_on_cfa = base && base->atom == DW_OP_call_frame_cfa;
            read_scope(search, &die, true, depth + 1);
        }
    } while (dw.siblingof(&die, &die) == 0);
}

static bool is_c(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_C_plus_plus ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

const struct frame_variables *variables_at(const void *return_address)
{
    static struct table frames;
    struct frame_variables *found = table_get(&frames, (uintptr_t)return_address);
    if (found)
        return found;
    found = memory_zeroed(1, sizeof *found);
    table_put(&frames, (uintptr_t)return_address, found);
    struct site site = site_locate(return_address);
    uintptr_t load_address = (uintptr_t)return_address - 1 - site.address;
    Dwarf *module = *site.module && libdw_load() ? module_open(site.module, load_address) : NULL;
    Dwarf_Die unit;
    if (module && dw.addrdie(module, site.address, &unit) && is_c(dw.srclang(&unit)))
        read_scope(&(struct variable_search){found, site.address, false}, &unit, true, 0);
    for (int i = 0; i < found->count; i++)
        if (found->all[i].is_static)
            found->all[i].place += (int64_t)load_address;
    return found;
}
#endif
