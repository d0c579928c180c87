#include "attach/hotspot/jvm_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

struct process_memory {
    struct jvm_memory port;
    int fd;
};

static bool read_process(const struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
    int fd = ((const struct process_memory *)memory)->fd;
    return address <= INT64_MAX && pread(fd, out, size, (off_t)address) == (ssize_t)size;
}

struct jvm_memory *jvm_memory_open(const struct process *process)
{
    struct process_memory *memory = must_calloc(1, sizeof(*memory));
    *memory = (struct process_memory){ { read_process }, openat(process->proc, "mem", O_RDONLY | O_CLOEXEC) };
    return &memory->port;
}

void jvm_memory_close(struct jvm_memory *memory)
{
    if (memory)
        close_fd(&((struct process_memory *)memory)->fd);
    free(memory);
}
