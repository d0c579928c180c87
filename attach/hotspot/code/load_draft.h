/* A load record that is made here and not by the agent, as an stb array of its bytes. One that is read from a
 * JVM's memory stays a draft until the reader's age has shown that nothing was torn. */
#pragma once

#include "attach/hotspot/code/code_reader.h"
#include "attach/hotspot/code/load_record.h"
#include "attach/hotspot/code/stubs.h"

/* The methods come first, the root before all, and load then needs LOAD_HAS_DESCRIPTORS. tree may be NULL,
 * and so may code, from which the machine code is read. */
char *load_draft_begin(void);
void load_draft_add_method(char **draft, struct load_method method);
char *load_draft_finish(char *draft, struct wire_load load, const struct inlining *tree,
                        const struct jvm_memory *code);

/* load, with nothing but a name. */
char *load_draft_name(struct wire_load load, const char *name);

/* NULL if the method has no name. */
char *load_draft_method(struct code_reader *reader, const struct blob *blob, bool with_code);
char *load_draft_stub(struct code_reader *reader, const struct blob_piece *piece, bool with_code);

/* Where finished loads go. One that is all zero drops them. */
struct load_sink {
    void (*take)(void *context, struct wire_head *load);
    void *context;
    const uint64_t *last_time; /* it keeps its records in order of time, so none may be older than this */
};

static inline uint64_t load_sink_last_time(struct load_sink sink)
{
    return sink.last_time ? *sink.last_time : 0;
}

/* Frees draft. */
void load_draft_submit(char *draft, struct load_sink sink, uint64_t time);
