#include "report_symbols.h"

#include "base/error.h"
#include "function_index.h"
#include "text.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* JSON objects serve as hash tables: of a path's module, and of an address's lines. */
static json_t *modules, *known_lines;

static Dwfl_Module *module_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const json_t *known = json_object_get(modules, path);
    if (known)
        return (Dwfl_Module *)(uintptr_t)json_integer_value(known);
    unsetenv("DEBUGINFOD_URLS");
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    json_object_set_new_nocheck(modules, path, json_integer((json_int_t)(uintptr_t)module));
    return module;
}

/* Cuts the parameters, and whatever follows them, off a C++ name. */
static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

/* The C++ runtime is there wherever a C++ program runs. */
static char *demangle_cxx(const char *symbol)
{
    static char *(*demangle)(const char *, char *, size_t *, int *);
    void *runtime = demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    if (runtime)
        *(void **)&demangle = dlsym(runtime, "__cxa_demangle");
    char *name = demangle ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    if (name)
        cut_parameters(name);
    return name;
}

/* The name as the source spells it. `declared` is the debug information's, or NULL. */
static char *demangle(const char *symbol, const char *declared)
{
    /* A compiler's own copies of a function have suffixes such as ".constprop.0". */
    char *bare = text_printf("%.*s", (int)strcspn(symbol, ".@"), symbol), *name = NULL;
    const char *procedure = strstr(bare, "_MOD_");
    size_t length = strlen(bare);
    if (strncmp(bare, "_Z", 2) == 0)
        name = demangle_cxx(bare);
    else if (strncmp(bare, "__", 2) == 0 && procedure && procedure > bare + 2)
        name = text_printf("%.*s::%s", (int)(procedure - bare - 2), bare + 2, procedure + 5);
    else if (declared)
        name = text_printf("%s", declared);
    else if (length > 1 && bare[length - 1] == '_' && bare[length - 2] != '_')
        name = text_printf("%.*s", (int)length - 1, bare);
    if (!name)
        return bare;
    free(bare);
    return name;
}

/* JSON must be UTF-8, and no name may hold a separator or steer a terminal. */
static json_t *clean_string(const char *text)
{
    json_t *valid = json_string(text);
    char *copy = text_printf("%s", text);
    for (unsigned char *at = (unsigned char *)copy; *at; at++)
        if (*at < ' ' || *at == 0x7f || (*at > 0x7f && !valid))
            *at = '?';
    json_t *clean = json_string(copy);
    json_decref(valid);
    free(copy);
    return clean;
}

static void add_line(json_t *lines, const char *symbol, const char *declared, const char *file,
                     int64_t number)
{
    char *function = demangle(symbol ? symbol : "", declared);
    json_array_append_new(lines, json_pack("{so so sI}", "function", clean_string(function), "file",
                                           clean_string(file && number ? file : ""), "line",
                                           (json_int_t)(file ? number : 0)));
    free(function);
}

/* Unit by unit, since clang writes no table of address ranges for libdw to search. */
static Dwarf_Die *unit_of(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)) &&
           dwarf_haspc(unit, address - *bias) <= 0)
        continue;
    return unit;
}

static const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* The scopes around an address as the code nests, innermost first. The caller frees them. */
static int scopes_of(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int count = dwarf_getscopes(unit, address, &lexical);
    count = count > 0 ? dwarf_getscopes_die(lexical, scopes) : 0;
    free(lexical);
    return count;
}

static void add_lines(json_t *lines, Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_of(module, address, &bias), *scopes = NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL, *declared = NULL;
    int number = 0, count = unit ? scopes_of(unit, address - bias, &scopes) : 0;
    if (line)
        dwarf_lineno(line, &number);
    for (Dwarf_Die *scope = scopes; count-- > 0 && !declared; scope++) {
        Dwarf_Files *files;
        if (dwarf_tag(scope) == DW_TAG_subprogram)
            declared = die_text(scope, DW_AT_name);
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine ||
            dwarf_getsrcfiles(unit, &files, NULL) != 0)
            continue;
        add_line(lines, die_text(scope, DW_AT_linkage_name), die_text(scope, DW_AT_name), file,
                 number);
        file = dwarf_filesrc(files, die_number(scope, DW_AT_call_file), NULL, NULL);
        number = (int)die_number(scope, DW_AT_call_line);
    }
    add_line(lines, function_at(module, address), declared, file, number);
    free(scopes);
}

