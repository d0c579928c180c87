/* Names, lines and inline records. */
#include <errno.h>
#include <string.h>

#include "agent/jvmti/environment.h"
#include "agent/jvmti/kotlin_classes.h"
#include "agent/shared/inline_evidence.h"
#include "agent/vm.h"

/* Does not include what it needs, so it has to come after jvmti.h. */
#include <jvmticmlr.h>

_Static_assert(sizeof(jmethodID) == sizeof(uint64_t), "inlining_add reads arrays of them");
_Static_assert(sizeof(jvmtiLineNumberEntry) == sizeof(struct vm_line) &&
                   offsetof(jvmtiLineNumberEntry, line_number) == offsetof(struct vm_line, line),
               "vm_line_table passes the JVM's array on");

void vm_free(void *memory)
{
    if (memory)
        (*agent_jvmti)->Deallocate(agent_jvmti, memory);
}

void vm_free_method(struct method_text *text)
{
    vm_free(text->class_signature);
    vm_free(text->name);
    vm_free(text->signature);
    vm_free(text->source_file);
}

/* A frame holds 32 references before -Xcheck:jni complains, and one method can inline more classes. */
static void forget_class(jclass owner)
{
    JNIEnv *jni;
    if ((*agent_vm)->GetEnv(agent_vm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK)
        (*jni)->DeleteLocalRef(jni, owner);
}

static int read_lines(jclass owner, jmethodID method, struct vm_line **lines)
{
    jint count = 0;
    jvmtiLineNumberEntry *entries = NULL;
    if ((*agent_jvmti)->GetLineNumberTable(agent_jvmti, method, &count, &entries))
        return 0;
    kotlin_correct_lines(owner, method, entries, count);
    *lines = (struct vm_line *)entries;
    return count;
}

int vm_line_table(uint64_t method_id, struct vm_line **lines)
{
    jclass owner;
    *lines = NULL;
    if ((*agent_jvmti)->GetMethodDeclaringClass(agent_jvmti, (jmethodID)method_id, &owner))
        return 0;
    int count = read_lines(owner, (jmethodID)method_id, lines);
    forget_class(owner);
    return count;
}

static void describe_source(jclass owner, jmethodID method, struct method_text *text)
{
    struct vm_line *lines = NULL;
    int count = read_lines(owner, method, &lines);
    for (int i = 0; i < count && !text->first_line; i++)
        text->first_line = lines[i].line;
    if (text->first_line)
        (*agent_jvmti)->GetSourceFileName(agent_jvmti, owner, &text->source_file);
    vm_free(lines);
}

int vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text)
{
    jvmtiEnv *jvmti = agent_jvmti;
    jmethodID method = (jmethodID)method_id;
    jclass owner;
    *text = (struct method_text){ 0 };
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &owner))
        return -ENOENT;
    bool failed =
        (*jvmti)->GetMethodName(jvmti, method, &text->name, with_details ? &text->signature : NULL, NULL) ||
        (*jvmti)->GetClassSignature(jvmti, owner, &text->class_signature, NULL);
    if (!failed)
        method_text_generalise(text);
    if (!failed && with_details)
        describe_source(owner, method, text);
    forget_class(owner);
    return failed ? -ENOENT : 0;
}

static bool is_native(uint64_t method_id)
{
    jboolean answer = JNI_FALSE;
    return !(*agent_jvmti)->IsMethodNative(agent_jvmti, (jmethodID)method_id, &answer) && answer;
}

int vm_read_inlining(const void *compile_info, uint64_t method_id, uint64_t start, uint32_t size,
                     bool with_calls, struct inlining *tree)
{
    const jvmtiCompiledMethodLoadRecordHeader *header = compile_info;
    while (header && header->kind != JVMTI_CMLR_INLINE_INFO)
        header = header->next;
    const jvmtiCompiledMethodLoadInlineRecord *record = (const jvmtiCompiledMethodLoadInlineRecord *)header;
    size_t count = record && record->numpcs > 0 ? (size_t)record->numpcs : 0, frames = 0;
    for (size_t i = 0; i < count; i++)
        frames += (size_t)record->pcinfo[i].numstackframes;

    int rc = inlining_init(tree, method_id, size, count, frames);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        const PCStackInfo *info = &record->pcinfo[i];
        int64_t offset = (int64_t)((uintptr_t)info->pc - start);
        rc = inlining_add(tree, offset, info->methods, info->numstackframes, info->bcis);
    }
    if (rc < 0 || (tree->scope_count == 1 && !with_calls) || (count == 0 && is_native(method_id)))
        return rc;
    /* The code stays in its place until the event returns. */
    rc = inline_evidence_apply(
        tree, &(struct machine_code){ (const uint8_t *)(uintptr_t)start, start, size, OWN_INSTRUCTION_SET });
    return rc < 0 || with_calls ? rc : inlining_merge_calls(tree);
}
