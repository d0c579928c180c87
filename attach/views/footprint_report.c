#include "attach/views/footprint_report.h"

#include <inttypes.h>

#include "attach/base/collections.h"
#include "attach/diagnosis/growth.h"
#include "attach/diagnosis/phrases.h"

static const char *const part_names[PART_COUNT] = { "heap",   "metaspace", "code", "stacks",
                                                    "malloc", "files",     "other" };

/* Of the two parts that can be profiled, the larger. */
static enum growth_id likely_leak(const struct footprint *footprint)
{
    return footprint->parts[PART_HEAP] + footprint->huge_pages > footprint->parts[PART_MALLOC] ? GROWTH_HEAP
                                                                                               : GROWTH_RSS;
}

static void put_remark(const struct footprint *footprint, enum memory_part part, FILE *file)
{
    const struct direct_buffers *direct = &footprint->direct_buffers;
    if (part == PART_HEAP && footprint->heap_max)
        fprintf(file, "  may grow to %s", SIZE(footprint->heap_max));
    else if (part == PART_STACKS)
        fprintf(file, "  %zu threads", footprint->threads);
    else if (part == PART_MALLOC && direct->is_known)
        fprintf(file, "  %s; %s in %" PRIu64 " direct buffer%s", footprint->allocator, SIZE(direct->bytes),
                direct->count, direct->count == 1 ? "" : "s");
    else if (part == PART_MALLOC)
        fprintf(file, "  %s; the total of direct buffers could not be read", footprint->allocator);
    else if (part == PART_FILES)
        fputs("  libraries, class archives, mapped files, shared memory", file);
    else if (part == PART_OTHER)
        fputs("  the collector's tables, and what libraries map themselves", file);
}

static void put_surroundings(const struct footprint *footprint, FILE *file)
{
    const struct memory_limit *cgroup = &footprint->cgroup;
    fprintf(file, "\nNot counted as resident: %s of page tables", SIZE(footprint->page_tables));
    if (footprint->huge_pages)
        fprintf(file, ", %s of huge pages", SIZE(footprint->huge_pages));
    if (footprint->swap)
        fprintf(file, ", %s in swap", SIZE(footprint->swap));
    if (cgroup->limit)
        fprintf(file, ".\nIts cgroup has a limit of %s, and uses %s (%.0f%%) with cached files.\n",
                SIZE(cgroup->limit), SIZE(cgroup->usage),
                100 * (double)cgroup->usage / (double)cgroup->limit);
    else
        fputs(".\nNo cgroup limit on its memory was found.\n", file);
    for (size_t i = 0; i < arrlenu(footprint->notes); i++)
        fprintf(file, "%s\n", footprint->notes[i]);
}

static void put_command(const struct footprint *footprint, enum growth_id id, FILE *file)
{
    char *command = growth_command(id, footprint->pid, footprint->can_sample_heap);
    fprintf(file, "%s:\n  %s\n",
            id == GROWTH_RSS             ? "Who calls malloc and does not free"
            : footprint->can_sample_heap ? "Who fills the heap"
                                         : "What fills the heap (this stops the JVM for a full collection)",
            command);
    free(command);
}

void footprint_write_text(const struct footprint *footprint, const char *title, FILE *file)
{
    fprintf(file, "%s: %s resident\n\n", title, SIZE(footprint->rss));
    for (int part = 0; part < PART_COUNT; part++) {
        fprintf(file, "%-9s %10s %3.0f%%", part_names[part], SIZE(footprint->parts[part]),
                100 * (double)footprint->parts[part] / (double)footprint->rss);
        put_remark(footprint, part, file);
        fputc('\n', file);
    }
    put_surroundings(footprint, file);
    fputc('\n', file);
    put_command(footprint, likely_leak(footprint) == GROWTH_HEAP ? GROWTH_RSS : GROWTH_HEAP, file);
    put_command(footprint, likely_leak(footprint), file);
}

static json_t *number_json(uint64_t number, bool is_known)
{
    return is_known ? json_integer((json_int_t)number) : json_null();
}

json_t *footprint_json(const struct footprint *footprint)
{
    const struct direct_buffers *direct = &footprint->direct_buffers;
    const struct memory_limit *cgroup = &footprint->cgroup;
    json_t *parts = json_object(), *notes = json_array();
    for (int part = 0; part < PART_COUNT; part++)
        json_object_set_new(parts, part_names[part], number_json(footprint->parts[part], true));
    for (size_t i = 0; i < arrlenu(footprint->notes); i++)
        json_array_append_new(notes, json_string(footprint->notes[i]));
    char *next = growth_command(likely_leak(footprint), footprint->pid, footprint->can_sample_heap);
    json_t *json = json_pack("{si sI so so so so ss sI sI sI sI so so so ss}", "pid", footprint->pid, "rss",
                             (json_int_t)footprint->rss, "parts", parts, "direct_buffers",
                             number_json(direct->bytes, direct->is_known), "direct_buffer_count",
                             number_json(direct->count, direct->is_known), "heap_max",
                             number_json(footprint->heap_max, footprint->heap_max > 0), "allocator",
                             footprint->allocator, "threads", (json_int_t)footprint->threads, "swap",
                             (json_int_t)footprint->swap, "huge_pages", (json_int_t)footprint->huge_pages,
                             "page_tables", (json_int_t)footprint->page_tables, "cgroup_limit",
                             number_json(cgroup->limit, cgroup->limit > 0), "cgroup_usage",
                             number_json(cgroup->usage, cgroup->limit > 0), "notes", notes, "next", next);
    free(next);
    return json;
}
