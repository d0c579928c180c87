/* Reads a JVM's generated code from outside, as the agent would report it. The JVM changes under the reader,
 * so what is read may be torn: every size and offset is bounded, and callers compare ages before and after.
 */
#pragma once

#include "agent/shared/spans.h"
#include "attach/hotspot/code/code_cache.h"
#include "attach/hotspot/code/code_layout.h"
#include "attach/hotspot/code/page_cache.h"
#include "attach/hotspot/jvm.h"

/* Counts by which to tell that memory may have been given to other code or other methods. */
struct code_age {
    uint64_t unloaded_classes; /* without the JVM's counters, the collections stand in */
    uint64_t cleaning_cycles;  /* likewise, twice, without the symbol table */
    uint32_t collections;
};

struct code_reader {
    const struct jvm_memory *live;
    const struct jvm_memory *memory; /* as it was when first read since code_reader_refresh */
    struct page_cache *pages;
    struct vm_layout vm;
    struct code_layout layout;
    struct code_cache cache; /* on memory */
    uint64_t unload_count;   /* its address, or 0 */
    struct code_age age;     /* as last read */

    struct {
        uint64_t key;
        struct java_method *value;
    } * methods; /* see java_methods.h */

    struct spans stubs; /* see stubs.h */
    bool has_fresh_stubs, has_fresh_dispatch_stubs;
    bool is_low_overhead;
};

/* jvm must outlive *reader, which is NULL after a failure. */
int code_reader_open(struct code_reader **reader, struct jvm *jvm, struct error *err);
struct code_reader *code_reader_create(const struct jvm_memory *memory, const struct vm_layout *vm,
                                       const struct code_layout *layout);
void code_reader_free(struct code_reader *reader); /* accepts NULL */

/* Makes its caches small, for one of many JVMs that are seldom read. */
void code_reader_set_low_overhead(struct code_reader *reader);

/* Makes the next reads see the JVM as it is then. */
void code_reader_refresh(struct code_reader *reader);

/* Renews reader->age. False if the JVM has gone. If classes were unloaded, the methods read so far are freed.
 */
bool code_reader_read_age(struct code_reader *reader);
