#include "attach/unwind/mirror/code_bytes.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define LINE_SIZE ((uint64_t)256)

/* The JVM patches the targets of calls, and adds stubs to a blob without a word. */
#define LIFETIME SECOND

struct code_line {
    uint64_t start, expiry; /* expiry is 0 for an empty one */
    char bytes[LINE_SIZE];
};

static struct code_line *line_for(const struct code_bytes *code, uint64_t address)
{
    return &code->lines[address / LINE_SIZE & (code->line_count - 1)];
}

bool code_bytes_read(struct code_bytes *code, uint64_t time, uint64_t address, void *out, size_t size)
{
    if (!code->lines)
        code->lines = must_calloc(code->line_count, sizeof(*code->lines));
    for (size_t part; size > 0; address += part, size -= part) {
        struct code_line *line = line_for(code, address);
        uint64_t offset = address % LINE_SIZE;
        if (line->start != address - offset || time >= line->expiry) {
            line->start = address - offset;
            line->expiry = jvm_read(code->memory, line->start, line->bytes, LINE_SIZE) ? time + LIFETIME : 0;
        }
        if (!line->expiry)
            return false;
        part = size < LINE_SIZE - offset ? size : LINE_SIZE - offset;
        out = mempcpy(out, line->bytes + offset, part);
    }
    return true;
}

void code_bytes_forget(struct code_bytes *code, uint64_t start, uint64_t end)
{
    start -= start % LINE_SIZE;
    for (uint64_t i = 0; code->lines && i < code->line_count && start + i * LINE_SIZE < end; i++)
        line_for(code, start + i * LINE_SIZE)->expiry = 0;
}

void code_bytes_free(struct code_bytes *code)
{
    free(code->lines);
}
