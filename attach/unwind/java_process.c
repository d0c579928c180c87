#include "attach/unwind/java_process.h"

#include <errno.h>

#include "attach/base/collections.h"

#define HIGHEST_TIER 4
#define METHOD_STUBS_MAX 65536

struct java_process *java_process_open(struct jvm *jvm, struct history_writer *history, struct error *err)
{
    struct vm_structs *structs = jvm_structs(jvm);
    if (!structs) {
        fail(err, -EACCES, TEXT("the memory of JVM %d cannot be read", jvm->pid),
             "run as root, with CAP_SYS_PTRACE");
        return NULL;
    }
    struct java_process *java = must_calloc(1, sizeof(*java));
    const char *missing = vm_layout_load(&java->layout, structs);
    if (missing) {
        fail(err, -ENOTSUP,
             TEXT("the layout of JVM %d is unknown (it does not export %s)", jvm->pid, missing), NULL);
        free(java);
        return NULL;
    }
    java->cache = (struct code_cache){ .memory = vm_memory(structs), .layout = &java->layout };
    java->interpreter =
        (struct interpreter){ .memory = vm_memory(structs), .layout = &java->layout, .history = history };
    return java;
}

void java_process_close(struct java_process *java)
{
    if (!java)
        return;
    code_cache_free(&java->cache);
    interpreter_free(&java->interpreter);
    free(java);
}

void java_process_note_load(struct java_process *java, uint64_t time, struct wire_load *load)
{
    bool is_method = load->kind == CODE_COMPILED;
    if (java->is_walked && !is_method && strcmp(load_names(load), "Interpreter") == 0)
        interpreter_locate(&java->interpreter);
    struct blob blob;
    if (!code_cache_read(&java->cache, load->start, &blob) || blob.is_method != is_method ||
        (is_method && blob.code != load->start))
        return;
    if (is_method && blob.tier <= HIGHEST_TIER)
        load->tier = blob.tier;
    if (is_method && blob.code_end - (load->start + load->size) < METHOD_STUBS_MAX)
        load->size = (uint32_t)(blob.code_end - load->start);
    if (java->is_walked)
        code_cache_change(&java->cache, load->replayed ? 0 : time, load->start, &blob);
}

void java_process_note_unload(struct java_process *java, uint64_t time, uint64_t address)
{
    if (java->is_walked)
        code_cache_change(&java->cache, time, address, NULL);
}
