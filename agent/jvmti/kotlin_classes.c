#include "agent/jvmti/kotlin_classes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/shared/hash_set.h"
#include "agent/shared/kotlin_lines.h"
#include "agent/vm.h"

/* Copying a constant pool can take a millisecond, and -e alloc asks on the application's threads, so answers
 * are kept. A slot holds 48 bits of its key, and a line. Each method has one for the last line up to which
 * its numbers are right as they are, and one for each of its higher lines. Only used pages take memory. */
#define ANSWER_BITS 16
static _Atomic uint64_t answers[1 << ANSWER_BITS];

/* A string in the pool is this tag, two bytes of size, and its text. */
#define UTF8_TAG 1
#define UTF8_HEAD_SIZE 3

static uint64_t mix(uint64_t key, uint64_t value)
{
    key = (key ^ value) * 0x9e3779b97f4a7c15;
    return key ^ key >> 29;
}

/* A redefined method keeps its id, so its lines are part of the key. */
static uint64_t key_of(jmethodID method, const jvmtiLineNumberEntry *entries, jint count)
{
    uint64_t key = mix(0, (uintptr_t)method);
    for (jint i = 0; i < count; i++)
        key = mix(key, (uint64_t)entries[i].start_location << 16 | (uint16_t)entries[i].line_number);
    return key;
}

static void remember(uint64_t key, uint16_t line)
{
    answers[hash_slot(key, ANSWER_BITS)] = key << 16 | line;
}

static bool recall(uint64_t key, uint16_t *line)
{
    uint64_t answer = answers[hash_slot(key, ANSWER_BITS)];
    *line = (uint16_t)answer;
    return answer - *line == key << 16;
}

/* Returns the number of entries that it has corrected. */
static jint correct_from_memory(uint64_t key, jvmtiLineNumberEntry *entries, jint count, uint16_t last_right)
{
    for (jint i = 0; i < count; i++) {
        uint16_t line = (uint16_t)entries[i].line_number;
        if (line > last_right && !recall(mix(key, line), &line))
            return i;
        entries[i].line_number = line;
    }
    return count;
}

/* Finds the next string in the pool that starts with prefix, after the one at from. */
static const char *find_string(const char *pool, size_t pool_size, const char *from, const char *prefix,
                               size_t *size)
{
    const char *end = pool + pool_size;
    for (const char *at = from; (at = memmem(at + 1, (size_t)(end - at - 1), prefix, strlen(prefix)));) {
        if (at - pool < UTF8_HEAD_SIZE || at[-UTF8_HEAD_SIZE] != UTF8_TAG)
            continue;
        *size = (size_t)(uint8_t)at[-2] << 8 | (uint8_t)at[-1];
        if (*size <= (size_t)(end - at))
            return at;
    }
    return NULL;
}

static void note_methods(jclass owner, struct kotlin_lines *lines)
{
    jvmtiEnv *jvmti = agent_jvmti;
    char *class_name = NULL;
    jmethodID *methods = NULL;
    jint count = 0;
    if ((*jvmti)->GetClassSignature(jvmti, owner, &class_name, NULL) ||
        (*jvmti)->GetClassMethods(jvmti, owner, &count, &methods))
        count = 0;
    for (jint i = 0; i < count; i++) {
        char *name = NULL;
        jvmtiLineNumberEntry *entries = NULL;
        jint entry_count = 0;
        if (!(*jvmti)->GetLineNumberTable(jvmti, methods[i], &entry_count, &entries) && entry_count > 0 &&
            !(*jvmti)->GetMethodName(jvmti, methods[i], &name, NULL, NULL))
            kotlin_lines_note_method(lines, class_name, name, (uint16_t)entries->start_location,
                                     (uint16_t)entries->line_number);
        vm_free(name);
        vm_free(entries);
    }
    vm_free(methods);
    vm_free(class_name);
}

/* Returns the memory that lines->smap points into, for vm_free. */
static void *read_class(jclass owner, const char *file, struct kotlin_lines *lines)
{
    jvmtiEnv *jvmti = agent_jvmti;
    char *attribute = NULL;
    *lines = (struct kotlin_lines){ 0 };
    if (!(*jvmti)->GetSourceDebugExtension(jvmti, owner, &attribute) &&
        is_smap_of(attribute, strlen(attribute), file)) {
        *lines = (struct kotlin_lines){ attribute, strlen(attribute) };
        return attribute;
    }
    vm_free(attribute);

    unsigned char *bytes = NULL;
    jint count, pool_size = 0;
    if ((*jvmti)->GetConstantPool(jvmti, owner, &count, &pool_size, &bytes) || pool_size <= 0)
        return bytes;
    const char *pool = (const char *)bytes;
    size_t size;
    if (!find_string(pool, (size_t)pool_size, pool, SMAP_ATTRIBUTE, &size)) {
        lines->last_known_line = KOTLIN_LINE_MAX;
        return bytes;
    }
    for (const char *at = pool; (at = find_string(pool, (size_t)pool_size, at, "SMAP\n", &size));) {
        if (is_smap_of(at, size, file)) {
            *lines = (struct kotlin_lines){ at, size };
            return bytes;
        }
    }
    note_methods(owner, lines);
    return bytes;
}

/* Returns the last line up to which no entry has changed. */
static uint16_t correct_from_class(jclass owner, const char *file, uint64_t key,
                                   jvmtiLineNumberEntry *entries, jint count, uint16_t last_right)
{
    struct kotlin_lines lines;
    uint16_t last = 0;
    for (jint i = 0; i < count; i++)
        last = MAX(last, (uint16_t)entries[i].line_number);
    void *memory = read_class(owner, file, &lines);
    uint16_t *real = kotlin_real_lines(&lines, last);
    for (jint i = 0; i < count; i++) {
        uint16_t line = (uint16_t)entries[i].line_number;
        if (line > 0 && line <= last_right && (!real || real[line] != line))
            last_right = line - 1;
    }
    for (jint i = 0; i < count; i++) {
        uint16_t line = (uint16_t)entries[i].line_number;
        if (line > last_right) {
            entries[i].line_number = real ? real[line] : 0;
            remember(mix(key, line), (uint16_t)entries[i].line_number);
        }
    }
    free(real);
    vm_free(memory);
    return last_right;
}

void kotlin_correct_lines(jclass owner, jmethodID method, jvmtiLineNumberEntry *entries, jint count)
{
    char *file = NULL;
    if (!(*agent_jvmti)->GetSourceFileName(agent_jvmti, owner, &file) && is_kotlin_source(file)) {
        uint64_t key = key_of(method, entries, count);
        uint16_t last_right;
        if (!recall(key, &last_right)) {
            remember(key, correct_from_class(owner, file, key, entries, count, UINT16_MAX));
        } else {
            jint done = correct_from_memory(key, entries, count, last_right);
            if (done < count)
                correct_from_class(owner, file, key, entries + done, count - done, last_right);
        }
    }
    vm_free(file);
}
