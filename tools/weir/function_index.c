#include "function_index.h"

#include "base/base.h"

#include <stdlib.h>

struct function_symbol {
    uint64_t start, end;
    const char *name;
    int rank; /* among the names of one function, the highest is used */
};

struct function_index {
    size_t count;
    struct function_symbol functions[];
};

static int order_by_start(const void *one, const void *other)
{
    const struct function_symbol *a = one, *b = other;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : a->rank - b->rank;
}

static struct function_index *index_new(Dwfl_Module *module)
{
    int count = MAX(dwfl_module_getsymtab(module), 0);
    struct function_index *index =
        memory_zeroed(1, sizeof *index + (size_t)count * sizeof *index->functions);
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        int binding = GELF_ST_BIND(symbol.st_info);
        index->functions[index->count++] = (struct function_symbol){
            start, start + symbol.st_size, name, (binding != STB_LOCAL) + (binding == STB_GLOBAL)};
    }
    qsort(index->functions, index->count, sizeof *index->functions, order_by_start);
    return index;
}

const char *function_at(Dwfl_Module *module, uint64_t address)
{
    void **kept;
    dwfl_module_info(module, &kept, NULL, NULL, NULL, NULL, NULL, NULL);
    const struct function_index *index = *kept ? *kept : (*kept = index_new(module));
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < index->functions[low - 1].end ? index->functions[low - 1].name : NULL;
}
