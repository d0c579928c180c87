#include "attach/store/history/best_map.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

void best_map_add(struct symtab *map, uint64_t start, uint64_t size, const char *name)
{
    char escaped[JAVA_NAME_MAX + 1];
    symtab_insert_stub(map, start, size, escaped,
                       escape_name(escaped, JAVA_NAME_MAX, name, strlen(name), ESCAPE_TEXT), 0);
}

static int compare_samples(const void *a, const void *b)
{
    const struct code *first = *(struct code *const *)a, *second = *(struct code *const *)b;
    return first->samples == second->samples ? COMPARE(first, second)
                                             : COMPARE(first->samples, second->samples);
}

/* The most sampled code goes in last, and so keeps its addresses. Without samples, the latest does. */
struct symtab *best_map_of(struct history *history)
{
    if (history->best_map)
        return history->best_map;
    struct code **codes = NULL;
    for (size_t i = 0; i < arrlenu(history->codes); i++)
        arrput(codes, &history->codes[i]);
    arrsort(codes, compare_samples);
    history->best_map = must_calloc(1, sizeof(*history->best_map));
    symtab_init(history->best_map, SIZE_MAX);
    for (size_t i = 0; i < arrlenu(codes); i++)
        best_map_add(history->best_map, codes[i]->start, codes[i]->size, load_names(codes[i]->load));
    arrfree(codes);
    return history->best_map;
}

bool best_map_misnames(struct symtab *map, uint64_t address, const struct code *code)
{
    const struct symbol *symbol = symtab_symbol_at(map, address);
    if (!symbol || !code)
        return symbol || code;
    const char *name = load_names(code->load);
    return strncmp(name, symbol->name, symbol->size) != 0 || name[symbol->size] != '\0';
}
