/* Every read of a JVM's memory goes through this; the unit tests have a stand-in. A bad address is a failed
 * read, never a fault, and the JVM is not stopped. */
#pragma once

#include "attach/os/process.h"

struct jvm_range {
    uint64_t address;
    void *out;
    size_t size;
    bool is_read;
};

struct jvm_memory {
    /* All of the bytes, or false. */
    bool (*read)(const struct jvm_memory *memory, uint64_t address, void *out, size_t size);
    /* May be NULL; see jvm_read_many. */
    void (*read_many)(const struct jvm_memory *memory, struct jvm_range *ranges, size_t count);
};

/* Without the right to read this process, each read fails. */
struct jvm_memory *jvm_memory_open(const struct process *process);
void jvm_memory_close(struct jvm_memory *memory); /* accepts NULL */

static inline bool jvm_read(const struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
    return memory->read(memory, address, out, size);
}

/* Reads the ranges in order, with few system calls, and sets is_read in each. */
void jvm_read_many(const struct jvm_memory *memory, struct jvm_range *ranges, size_t count);

/* The unsigned field of up to 8 bytes at this offset in the object at base; 0 if it cannot be read. */
static inline uint64_t jvm_read_number(const struct jvm_memory *memory, uint64_t base, int64_t offset,
                                       size_t size)
{
    uint64_t number = 0;
    return size <= sizeof(number) && jvm_read(memory, base + (uint64_t)offset, &number, size) ? number : 0;
}

/* The 8 bytes at each of these offsets, in one read if they lie close together. Otherwise as above. */
void jvm_read_words(const struct jvm_memory *memory, uint64_t base, const int64_t *offsets, size_t count,
                    uint64_t *values);
