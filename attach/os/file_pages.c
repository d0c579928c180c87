#include "attach/os/file_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/guarded_file.h"

#define KNOWN_BITS 10

/* The kernel can take a page away again, so a look at it serves only for the reads that follow at once. */
#define KNOWN_TIME MILLISECOND

/* Once a process has written to a page of a private mapping, it has a copy of its own, and the kernel never
 * goes back to the file for it. That holds for the JVM's variables, and for a relocated archive of classes.
 */
#define OWN_COPY_TIME (30 * SECOND)

/* A helper costs about as much as reading this from the cache, and the neighbours are often needed next. */
#define FETCH_SIZE ((uint64_t)128 << 10)

#define LISTING_INTERVAL_MIN (50 * MILLISECOND)

/* In /proc/PID/pagemap: the page is in memory, or in swap. Either way it no longer depends on its file. */
#define PAGE_IS_THERE ((uint64_t)3 << 62)
#define PAGE_IS_OF_FILE ((uint64_t)1 << 61)
#define PAGE_IS_EXCLUSIVE ((uint64_t)1 << 56)

struct range {
    uint64_t start, end;
};

struct file_pages {
    struct process process; /* with a descriptor of its own */
    int pagemap;
    uint64_t page_size;
    struct range *ranges; /* an stb array, in order: the mappings of files */
    uint64_t next_listing;
    struct {
        uint64_t page, until;
    } known[1 << KNOWN_BITS];
};

struct file_pages *file_pages_open(const struct process *process)
{
    int pagemap = helpers_are_used() ? openat(process->proc, "pagemap", O_RDONLY | O_CLOEXEC) : -1;
    if (pagemap < 0)
        return NULL;
    struct file_pages *pages = must_calloc(1, sizeof(*pages));
    pages->process = *process;
    pages->process.proc = fcntl(process->proc, F_DUPFD_CLOEXEC, 0);
    pages->process.pidfd = -1;
    pages->pagemap = pagemap;
    pages->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    return pages;
}

void file_pages_close(struct file_pages *pages)
{
    if (!pages)
        return;
    process_close(&pages->process);
    close(pages->pagemap);
    arrfree(pages->ranges);
    free(pages);
}

/* ZGC's heap, and shared or huge pages, are files only in name. */
static bool is_on_a_mount(const char *path)
{
    static const char *const in_memory[] = { "/memfd:", "/anon_hugepage", "/dev/zero", "/SYSV" };
    for (size_t i = 0; i < COUNT_OF(in_memory); i++)
        if (strncmp(path, in_memory[i], strlen(in_memory[i])) == 0)
            return false;
    return path[0] == '/';
}

/* A JVM maps the files that we read while it starts. So the list is read again each time that its age has
 * doubled. Of a later library we read only code that has just run. */
static void list_ranges(struct file_pages *pages, uint64_t now)
{
    char *maps, *rest;
    struct proc_mapping mapping;
    pages->next_listing = now + LISTING_INTERVAL_MIN + process_age(&pages->process);
    if (process_read(&pages->process, "maps", &maps, NULL) < 0)
        return;
    arrclear(pages->ranges);
    for (char *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (proc_parse_mapping(line, &mapping) && is_on_a_mount(mapping.path))
            arrput(pages->ranges, ((struct range){ mapping.start, mapping.end }));
    free(maps);
}

/* The first that ends after address, or NULL. */
static const struct range *range_from(const struct file_pages *pages, uint64_t address)
{
    size_t low = 0;
    for (size_t high = arrlenu(pages->ranges); low < high;) {
        size_t middle = (low + high) / 2;
        if (pages->ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < arrlenu(pages->ranges) ? &pages->ranges[low] : NULL;
}

/* If the kernel does not tell, the process has ended, and a read fails at once. */
static uint64_t read_entry(const struct file_pages *pages, uint64_t page)
{
    uint64_t entry;
    off_t offset = (off_t)(page / pages->page_size * sizeof(entry));
    return pread(pages->pagemap, &entry, sizeof(entry), offset) == sizeof(entry) ? entry : PAGE_IS_THERE;
}

static bool is_there(const struct file_pages *pages, uint64_t page)
{
    return read_entry(pages, page) & PAGE_IS_THERE;
}

/* A page that a device maps directly has neither flag. */
static bool is_own_copy(uint64_t entry)
{
    return (entry & (PAGE_IS_OF_FILE | PAGE_IS_EXCLUSIVE)) == PAGE_IS_EXCLUSIVE;
}

struct fetch {
    const struct file_pages *pages;
    struct range part;
};

/* While it waits for the file, a read of /proc/PID/mem holds the lock on the process's mappings, and so holds
 * up its mmap calls. process_vm_readv lets go of that lock. */
static int touch_pages(void *context)
{
    const struct fetch *fetch = context;
    const struct process *process = &fetch->pages->process;
    int memory = openat(process->proc, "mem", O_RDONLY | O_CLOEXEC);
    char byte;
    for (uint64_t at = fetch->part.start; at < fetch->part.end; at += fetch->pages->page_size)
        if (process_vm_readv(process->status.pid, &(struct iovec){ &byte, 1 }, 1,
                             &(struct iovec){ (void *)(uintptr_t)at, 1 }, 1, 0) < 0)
            (void)!pread(memory, &byte, 1, (off_t)at);
    close_fd(&memory);
    return -ENODATA; /* there is no descriptor to pass on */
}

/* A process has one such request at a time, so the first answer may be the late one to an earlier request.
 * A page that two answers leave missing cannot be read at all, which takes no time. */
static bool bring_in(const struct file_pages *pages, const struct range *range, uint64_t page,
                     uint64_t patience)
{
    uint64_t start = page - page % FETCH_SIZE, end = start + FETCH_SIZE;
    struct fetch fetch = {
        pages, { start > range->start ? start : range->start, end < range->end ? end : range->end }
    };
    struct guarded_request request = { &pages->process, "pages", touch_pages, &fetch, .patience = patience };
    for (int i = 0; i < 2 && !is_there(pages, page); i++)
        if (guarded_open(&request) == -ETIMEDOUT)
            return is_there(pages, page);
    return true;
}

bool file_pages_prepare(struct file_pages *pages, uint64_t address, size_t size, uint64_t patience)
{
    uint64_t now = clock_now();
    if (now >= pages->next_listing)
        list_ranges(pages, now);
    for (uint64_t page = address - address % pages->page_size; page < address + size;
         page += pages->page_size) {
        const struct range *range = range_from(pages, page);
        if (!range || range->start >= address + size)
            break;
        size_t slot = hash_slot(page, KNOWN_BITS);
        if (page < range->start || (pages->known[slot].page == page && now < pages->known[slot].until))
            continue;
        uint64_t entry = read_entry(pages, page);
        if (!(entry & PAGE_IS_THERE) && !bring_in(pages, range, page, patience))
            return false;
        pages->known[slot].page = page;
        pages->known[slot].until = now + (is_own_copy(entry) ? OWN_COPY_TIME : KNOWN_TIME);
    }
    return true;
}
