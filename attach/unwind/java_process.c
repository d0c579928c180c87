#include "attach/unwind/java_process.h"

#include "attach/base/collections.h"

#define HIGHEST_TIER 4
#define METHOD_STUBS_MAX 65536

struct java_process *java_process_create(const struct jvm_memory *memory, const struct vm_layout *layout,
                                         struct history_writer *history)
{
    struct java_process *java = must_calloc(1, sizeof(*java));
    java->memory = java->cache.memory = java->interpreter.memory = java->bytes.memory =
        java->interpreted.memory = memory;
    java->layout = *layout;
    java->cache.layout = java->interpreter.layout = java->interpreted.layout = &java->layout;
    java->history = java->interpreted.history = history;
    java->blobs.cache = &java->cache;
    java->blobs.bytes = &java->bytes;
    return java;
}

void java_process_free(struct java_process *java)
{
    if (!java)
        return;
    blob_mirror_free(&java->blobs);
    code_bytes_free(&java->bytes);
    interpreter_free(&java->interpreter);
    free(java);
}

/* As JDK 21 and JDK 25 name it. */
static bool is_return_barrier(const char *stub)
{
    return strcmp(stub, "Cont thaw return barrier") == 0 || strcmp(stub, "cont_returnBarrier") == 0;
}

void java_process_note_load(struct java_process *java, uint64_t time, struct wire_load *load)
{
    bool is_method = load->kind == CODE_COMPILED;
    if (java->is_walked && !is_method && strcmp(load_names(load), "Interpreter") == 0) {
        interpreter_locate(&java->interpreter);
        interpreted_frames_begin(&java->interpreted);
    }
    if (!is_method && is_return_barrier(load_names(load)))
        java->return_barrier = load->start;
    struct blob blob;
    code_bytes_forget(&java->bytes, load->start, load->start + load->size);
    if (!code_cache_read(&java->cache, load->start, &blob) || blob.is_method != is_method ||
        (is_method && blob.code != load->start))
        return;
    if (is_method && blob.tier <= HIGHEST_TIER)
        load->tier = blob.tier;
    if (is_method && blob.code_end - (load->start + load->size) < METHOD_STUBS_MAX)
        load->size = (uint32_t)(blob.code_end - load->start);
    if (java->is_walked)
        blob_mirror_change(&java->blobs, load->replayed ? 0 : time, load->start, &blob);
}

void java_process_note_unload(struct java_process *java, uint64_t time, uint64_t address)
{
    if (java->is_walked)
        blob_mirror_change(&java->blobs, time, address, NULL);
}
