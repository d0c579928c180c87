/* There are two ways to read. Up to Linux 7.2, /proc/PID/mem keeps the JVM's mmap_lock while a page comes
 * from disk, so a slow or hung file system would stop every thread that maps memory. process_vm_readv lets go
 * of the lock, but takes twice as long for a few bytes. So the file serves only for a page that the call has
 * just brought in, and where the call is forbidden. */
#include "attach/hotspot/jvm_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"

/* Of the random bytes that the kernel gives each program at its start. */
#define IDENTITY_SIZE 16

#define SMALLEST_PAGE 4096
#define RECENT_PAGES 4096
#define NEIGHBOURHOOD_SIZE 1024
#define RANGES_IN_A_CALL 256

/* The descriptor stays with the program that it was opened for. The call takes a pid, which can come to mean
 * another process or program, so it also reads the identity each time. */
struct process_memory {
    struct jvm_memory port;
    int fd;
    pid_t pid;
    uint64_t identity_address; /* 0 if it is unknown */
    char identity[IDENTITY_SIZE];
    _Atomic uint64_t recent[RECENT_PAGES]; /* by page number; see page_stamp */
};

static bool read_file(const struct process_memory *memory, uint64_t address, void *out, size_t size)
{
    return address <= INT64_MAX && pread(memory->fd, out, size, (off_t)address) == (ssize_t)size;
}

static bool read_by_call(const struct process_memory *memory, uint64_t address, void *out, size_t size)
{
    char identity[IDENTITY_SIZE];
    const struct iovec ours[] = { { identity, IDENTITY_SIZE }, { out, size } },
                       theirs[] = { { (void *)(uintptr_t)memory->identity_address, IDENTITY_SIZE },
                                    { (void *)(uintptr_t)address, size } };
    ssize_t copied = memory->identity_address ? process_vm_readv(memory->pid, ours, 2, theirs, 2, 0) : -1;
    if (copied < IDENTITY_SIZE || memcmp(identity, memory->identity, IDENTITY_SIZE) != 0)
        return read_file(memory, address, out, size);
    return (size_t)copied == IDENTITY_SIZE + size;
}

/* Stands for this page in this second. A slot implies the low bits of the page's number, so the time takes
 * their place. */
static uint64_t page_stamp(uint64_t page)
{
    return page / RECENT_PAGES << 24 | (clock_now() / SECOND % 0xffffff + 1);
}

static bool read_process(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct process_memory *memory = (struct process_memory *)port;
    if (size == 0 || address % SMALLEST_PAGE + size > SMALLEST_PAGE)
        return read_by_call(memory, address, out, size);
    uint64_t page = address / SMALLEST_PAGE, stamp = page_stamp(page);
    _Atomic uint64_t *slot = &memory->recent[page % RECENT_PAGES];
    if (*slot == stamp)
        return read_file(memory, address, out, size);
    bool is_read = read_by_call(memory, address, out, size);
    if (is_read)
        *slot = stamp;
    return is_read;
}

/* The call stops at the first range that it cannot read. Returns the number of ranges that are settled. */
static size_t read_ranges_by_call(const struct process_memory *memory, struct jvm_range *ranges, size_t count)
{
    char identity[IDENTITY_SIZE];
    struct iovec ours[1 + RANGES_IN_A_CALL], theirs[1 + RANGES_IN_A_CALL];
    ours[0] = (struct iovec){ identity, IDENTITY_SIZE };
    theirs[0] = (struct iovec){ (void *)(uintptr_t)memory->identity_address, IDENTITY_SIZE };
    for (size_t i = 0; i < count; i++) {
        ours[1 + i] = (struct iovec){ ranges[i].out, ranges[i].size };
        theirs[1 + i] = (struct iovec){ (void *)(uintptr_t)ranges[i].address, ranges[i].size };
    }
    ssize_t copied =
        memory->identity_address ? process_vm_readv(memory->pid, ours, 1 + count, theirs, 1 + count, 0) : -1;
    if (copied < IDENTITY_SIZE || memcmp(identity, memory->identity, IDENTITY_SIZE) != 0) {
        for (size_t i = 0; i < count; i++)
            ranges[i].is_read = read_file(memory, ranges[i].address, ranges[i].out, ranges[i].size);
        return count;
    }
    size_t left = (size_t)copied - IDENTITY_SIZE;
    for (size_t i = 0; i < count; left -= ranges[i++].size)
        if (!(ranges[i].is_read = ranges[i].size <= left))
            return i + 1;
    return count;
}

static void read_process_ranges(const struct jvm_memory *port, struct jvm_range *ranges, size_t count)
{
    for (size_t done = 0; done < count;)
        done += read_ranges_by_call((const struct process_memory *)port, ranges + done,
                                    MIN(count - done, RANGES_IN_A_CALL));
}

void jvm_read_many(const struct jvm_memory *memory, struct jvm_range *ranges, size_t count)
{
    if (memory->read_many && count > 1)
        memory->read_many(memory, ranges, count);
    else
        for (size_t i = 0; i < count; i++)
            ranges[i].is_read = jvm_read(memory, ranges[i].address, ranges[i].out, ranges[i].size);
}

void jvm_read_words(const struct jvm_memory *memory, uint64_t base, const int64_t *offsets, size_t count,
                    uint64_t *values)
{
    char bytes[NEIGHBOURHOOD_SIZE];
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, (uint64_t)offsets[i]);
        high = MAX(high, (uint64_t)offsets[i]);
    }
    bool is_read = high - low <= sizeof(bytes) - 8 && jvm_read(memory, base + low, bytes, high - low + 8);
    for (size_t i = 0; i < count; i++) {
        if (is_read)
            memcpy(&values[i], bytes + ((uint64_t)offsets[i] - low), 8);
        else
            values[i] = jvm_read_number(memory, base, offsets[i], 8);
    }
}

static uint64_t find_identity(const struct process *process)
{
    char *bytes;
    size_t size = 0;
    Elf64_auxv_t entry = { AT_NULL };
    process_read(process, "auxv", &bytes, &size);
    for (size_t at = 0; bytes && entry.a_type != AT_RANDOM && at + sizeof(entry) <= size; at += sizeof(entry))
        memcpy(&entry, bytes + at, sizeof(entry));
    free(bytes);
    return entry.a_type == AT_RANDOM ? entry.a_un.a_val : 0;
}

struct jvm_memory *jvm_memory_open(const struct process *process)
{
    struct process_memory *memory = must_calloc(1, sizeof(*memory));
    memory->port = (struct jvm_memory){ read_process, read_process_ranges };
    memory->fd = openat(process->proc, "mem", O_RDONLY | O_CLOEXEC);
    memory->pid = process->status.pid;
    uint64_t address = find_identity(process);
    if (address && read_file(memory, address, memory->identity, IDENTITY_SIZE))
        memory->identity_address = address;
    return &memory->port;
}

void jvm_memory_close(struct jvm_memory *memory)
{
    if (memory)
        close_fd(&((struct process_memory *)memory)->fd);
    free(memory);
}
