#include "attach/footprint/footprint.h"

#include <errno.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/footprint/jemalloc_regions.h"
#include "attach/footprint/jvm_regions.h"
#include "attach/footprint/malloc_regions.h"
#include "attach/hotspot/settings.h"

/* The JVM maps and unmaps while we count, so a count that disagrees with the kernel's is taken again. */
#define ATTEMPTS 4
#define GOOD_MISMATCH 0.01
#define NOTED_MISMATCH 0.03

#define NOTED_OTHER 0.1
#define Z_VIEWS 3
#define MIB (1 << 20)

struct survey {
    struct jvm *jvm;
    struct java_threads *threads;
    uint64_t *classes;
    struct page_map map;

    /* Of the last attempt. */
    uint64_t mismatch, heap_mapped;
    bool knows_allocator, has_searched_all;
};

static int read_status(const struct jvm *jvm, struct footprint *footprint, uint64_t resident[KIND_COUNT])
{
    char *status;
    int rc = process_read(&jvm->process, "status", &status, NULL);
    if (rc < 0)
        return rc;
    resident[KIND_ANONYMOUS] = proc_parse_number(status, "\nRssAnon:") << 10;
    resident[KIND_FILE] = (proc_parse_number(status, "\nRssFile:") + proc_parse_number(status, "\nRssShmem:"))
                          << 10;
    footprint->swap = proc_parse_number(status, "\nVmSwap:") << 10;
    footprint->huge_pages = proc_parse_number(status, "\nHugetlbPages:") << 10;
    footprint->page_tables = proc_parse_number(status, "\nVmPTE:") << 10;
    footprint->threads = proc_parse_number(status, "\nThreads:");
    free(status);
    return resident[KIND_ANONYMOUS] ? 0 : -ESRCH;
}

/* Where the first mapping of a library begins, or 0. */
static uint64_t find_library(const char *maps, const char *name)
{
    const char *at = strstr(maps, name);
    while (at && at > maps && at[-1] != '\n')
        at--;
    return at ? strtoull(at, NULL, 16) : 0;
}

/* A native library can bring an allocator that the JVM does not use. tcmalloc takes its memory with brk. */
static void claim_malloc(struct survey *survey, struct footprint *footprint, struct region **regions,
                         const char *maps)
{
    const struct jvm *jvm = survey->jvm;
    uint64_t block = survey->threads->heap.address, jemalloc = find_library(maps, "/libjemalloc");
    footprint->allocator = jvm->detected.musl ? "musl" : "glibc";
    survey->has_searched_all = malloc_regions_claim(regions, &survey->map, jvm->memory, jvm->detected.musl);
    const struct region *home = regions_find(*regions, block);
    survey->knows_allocator = home && home->part == PART_MALLOC;
    if (!survey->knows_allocator) {
        footprint->allocator = jemalloc ? "jemalloc" : "unknown";
        survey->knows_allocator = jemalloc && jemalloc_regions_claim(*regions, jvm->memory, jemalloc, block);
    }
    if (find_library(maps, "/libtcmalloc"))
        footprint->allocator = "tcmalloc";
}

static int count_parts(struct survey *survey, struct footprint *footprint)
{
    uint64_t before[KIND_COUNT], after[KIND_COUNT];
    char *maps;
    int rc = read_status(survey->jvm, footprint, before);
    if (rc < 0 || (rc = process_read(&survey->jvm->process, "maps", &maps, NULL)) < 0)
        return rc;
    char *lines = must_format("%s", maps);
    struct region *regions = regions_parse(lines, footprint->huge_pages > 0);
    jvm_regions_claim(&regions, survey->jvm, survey->threads);
    claim_malloc(survey, footprint, &regions, maps);
    jvm_regions_claim_classes(regions, survey->threads, survey->classes);
    free(lines);
    free(maps);
    const struct residency residency = residency_count(&survey->map, regions);
    survey->heap_mapped = 0;
    for (size_t i = 0; i < arrlenu(regions); i++)
        survey->heap_mapped += regions[i].part == PART_HEAP ? regions[i].end - regions[i].start : 0;
    arrfree(regions);
    if ((rc = read_status(survey->jvm, footprint, after)) < 0)
        return rc;
    survey->mismatch = residency_settle(&residency, before, after, footprint->parts);
    footprint->rss = 0;
    for (int part = 0; part < PART_COUNT; part++)
        footprint->rss += footprint->parts[part];
    return 0;
}

