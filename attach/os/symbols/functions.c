#include "attach/os/symbols/functions.h"

#include "attach/base/collections.h"

#define NAMES_SIZE_MAX ((size_t)1 << 29)
#define UNSIZED_MAX 4096

void functions_add(struct functions *functions, uint64_t start, uint64_t size, const char *name,
                   size_t name_size, enum binding binding)
{
    size_t offset = arrlenu(functions->names);
    if (name_size == 0 || offset + name_size >= NAMES_SIZE_MAX || size > UINT32_MAX ||
        start > UINT64_MAX - size - UNSIZED_MAX)
        return;
    append_bytes(&functions->names, name, name_size);
    arrput(functions->names, '\0');
    arrput(functions->each, ((struct function){ start, (uint32_t)size, (uint32_t)offset, binding }));
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct function *)a)->start, ((const struct function *)b)->start);
}

static bool is_better(const struct functions *functions, const struct function *a, const struct function *b)
{
    const char *first = functions->names + a->name, *second = functions->names + b->name;
    if (!a->size != !b->size)
        return a->size != 0;
    if (a->binding != b->binding)
        return a->binding > b->binding;
    if (strspn(first, "_") != strspn(second, "_"))
        return strspn(first, "_") < strspn(second, "_");
    return strlen(first) > strlen(second);
}

void functions_sort(struct functions *functions)
{
    struct function *each = functions->each;
    size_t sorted = 1, kept = 0;
    while (sorted < arrlenu(each) && each[sorted - 1].start <= each[sorted].start)
        sorted++;
    if (sorted < arrlenu(each))
        arrsort(each, compare_starts);
    for (size_t i = 0; i < arrlenu(each); i++) {
        if (kept == 0 || each[i].start != each[kept - 1].start)
            each[kept++] = each[i];
        else if (is_better(functions, &each[i], &each[kept - 1]))
            each[kept - 1] = each[i];
    }
    arrsetlen(functions->each, kept);
}

const char *functions_find(const struct functions *functions, uint64_t address, uint64_t *start,
                           uint64_t *end)
{
    size_t next = 0;
    for (size_t high = arrlenu(functions->each); next < high;) {
        size_t middle = (next + high) / 2;
        if (functions->each[middle].start <= address)
            next = middle + 1;
        else
            high = middle;
    }
    *start = 0;
    *end = next < arrlenu(functions->each) ? functions->each[next].start : UINT64_MAX;
    if (next == 0)
        return NULL;
    const struct function *found = &functions->each[next - 1];
    uint64_t found_end = found->start + (found->size ? found->size : UNSIZED_MAX);
    if (address >= found_end) {
        *start = found_end;
        return NULL;
    }
    *start = found->start;
    *end = found_end < *end ? found_end : *end;
    return functions->names + found->name;
}

void functions_free(struct functions *functions)
{
    arrfree(functions->each);
    arrfree(functions->names);
}