json_t *symbol_lines(const char *module, uint64_t address, int64_t modified)
{
    if (!known_lines) {
        modules = json_object();
        known_lines = json_object();
    }
    char *key = text_printf("%" PRIx64 " %" PRId64 " %s", address, modified, module);
    json_t *lines = json_object_get(known_lines, key);
    if (!lines) {
        struct stat status;
        bool present = stat(module, &status) == 0 && S_ISREG(status.st_mode);
        bool rebuilt = present && modified >= 0 && status.st_mtime != modified;
        Dwfl_Module *opened = present && !rebuilt ? module_open(module) : NULL;
        lines = rebuilt ? json_null() : json_array();
        if (opened)
            add_lines(lines, opened, address);
        else if (!rebuilt)
            add_line(lines, NULL, NULL, NULL, 0);
        json_object_set_new_nocheck(known_lines, key, lines);
    }
    free(key);
    return json_is_array(lines) ? lines : NULL;
}

static const char *line_text(const json_t *line, const char *key)
{
    const char *text = json_string_value(json_object_get(line, key));
    return text ? text : "";
}

static char *source_or_address(const json_t *line, const char *module, uint64_t address)
{
    const char *file = line_text(line, "file");
    return *file ? text_printf("%s:%lld", basename(file),
                               (long long)json_integer_value(json_object_get(line, "line")))
                 : text_printf("%s+0x%" PRIx64, basename(module), address);
}

char *symbol_place(const json_t *line, const char *module, uint64_t address)
{
    const char *note = line ? line_text(line, "function") : "changed since the run";
    char *where = source_or_address(line, module, address);
    if (*line_text(line, "file") || !*note)
        return where;
    char *place = text_printf("%s (%s)", where, note);
    free(where);
    return place;
}

char *symbol_frame(const json_t *line, const char *module, uint64_t address)
{
    const char *function = line_text(line, "function");
    char *where = source_or_address(line, module, address);
    char *frame = text_printf("%s%s%s", function, *function ? "() at " : "", where);
    free(where);
    return frame;
}

static void print_json(const char *module, uint64_t address, json_t *lines)
{
    static const char *comma = "";
    json_t *symbol = json_pack("{so sI sO}", "module", clean_string(module), "address",
                               (json_int_t)(address & INT64_MAX), "lines", lines);
    printf("%s\n  ", comma);
    json_dumpf(symbol, stdout, JSON_COMPACT);
    json_decref(symbol);
    comma = ",";
}

static void print_names(const char *module, uint64_t address, const json_t *lines, bool frames)
{
    for (size_t i = 0; i < (frames ? json_array_size(lines) : 1); i++) {
        char *name =
            (frames ? symbol_frame : symbol_place)(json_array_get(lines, i), module, address);
        printf("%s%s", i ? "\t" : "", name);
        free(name);
    }
    putchar('\n');
}

int symbols_resolve_input(const char *form)
{
    if (!text_among(form, "places frames json"))
        fatal("--resolve is '%s', but must be places, frames or json", form);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\r\n")] = '\0';
        if (*line == '=') {
            puts(line + 1);
            continue;
        }
        char *module;
        uint64_t address = strtoull(line, &module, 16);
        if (module == line || *module++ != ' ')
            fatal("a line of the input is '%s', but must be an address and a file", line);
        json_t *lines = symbol_lines(module, address, -1);
        if (text_among(form, "json"))
            print_json(module, address, lines);
        else
            print_names(module, address, lines, text_among(form, "frames"));
    }
    free(line);
    output_close(stdout, "standard output");
    return 0;
}
