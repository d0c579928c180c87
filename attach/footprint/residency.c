#include "attach/footprint/residency.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* So much address space is read page by page, the smallest regions first. */
#define EXACT_SIZE ((uint64_t)16 << 30)
#define SAMPLES 65536
#define PAGES_IN_A_SAMPLE 8

/* An inaccessible region is a reservation or a guard. Only a guard may have been in use before. */
#define GUARD_MAX ((uint64_t)1 << 20)

#define BURST (MILLISECOND / 5)
#define REST_US 200

/* The kernel lets a reader take the lock again before a writer that has just been woken can run. Without
 * rests, a thread of the JVM that maps memory would wait for many reads, not for one. */
static void rest_if_due(void)
{
    static uint64_t burst_start;
    if (clock_now() - burst_start < BURST)
        return;
    usleep(REST_US);
    burst_start = clock_now();
}

static void read_entries(const struct page_map *map, uint64_t address, uint64_t *entries, size_t count)
{
    rest_if_due();
    ssize_t size = pread(map->fd, entries, count * sizeof(*entries),
                         (off_t)(address / map->page_size * sizeof(*entries)));
    for (size_t i = size < 0 ? 0 : (size_t)size / sizeof(*entries); i < count; i++)
        entries[i] = 0;
}

int page_map_open(struct page_map *map, int proc)
{
    *map = (struct page_map){ read_entries, (uint64_t)sysconf(_SC_PAGESIZE) };
    map->fd = openat(proc, "pagemap", O_RDONLY | O_CLOEXEC);
    return map->fd < 0 ? -errno : 0;
}

static uint64_t size_of(const struct region *region)
{
    return region->end - region->start;
}

static int compare_sizes(const void *a, const void *b)
{
    return COMPARE(size_of(a), size_of(b));
}

/* Some kernels mark the huge page of zeros as a file's. */
static enum page_kind kind_of(const struct region *region, uint64_t entry)
{
    return region->is_file && (entry & PAGE_OF_FILE) ? KIND_FILE : KIND_ANONYMOUS;
}

static void count_all(const struct page_map *map, const struct region *region, struct residency *residency)
{
    uint64_t entries[PAGES_IN_A_READ];
    for (uint64_t at = region->start; at < region->end; at += PAGES_IN_A_READ * map->page_size) {
        size_t count = MIN(PAGES_IN_A_READ, (region->end - at) / map->page_size);
        map->read(map, at, entries, count);
        for (size_t i = 0; i < count; i++) {
            if (!(entries[i] & PAGE_PRESENT))
                continue;
            enum page_kind kind = kind_of(region, entries[i]);
            if (kind == KIND_FILE || (entries[i] & PAGE_EXCLUSIVE))
                residency->certain[kind][region->part] += map->page_size;
            else
                residency->estimated[kind][region->part] += map->page_size;
        }
    }
}

/* Each stretch of stride pages is sampled at a random place, since heaps are laid out in powers of two. */
static void count_samples(const struct page_map *map, const struct region *region, uint64_t stride,
                          unsigned short seed[3], struct residency *residency)
{
    uint64_t entries[PAGES_IN_A_SAMPLE];
    for (uint64_t at = region->start; at < region->end; at += stride * map->page_size) {
        uint64_t pages = MIN(stride, (region->end - at) / map->page_size),
                 count = MIN(pages, PAGES_IN_A_SAMPLE);
        if (count == 0)
            break;
        map->read(map, at + (uint64_t)nrand48(seed) % (pages / count) * count * map->page_size, entries,
                  count);
        for (size_t i = 0; i < count; i++)
            if (entries[i] & PAGE_PRESENT)
                residency->estimated[kind_of(region, entries[i])][region->part] +=
                    pages * map->page_size / count;
    }
    /* If all samples miss, what the kernel counts beyond the rest still lies in these regions. */
    enum page_kind kind = kind_of(region, PAGE_OF_FILE);
    residency->estimated[kind][region->part]++;
    residency->is_sampled[kind] = true;
}

struct residency residency_count(const struct page_map *map, const struct region *regions)
{
    struct residency residency = { 0 };
    struct region *sorted = NULL;
    uint64_t total = 0, done = 0;
    for (size_t i = 0; i < arrlenu(regions); i++)
        if (regions[i].is_accessible || size_of(&regions[i]) <= GUARD_MAX) {
            arrput(sorted, regions[i]);
            total += size_of(&regions[i]);
        }
    arrsort(sorted, compare_sizes);
    size_t next = 0;
    for (; next < arrlenu(sorted) && done + size_of(&sorted[next]) <= EXACT_SIZE; next++) {
        count_all(map, &sorted[next], &residency);
        done += size_of(&sorted[next]);
    }
    uint64_t stride = ((total - done) / map->page_size / SAMPLES / PAGES_IN_A_SAMPLE + 1) * PAGES_IN_A_SAMPLE;
    unsigned short seed[3] = { 1, 2, 3 };
    for (; next < arrlenu(sorted); next++)
        count_samples(map, &sorted[next], stride, seed, &residency);
    arrfree(sorted);
    return residency;
}

static uint64_t sum_of(const uint64_t parts[PART_COUNT])
{
    uint64_t sum = 0;
    for (int part = 0; part < PART_COUNT; part++)
        sum += parts[part];
    return sum;
}

uint64_t residency_settle(const struct residency *residency, const uint64_t before[KIND_COUNT],
                          const uint64_t after[KIND_COUNT], uint64_t parts[PART_COUNT])
{
    uint64_t mismatch = 0;
    memset(parts, 0, PART_COUNT * sizeof(*parts));
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        uint64_t low = MIN(before[kind], after[kind]), high = MAX(before[kind], after[kind]),
                 certain = sum_of(residency->certain[kind]), estimated = sum_of(residency->estimated[kind]),
                 left = low > certain ? low - certain : 0,
                 shared = residency->is_sampled[kind] ? left : MIN(left, estimated);
        for (int part = 0; part < PART_COUNT; part++) {
            double share = estimated ? (double)residency->estimated[kind][part] / (double)estimated : 0;
            parts[part] += residency->certain[kind][part] + (uint64_t)(share * (double)shared);
        }
        parts[kind == KIND_FILE ? PART_FILES : PART_OTHER] += left - shared;
        mismatch += left - shared + (certain > high ? certain - high : 0);
    }
    return mismatch;
}
