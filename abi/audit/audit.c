/* Puts Weir in the place of whichever MPI a process loads, at its start or later.
 *
 * mpiexec and `weir run` name this library in LD_AUDIT, so the dynamic linker asks it about every
 * library that it looks for; see rtld-audit(7). Only the file changes, and not the order in which
 * symbols are searched, so a profiler stays in front. No MPI call passes through here.
 *
 * The dynamic linker holds its lock around each of these functions. */
#include "bare.h"
#include "static_tls.h"

#include <fcntl.h>
#include <unistd.h>

static struct short_text our_folder; /* ends with a slash */
static bool program_started;

static void complain(const char *const *words)
{
    static struct short_text line;
    text_clear(&line);
    text_add_all(&line, words);
    system_call(SYS_write, STDERR_FILENO, (long)line.bytes, (long)line.length, 0);
}

#define COMPLAIN(...) complain((const char *const[]){"weir: ", __VA_ARGS__, "\n", NULL})

/* Weir's library with the soname of this file, such as libmpi.so.40 for libmpi.so.40.30.4, or
 * NULL. The result lasts until the next call. */
static char *replacement_of(const char *path)
{
    static const char *const places[] = {"", "mpich/", "openmpi/"};
    static struct short_text ours;
    const char *file = path_file(path), *end = text_find(file, ".so.");
    if (!end)
        return NULL;
    for (end += text_length(".so."); *end && *end != '.';)
        end++;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        text_clear(&ours);
        TEXT_ADD(&ours, our_folder.bytes, places[i]);
        text_add_part(&ours, file, end - file);
        if (system_call(SYS_faccessat, AT_FDCWD, (long)ours.bytes, R_OK, 0) == 0)
            return ours.bytes;
    }
    return NULL;
}

static void refuse_unknown_mpi(const char *path)
{
    const char *file = path_file(path);
    bool is_mpi = text_begins(file, "libmpi.so.") || text_begins(file, "libmpich.so.") ||
                  text_begins(file, "libmpi_abi.so.");
    if (!is_mpi || replacement_of(path))
        return;
    COMPLAIN("this program needs ", path, ", but ", our_folder.bytes,
             " has no library of that ABI. Rebuild the program with Weir's mpicc");
    system_call(SYS_exit_group, 1, 0, 0, 0);
}

/* The dynamic linker is about to fail on this object's symbols, in words that explain nothing. */
static void explain_cxx_classes(const struct link_map *object)
{
    uintptr_t address = dynamic_value(object, DT_STRTAB);
    const char *names = (char *)(address < object->l_addr ? address + object->l_addr : address);
    const char *end = names + dynamic_value(object, DT_STRSZ);
    bool links_cxx = false;
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && text_begins(names + entry->d_un.d_val, "libmpi"))
            links_cxx |= text_find(names + entry->d_un.d_val, "cxx.so.") != NULL;
    for (const char *name = names; links_cxx && name < end; name += text_length(name) + 1)
        if (text_begins(name, "_ZN3MPI10COMM_WORLDE"))
            COMPLAIN(*object->l_name ? object->l_name : "this program",
                     " uses the MPI:: classes of C++, which MPI-3.0 removed and Weir does not ",
                     "have. Change it to the C interface, or start it with its own MPI's mpiexec");
}

EXPORTED unsigned la_version(unsigned version)
{
    const char *list = first_variable("LD_AUDIT="), *file = text_find(list, "libweir_audit.so");
    if (!file)
        return 0;
    const char *path = file;
    while (path > list && path[-1] != ':')
        path--;
    text_add_part(&our_folder, path, file - path);
    return MIN(version, LAV_CURRENT);
}

/* Called with the name that was asked for, and then with each path that is tried for it. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie, (void)flag;
    static struct short_text target;
    const char *file = path_file(name);
    if (!text_begins(file, "libmpi") && !text_begins(file, "libweir_fortran"))
        return (char *)name;
    char *ours = replacement_of(name);
    /* A name without a version, such as libmpi.so, is a link whose target tells the ABI. */
    if (!ours && file != name && path_resolve(name, &target))
        ours = replacement_of(target.bytes);
    return ours ? ours : (char *)name;
}

EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    refuse_unknown_mpi(map->l_name);
    explain_cxx_classes(map);
    if (!program_started)
        static_tls_reserve(map);
    return 0;
}

/* The first time that the list of libraries is whole, none of their code has run yet. */
EXPORTED void la_activity(uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    program_started |= flag == LA_ACT_CONSISTENT;
}