static bool exceeds(const struct footprint *footprint, uint64_t bytes, double share)
{
    return (double)bytes > share * (double)footprint->rss;
}

static void add_notes(const struct survey *survey, struct footprint *footprint)
{
    if (survey->threads->layout.collector == COLLECTOR_Z && survey->heap_mapped)
        arrput(footprint->notes,
               must_format("This ZGC maps its heap three times, and the kernel counts a page once for each "
                           "mapping that has used it. The heap has committed %.0f MiB.",
                           (double)survey->heap_mapped / Z_VIEWS / MIB));
    if (!survey->knows_allocator)
        arrput(footprint->notes,
               must_format("The mappings of this JVM's malloc cannot be told from others, so "
                           "they count as other."));
    else if (!survey->has_searched_all && exceeds(footprint, footprint->parts[PART_OTHER], NOTED_OTHER))
        arrput(footprint->notes,
               must_format("Other is too large to be searched whole, and may hold large blocks "
                           "of malloc."));
    if (exceeds(footprint, survey->mismatch, NOTED_MISMATCH))
        arrput(footprint->notes,
               must_format("The pages that were found differ from the kernel's count by %.0f MiB, as they do "
                           "while memory changes fast. What is missing counts as other.",
                           (double)survey->mismatch / MIB));
}

static int survey_parts(struct survey *survey, struct footprint *footprint, struct error *err)
{
    int rc = page_map_open(&survey->map, survey->jvm->process.proc);
    for (int i = 0; rc == 0 && i < ATTEMPTS; i++) {
        uint64_t start = clock_now();
        rc = count_parts(survey, footprint);
        uint64_t now = clock_now();
        if (!exceeds(footprint, survey->mismatch, GOOD_MISMATCH) ||
            now + 2 * (now - start) > survey->jvm->deadline)
            break;
    }
    close_fd(&survey->map.fd);
    if (rc == -ESRCH || (rc < 0 && process_refresh(&survey->jvm->process) < 0))
        return fail(err, -ESRCH, TEXT("JVM %d has ended", footprint->pid), NULL);
    if (rc < 0)
        return fail(err, rc,
                    TEXT("cannot read the pages of JVM %d in /proc: %s", footprint->pid, strerror(-rc)),
                    rc == -ENOENT ? "use a kernel with CONFIG_PROC_PAGE_MONITOR" : MEMORY_REMEDY);
    return 0;
}

int footprint_take(struct footprint *footprint, struct jvm *jvm, struct error *err)
{
    *footprint = (struct footprint){ jvm->pid };
    struct vm_layout layout;
    int rc = jvm_layout(jvm, &layout, err);
    if (rc < 0)
        return rc;
    struct survey survey = { jvm, java_threads_open(jvm) };
    if (!survey.threads)
        return fail(err, -ENOTSUP, TEXT("the heap and the threads of JVM %d cannot be found", jvm->pid),
                    "if it has only just started, try again");
    survey.classes = list_base_classes(jvm, survey.threads);
    footprint->direct_buffers = direct_buffers_read(survey.threads, survey.classes);
    footprint->heap_max = jvm_number_flag(jvm, "MaxHeapSize");
    footprint->can_sample_heap = jvm_version(jvm).feature >= 11;
    footprint->cgroup = memory_limit_read(&jvm->process);
    if ((rc = survey_parts(&survey, footprint, err)) == 0)
        add_notes(&survey, footprint);
    arrfree(survey.classes);
    java_threads_free(survey.threads);
    return rc;
}

void footprint_free(struct footprint *footprint)
{
    free_strings(footprint->notes);
}
