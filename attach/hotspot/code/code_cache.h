/* Reads the blobs in a JVM's code cache: where each lies, and what its frame is like. */
#pragma once

#include "attach/hotspot/code/page_cache.h"
#include "attach/hotspot/vm_layout.h"

#define CODE_HEAPS_MAX 8

/* The blobs that treat the stack in a way of their own. */
enum blob_role {
    BLOB_PLAIN,
    BLOB_NATIVE_METHOD,
    BLOB_FRAMED_STUB, /* any other stub with a fixed frame */
    BLOB_ADAPTERS,    /* between compiled code and the interpreter */
    BLOB_DISPATCH,    /* jumps on to the method that was called */
    BLOB_EXCEPTION,   /* C2's search for a handler, which runs in the method's frame */
    BLOB_RETHROW,     /* C2's way from a method that throws to its caller */
    BLOB_DEOPTIMISER,
};

struct blob {
    uint64_t start, end; /* with its header and data */
    uint64_t deopt_handlers[2];
    uint64_t ran,
        checked;  /* left to the mirror: when a sample last proved it, and when it was last seen in place */
    uint64_t met; /* likewise: the time of its load in the history, if a watch has found it */
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has no fixed frame */
    bool is_method;
    bool is_replacement;    /* of an interpreted frame on the stack; C1 puts its entry behind its body */
    bool is_for_safepoints; /* a signal can bring a thread there, and not a call */

    uint8_t tier;
    enum blob_role role;
    uint64_t code, code_end;
    uint64_t entry;      /* where the frame begins to be built */
    int32_t original_pc; /* where a deoptimised frame keeps its return address, from its sp */

    uint64_t name;       /* the address of that text */
    uint64_t method;     /* the Method*; 0 once its class has gone */
    uint32_t compile_id; /* tells two methods at one address apart */

    /* Left to the watch over code. */
    uint32_t unloadings, cleaning_cycles; /* its counts, when it last ran */
    uint64_t named_until;                 /* if not 0, stubs may yet be added from here on */

    /* Left to the machine's rules for walking. */
    bool has_prologue_notes;
    uint64_t frame_pushed, frame_allocated;
};

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_bits;
    uint64_t address; /* of the JVM's own account of it */
};

struct code_cache {
    const struct jvm_memory *memory;
    const struct vm_layout *layout;
    struct code_heap heaps[CODE_HEAPS_MAX];
    size_t heap_count;
    uint64_t java_method_name; /* the address of the text "nmethod", once a blob has shown it */
};

static inline const struct code_heap *code_cache_heap_of(const struct code_cache *cache, uint64_t pc)
{
    for (size_t i = 0; i < cache->heap_count; i++)
        if (pc >= cache->heaps[i].start && pc < cache->heaps[i].end)
            return &cache->heaps[i];
    return NULL;
}

static inline bool code_cache_holds(const struct code_cache *cache, uint64_t pc)
{
    return code_cache_heap_of(cache, pc) != NULL;
}

/* Finds the heaps, unless they are known. A JVM that is starting has none yet. The others below do this too.
 */
void code_cache_locate(struct code_cache *cache);

/* Reads the blob around address as it is now. */
bool code_cache_read(struct code_cache *cache, uint64_t address, struct blob *blob);

/* Whether blob is still in its place. */
bool code_cache_has_kept(const struct code_cache *cache, const struct blob *blob);

/* Goes through all blobs in order of address, heap by heap. All zero is the start. */
struct code_cursor {
    size_t heap;
    uint64_t block, end;
};

/* pages is what cache->memory reads through. */
bool code_cache_next(struct code_cache *cache, struct page_cache *pages, struct code_cursor *cursor,
                     struct blob *blob);
