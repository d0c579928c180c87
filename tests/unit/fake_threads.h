/* A JVM's threads and heap behind attach/hotspot/jvm_memory.h: two threads, of which the first waits for a
 * monitor that the second holds. */
#pragma once

#include "attach/hotspot/threads/thread_state.h"

enum { THREAD_CLASS, STRING_CLASS, BYTES_CLASS, FAKE_CLASS_COUNT };

/* For ZGC. Reads ignore both. */
#define GOOD_COLOUR ((uint64_t)1 << 30)
#define STALE_COLOUR ((uint64_t)1 << 31)

/* An address is an offset in this. */
struct thread_memory {
    uint64_t null, list_pointer, first_thread, count, heap_pointer, thread_class, string_class, zero;
    struct {
        uint64_t length, array, threads[2];
    } list;
    struct fake_thread {
        uint64_t next, object, os_thread, id, stack_base, stack_size, pending_monitor, owner_id;
        uint64_t lock_stack_top, lock_stack[1];
    } threads[2];
    struct {
        uint64_t object, owner;
    } monitor;
    struct {
        uint64_t collections, is_collecting, forwarding_map;
    } heap;
    struct {
        uint64_t globals, good_pointer, stale_pointer, good, stale, map[1];
        uint64_t start, shift, length, entries[1];
    } z;
    struct fake_class {
        uint64_t name, super, layout, pool, fields, field_count;
        struct {
            uint32_t size;
            uint8_t bytes[60];
        } field_data;
    } classes[FAKE_CLASS_COUNT];
    struct {
        uint64_t length, slots[10];
    } pool;
    struct {
        uint16_t length;
        char body[22];
    } symbols[10];
    struct fake_object {
        uint64_t mark, class, name, native_thread, status;
    } objects[2];
    struct fake_string {
        uint64_t mark, class, value, coder;
    } strings[2];
    struct fake_bytes {
        uint64_t mark, class, length;
        char text[32];
    } bytes[2];
};

#define IN_THREADS(member) offsetof(struct thread_memory, member)
#define FAKE_THREAD_ID 100 /* of the first */

struct fake_threads {
    struct jvm_memory port;
    struct thread_memory memory;
    void (*before_read)(struct fake_threads *fake, uint64_t address); /* may be NULL */
};

/* is_modern chooses the forms of JDK 25 over those of JDK 11: of the list, of fields, and of a monitor's
 * owner. */
void fake_threads_fill(struct fake_threads *fake, bool is_modern);

/* With its list read. NULL if the memory is too damaged. */
struct java_threads *fake_threads_open(const struct fake_threads *fake, bool is_modern,
                                       enum collector collector);
