/* A thread's registers, and the bytes that perf copied from its stack pointer upwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define REGISTER_COUNT 33

/* By DWARF number. */
struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known;
};

struct stack_copy {
    uint64_t start;
    const char *bytes;
    size_t size;
    bool outrun; /* a read went a little past the end, as a true frame would */
};

#define OUTRUN_MAX ((uint64_t)1 << 20)

static inline bool stack_read(struct stack_copy *stack, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - stack->start;
    if (stack->size < sizeof(*value) || offset > stack->size - sizeof(*value)) {
        stack->outrun |= offset < stack->size + OUTRUN_MAX;
        return false;
    }
    memcpy(value, stack->bytes + offset, sizeof(*value));
    return true;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= (uint64_t)1 << number;
}

static inline void register_forget(struct registers *registers, unsigned number)
{
    registers->known &= ~((uint64_t)1 << number);
}

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}
