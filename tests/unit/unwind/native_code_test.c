#include "attach/unwind/native_code.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/support.h"

#define START 0x10000

/* No process has such a pid, so a library can be opened only by its path. */
#define FIRST_PID 0x7ffffff0

static char head[4096];

static bool read_head(const struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
    (void)memory;
    return address == START && size <= sizeof(head) && memcpy(out, head, size);
}

static const struct jvm_memory *memory_of(void *context, pid_t pid)
{
    static const struct jvm_memory memory = { read_head };
    (void)context, (void)pid;
    return &memory;
}

static const struct native_file *map_and_touch(struct native_code *code, pid_t pid, const char *path,
                                               uint64_t inode)
{
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        uint64_t start, size, offset, device, inode, generation;
        uint32_t protection, flags;
        char path[TEXT_SIZE];
    } record = { { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, sizeof(record) },
                 pid,
                 pid,
                 START,
                 4096,
                 .inode = inode,
                 .protection = 5 };
    text_format(record.path, "%s", path);
    native_code_note(code, &record.header);
    return ((const struct native_mapping *)native_code_at(code, pid, START)->value)->file;
}

TEST(a_library_is_not_opened_again_for_a_process_that_has_its_inode_and_build_id)
{
    struct native_code code = { .memory_of = memory_of };
    struct stat status;
    int own = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    ck_assert(fstat(own, &status) == 0 && read(own, head, sizeof(head)) == sizeof(head));
    const char *path = TEXT("/proc/self/fd/%d", own);
    const struct native_file *first = map_and_touch(&code, FIRST_PID, path, status.st_ino);
    ck_assert(first->is_read);
    ck_assert_int_eq(dup2(STDERR_FILENO, own), own); /* the path leads elsewhere from now on */

    ck_assert_ptr_eq(map_and_touch(&code, FIRST_PID + 1, path, status.st_ino), first);
    ck_assert(!map_and_touch(&code, FIRST_PID + 2, path, status.st_ino + 1)->is_read);
    *(char *)memmem(head, sizeof(head), first->id.bytes, first->id.size) ^= 1;
    ck_assert(!map_and_touch(&code, FIRST_PID + 3, path, status.st_ino)->is_read);
    native_code_free(&code);
    close(own);
}
