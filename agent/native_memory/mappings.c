#include "agent/native_memory/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/sparse_memory.h"

#define MAPPING_COUNT_MAX ((size_t)1 << 18)
#define LIST_SIZE (MAPPING_COUNT_MAX * sizeof(struct mapping))

struct mapping {
    uintptr_t start, end;
    int protection;
};

/* A line begins like "7f00-7f80 r-xp ". It is parsed byte by byte, because it can be of any length. */
struct parser {
    enum { IN_START, IN_END, IN_PROTECTION, IN_REST } field;
    struct mapping mapping;
};

static int add(struct mappings *mappings, struct mapping mapping)
{
    /* When mappings change between two reads, the kernel can show a range twice. */
    if (mappings->count > 0) {
        struct mapping *last = &mappings->list[mappings->count - 1];
        if (mapping.end <= last->end)
            return 0;
        if (mapping.start == last->end && mapping.protection == last->protection) {
            last->end = mapping.end;
            return 0;
        }
    }
    if (mappings->count == MAPPING_COUNT_MAX)
        return -ENOMEM;
    mappings->list[mappings->count++] = mapping;
    return 0;
}

static int parse(struct parser *parser, char c, struct mappings *mappings)
{
    struct mapping *mapping = &parser->mapping;
    if (c == '\n') {
        int rc = add(mappings, *mapping);
        *parser = (struct parser){ IN_START };
        return rc;
    }
    if (parser->field == IN_REST)
        return 0;
    if (c == (parser->field == IN_START ? '-' : ' ')) {
        parser->field++;
    } else if (parser->field == IN_PROTECTION) {
        mapping->protection |= c == 'r' ? PROT_READ : c == 'w' ? PROT_WRITE : c == 'x' ? PROT_EXEC : 0;
    } else {
        uintptr_t *number = parser->field == IN_START ? &mapping->start : &mapping->end;
        *number = *number * 16 + (uintptr_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    }
    return 0;
}

int mappings_read(struct mappings *mappings)
{
    *mappings = (struct mappings){ sparse_memory_map(LIST_SIZE) };
    if (!mappings->list)
        return -ENOMEM;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC), rc = 0;
    if (fd < 0)
        return -errno;
    struct parser parser = { IN_START };
    char text[4096];
    for (ssize_t size; rc == 0 && (size = syscall(SYS_read, fd, text, sizeof(text))) != 0;) {
        rc = size < 0 && errno != EINTR ? -errno : 0;
        for (ssize_t i = 0; rc == 0 && i < size; i++)
            rc = parse(&parser, text[i], mappings);
    }
    syscall(SYS_close, fd);
    return rc;
}

void mappings_free(struct mappings *mappings)
{
    if (mappings->list)
        syscall(SYS_munmap, mappings->list, LIST_SIZE);
}

static const struct mapping *find(const struct mappings *mappings, uintptr_t address)
{
    size_t low = 0, high = mappings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings->list[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < mappings->count && mappings->list[low].start <= address ? &mappings->list[low] : NULL;
}

static int protect(uintptr_t address, int protection)
{
    size_t page_size = getauxval(AT_PAGESZ);
    return syscall(SYS_mprotect, address & ~(page_size - 1), page_size, (long)protection) < 0 ? -errno : 0;
}

int mappings_replace_word(const struct mappings *mappings, uintptr_t address, uintptr_t old_value,
                          uintptr_t new_value)
{
    const struct mapping *mapping = find(mappings, address);
    if (!mapping)
        return -EFAULT;
    bool is_protected = !(mapping->protection & PROT_WRITE);
    int rc = is_protected ? protect(address, mapping->protection | PROT_WRITE) : 0;
    if (rc < 0)
        return rc;
    __atomic_compare_exchange_n((uintptr_t *)address, &old_value, new_value, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return is_protected ? protect(address, mapping->protection) : 0;
}
