#include "tests/fuzz/support.h"

#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "attach/base/files.h"
#include "attach/os/mapped_file.h"
#include "attach/store/history/format.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int __real_process_open(struct process *process, pid_t pid, struct error *err);
int __wrap_process_open(struct process *process, pid_t pid, struct error *err);
int __wrap_mapped_file_open(const struct process *process, uint64_t start, uint64_t end, const char *path,
                            uint64_t inode);

/* Whatever pid an input names, the process is this one, and whatever path, the file is this program. */
int __wrap_process_open(struct process *process, pid_t pid, struct error *err)
{
    (void)pid;
    return __real_process_open(process, getpid(), err);
}

int __wrap_mapped_file_open(const struct process *process, uint64_t start, uint64_t end, const char *path,
                            uint64_t inode)
{
    (void)process, (void)start, (void)end, (void)path, (void)inode;
    return open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    if (getenv("FUZZ_SEEDS"))
        make_seeds();
    return 0;
}

void add_seed(const void *bytes, size_t size)
{
    static int count;
    char *path = must_format("%s/%d", getenv("FUZZ_SEEDS"), ++count);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    require(fd >= 0 && write_all(fd, bytes, size) == 0);
    close(fd);
    free(path);
}

void add_file_seeds(const char *pattern)
{
    glob_t found;
    require(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *bytes;
        size_t size;
        require(files_read(open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC), SIZE_MAX, &bytes, &size) == 0);
        add_seed(bytes, size);
        free(bytes);
    }
    globfree(&found);
}

void property_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

char *copy_bytes(const void *data, size_t size)
{
    return memcpy(must_realloc(NULL, size), data, size);
}

char *copy_text(const void *data, size_t size)
{
    char *text = must_calloc(size + 1, 1);
    return size ? memcpy(text, data, size) : text;
}

int memory_file(const void *data, size_t size)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    require(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    return fd;
}

FILE *memory_stream(const void *data, size_t size)
{
    FILE *file = fdopen(memory_file(data, size), "r");
    require(file);
    return file;
}

bool lies_within(const void *part, size_t part_size, const void *whole, size_t whole_size)
{
    uintptr_t offset = (uintptr_t)part - (uintptr_t)whole;
    return offset <= whole_size && part_size <= whole_size - offset;
}

bool is_printable(const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] < 0x20 || bytes[i] == 0x7f || (i > 0 && bytes[i - 1] == 0xc2 && bytes[i] < 0xa0))
            return false;
    json_t *string = json_stringn(text, size); /* a judge of UTF-8 that shares nothing with escape.c */
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

int collect_text(void *context, const char *bytes, size_t size)
{
    append_bytes(context, bytes, size);
    return 0;
}

char *checked_map(struct symtab *tab, const struct style *style)
{
    char *bytes = NULL;
    require(map_write(tab, NULL, style, MAP_ALIGNED_PARTS, collect_text, &bytes) == 0);
    char *map = copy_text(bytes, arrlenu(bytes));
    require(strlen(map) == arrlenu(bytes));
    arrfree(bytes);

    uint64_t last_end = 0;
    for (char *line = map, *end, *name; *line; line = end + 1) {
        end = strchr(line, '\n');
        require(end && is_printable(line, (size_t)(end - line)));
        uint64_t start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);
        require(start >= last_end && start + size > start);
        require(*name == ' ' && name + 1 < end);
        last_end = start + size;
    }
    return map;
}

void mend_checksums(char *bytes, size_t size)
{
    for (size_t at = sizeof(struct history_head); at + sizeof(struct wire_head) <= size;) {
        struct wire_head *record = (struct wire_head *)(bytes + at);
        if (wire_record_size(record->size) > size - at)
            break;
        record->checksum = history_checksum(record);
        at += wire_record_size(record->size);
    }
}
