#include "attach/hotspot/threads/lock_classes.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/hotspot/descriptor.h"
#include "attach/hotspot/heap/java_classes.h"

#define SYNCHRONIZERS "java/util/concurrent/locks/Abstract"
#define ANCESTORS_MAX 64

struct known_class {
    uint64_t key;    /* the Klass* */
    uint64_t symbol; /* of its name; 0 for a class of the JDK's own, which is never unloaded */
    const char *name;
    int64_t fields[LOCK_FIELD_COUNT]; /* 0 until it has been looked for */
};

const char *lock_classes_keep(struct lock_classes *classes, const char *name)
{
    if (!classes->names)
        sh_new_arena(classes->names);
    ptrdiff_t index = shputi(classes->names, name, true);
    return classes->names[index].key;
}

static const char *intern(struct lock_classes *classes, const char *text, size_t size)
{
    char name[JAVA_TEXT_MAX + 1];
    escape_name(name, JAVA_TEXT_MAX, text, size, ESCAPE_TEXT);
    return lock_classes_keep(classes, name);
}

/* Valid until the next call. Another class can come to lie where an unloaded one was. */
static struct known_class *find(struct lock_classes *classes, uint64_t class)
{
    const struct java_threads *threads = classes->threads;
    struct known_class *known = hmgetp_null(classes->known, class);
    if (!class || (known && !known->symbol))
        return known;
    uint64_t symbol = jvm_read_number(threads->memory, class, threads->layout.vm.class_name, 8);
    if (known && known->symbol == symbol)
        return known;
    const char *raw = java_classes_name(threads->memory, &threads->layout, class);
    if (!*raw || !symbol)
        return NULL;
    char name[TYPE_NAME_MAX + 1];
    if (*raw == '[')
        descriptor_name_type(name, raw);
    else
        java_class_name(name, raw, strlen(raw));
    bool is_lasting = strncmp(raw, "java/", strlen("java/")) == 0 && !strstr(raw, "0x");
    struct known_class made = { class, is_lasting ? 0 : symbol, intern(classes, name, strlen(name)) };
    hmputs(classes->known, made);
    return hmgetp(classes->known, class);
}

const char *lock_classes_name(struct lock_classes *classes, uint64_t class)
{
    const struct known_class *known = find(classes, class);
    return known ? known->name : NULL;
}

const char *lock_classes_name_object(struct lock_classes *classes, uint64_t object)
{
    const struct java_threads *threads = classes->threads;
    const char *name = lock_classes_name(classes, java_heap_class_of(&threads->heap, object));
    if (!name || strcmp(name, "java.lang.Class") != 0)
        return name;
    int64_t field = (int64_t)jvm_read_number(threads->memory, 0, threads->layout.mirror_class_address, 4);
    const char *mirrored = lock_classes_name(classes, jvm_read_number(threads->memory, object, field, 8));
    if (!mirrored)
        return name;
    char *text = must_format("%s.class", mirrored);
    name = intern(classes, text, strlen(text));
    free(text);
    return name;
}

static int64_t find_field(const struct java_threads *threads, uint64_t class, const char *name)
{
    int64_t offset = VM_MISSING;
    for (int i = 0; i < ANCESTORS_MAX && class && offset == VM_MISSING; i++) {
        if (strncmp(java_classes_name(threads->memory, &threads->layout, class), SYNCHRONIZERS,
                    strlen(SYNCHRONIZERS)) == 0)
            offset = java_classes_field(threads->memory, &threads->layout, class, name);
        class = jvm_read_number(threads->memory, class, threads->layout.class_super, 8);
    }
    return offset;
}

int64_t lock_classes_field(struct lock_classes *classes, uint64_t class, enum lock_field field)
{
    static const char *const names[] = { "exclusiveOwnerThread", "head", "tail", "this$0", "prev", "waiter",
                                         "firstWaiter" };
    struct known_class *known = find(classes, class);
    if (!known)
        return VM_MISSING;
    int64_t *offset = &known->fields[field];
    if (!*offset && (*offset = find_field(classes->threads, class, names[field])) == VM_MISSING &&
        field == FIELD_WAITER)
        *offset = find_field(classes->threads, class, "thread"); /* before JDK 14 */
    return *offset;
}

size_t lock_classes_count(const struct lock_classes *classes)
{
    return hmlenu(classes->known);
}

void lock_classes_free(struct lock_classes *classes)
{
    hmfree(classes->known);
    shfree(classes->names);
}
