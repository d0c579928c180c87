#include "attach/footprint/regions.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/os/proc_text.h"

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, 0) == 0;
}

static bool is_of_huge_pages(const char *path)
{
    return matches("/anon_hugepage*", path) || matches("/SYSV*", path) || matches("/memfd:*.hugetlb", path) ||
           matches("*/huge*/java_heap.*", path);
}

/* ZGC maps its heap from a memfd, or from a file that it has deleted. */
static enum memory_part part_by_name(const struct proc_mapping *mapping)
{
    const char *path = mapping->path;
    if (mapping->deleted && (matches("/memfd:java_heap*", path) || matches("*/java_heap.*", path)))
        return PART_HEAP;
    if (path[0] == '/' || strcmp(path, "[vdso]") == 0)
        return PART_FILES;
    return strcmp(path, "[heap]") == 0    ? PART_MALLOC
           : strcmp(path, "[stack]") == 0 ? PART_STACKS
                                          : PART_OTHER;
}

struct region *regions_parse(char *maps, bool has_huge_pages)
{
    struct region *regions = NULL;
    struct proc_mapping mapping;
    char *rest;
    for (char *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!proc_parse_mapping(line, &mapping) || (has_huge_pages && is_of_huge_pages(mapping.path)) ||
            matches("[[]v[vs]*", mapping.path)) /* [vvar] and [vsyscall] are the kernel's own pages */
            continue;
        /* The kernel lists a mapping again if it has grown between two reads. */
        uint64_t start = MAX(mapping.start, regions ? arrlast(regions).end : 0);
        enum memory_part part = part_by_name(&mapping);
        if (start < mapping.end)
            arrput(regions,
                   ((struct region){ start, mapping.end, part, part == PART_FILES || part == PART_HEAP,
                                     mapping.readable || mapping.writable || mapping.executable }));
    }
    return regions;
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct address_range *)a)->start, ((const struct address_range *)b)->start);
}

/* Moves what lies below end from the front of rest to the result. */
static void cut_off(struct region **result, struct region *rest, uint64_t end, enum memory_part part)
{
    struct region piece = *rest;
    piece.end = MIN(end, rest->end);
    piece.part = part;
    if (piece.start >= piece.end)
        return;
    arrput(*result, piece);
    rest->start = piece.end;
}

void regions_claim(struct region **regions, struct address_range *ranges, enum memory_part part)
{
    struct region *result = NULL;
    arrsort(ranges, compare_ranges);
    for (size_t i = 0, next = 0; i < arrlenu(*regions); i++) {
        struct region rest = (*regions)[i];
        bool is_free = rest.part == PART_OTHER || (rest.part == PART_FILES && part == PART_HEAP);
        for (; is_free && next < arrlenu(ranges) && ranges[next].start < rest.end; next++) {
            cut_off(&result, &rest, ranges[next].start, rest.part);
            cut_off(&result, &rest, ranges[next].end, part);
            if (ranges[next].end > rest.end)
                break;
        }
        cut_off(&result, &rest, rest.end, rest.part);
    }
    arrfree(ranges);
    arrfree(*regions);
    *regions = result;
}

static int compare_with_region(const void *key, const void *element)
{
    const uint64_t *address = key;
    const struct region *region = element;
    return *address < region->start ? -1 : *address >= region->end;
}

struct region *regions_find(struct region *regions, uint64_t address)
{
    return regions ? bsearch(&address, regions, arrlenu(regions), sizeof(*regions), compare_with_region)
                   : NULL;
}
