/* A JVM's virtual threads and their containers behind attach/hotspot/jvm_memory.h. It is built object by
 * object, with the JDK's names for classes and fields. An address is an offset in memory, and each field
 * takes 8 bytes. */
#pragma once

#include "attach/hotspot/virtual/virtual_scan.h"

/* Not the numbers of any JDK. */
enum { FAKE_NEW = 40, FAKE_UNPARKED, FAKE_PARKED, FAKE_TERMINATED };

#define FAKE_PC 0x7777 /* of each thread's innermost frame */

struct fake_virtual {
    struct jvm_memory port;
    uint8_t *memory;
    size_t size, used, reads;
    void (*before_read)(struct fake_virtual *fake, uint64_t address); /* may be NULL */
    struct fake_type *types;
    uint64_t collections, is_collecting; /* the addresses of these two */
    uint64_t root_set, registry;
    struct java_threads *java;
    struct virtual_threads *threads;
};

/* With an empty root set and registry, of these many bins. */
void fake_virtual_open(struct fake_virtual *fake, size_t size, uint32_t bins);
void fake_virtual_close(struct fake_virtual *fake);

/* class is the end of a class's name. */
uint64_t fake_virtual_new(struct fake_virtual *fake, const char *class);
uint64_t *fake_virtual_field(struct fake_virtual *fake, uint64_t object, const char *name);
uint64_t *fake_virtual_word(struct fake_virtual *fake, uint64_t address);
uint64_t fake_virtual_class(struct fake_virtual *fake, const char *class);

uint64_t fake_virtual_array(struct fake_virtual *fake, uint32_t length);
uint64_t *fake_virtual_element(struct fake_virtual *fake, uint64_t array, uint32_t index);
uint64_t *fake_virtual_table(struct fake_virtual *fake, uint64_t set); /* the field */

/* A parked thread "tID", whose one frame holds its id. Returns its object. */
uint64_t fake_virtual_start(struct fake_virtual *fake, uint64_t set, uint32_t id);
void fake_virtual_add(struct fake_virtual *fake, uint64_t set, uint32_t hash, uint64_t member);

/* These return the new container's set. */
uint64_t fake_virtual_executor(struct fake_virtual *fake, uint32_t hash, uint32_t bins);
uint64_t fake_virtual_scope(struct fake_virtual *fake, uint64_t owner, uint32_t bins);

/* Moves the first count bins to a table of twice the length, which takes over if that is all of them. */
void fake_virtual_resize(struct fake_virtual *fake, uint64_t set, uint32_t count);
