#include "attach/hotspot/heap/java_classes.h"

#include "attach/base/collections.h"
#include "attach/hotspot/code/compressed.h"
#include "attach/hotspot/code/methods.h"

#define FIELD_BYTES_MAX 16384 /* we ask only about a few classes of the JDK */
#define ARRAY_DATA 4          /* after its length */
#define ACC_STATIC 8

/* From JDK 21, each of these flags adds a number to its field: an initial value, a generic signature, a group
 * of contended fields. */
#define FLAGS_WITH_NUMBER 0x15

struct field {
    uint32_t name_index, access, offset;
    bool is_injected; /* the JVM has added it, and its name is one of the JVM's own symbols */
};

const char *java_classes_name(const struct jvm_memory *memory, const struct thread_layout *layout,
                              uint64_t class)
{
    static char name[SYMBOL_MAX + 1];
    symbol_read(memory, &layout->vm, jvm_read_number(memory, class, layout->vm.class_name, 8), name);
    return name;
}

/* Up to JDK 17, a field is six 16-bit numbers. The last two hold the offset, over a tag of two bits. */
static struct field *read_field_array(const struct jvm_memory *memory, const struct thread_layout *layout,
                                      uint64_t class)
{
    uint16_t slots[FIELD_BYTES_MAX / 12][6];
    size_t count = jvm_read_number(memory, class, layout->field_count, 2);
    uint64_t array = jvm_read_number(memory, class, layout->field_array, 8);
    struct field *fields = NULL;
    if (count > COUNT_OF(slots) || !jvm_read(memory, array + ARRAY_DATA, slots, count * sizeof(*slots)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        arrput(fields, ((struct field){ slots[i][1], slots[i][0],
                                        ((uint32_t)slots[i][5] << 16 | slots[i][4]) >> 2 }));
    return fields;
}

static struct field *read_field_stream(const struct jvm_memory *memory, const struct thread_layout *layout,
                                       uint64_t class)
{
    uint8_t bytes[FIELD_BYTES_MAX];
    uint64_t array = jvm_read_number(memory, class, layout->field_stream, 8);
    size_t size = jvm_read_number(memory, array, 0, 4);
    struct field *fields = NULL;
    if (size > sizeof(bytes) || !jvm_read(memory, array + ARRAY_DATA, bytes, size))
        return NULL;
    struct compressed stream = { bytes, size, .avoids_zero_bytes = true };
    uint32_t declared = compressed_number(&stream), count = declared + compressed_number(&stream);
    for (uint32_t i = 0; i < count && !stream.has_failed; i++) {
        struct field field = { .name_index = compressed_number(&stream), .is_injected = i >= declared };
        compressed_number(&stream); /* the signature */
        field.offset = compressed_number(&stream);
        field.access = compressed_number(&stream);
        for (int left = __builtin_popcount(compressed_number(&stream) & FLAGS_WITH_NUMBER); left > 0; left--)
            compressed_number(&stream);
        if (!stream.has_failed)
            arrput(fields, field);
    }
    return fields;
}

static bool has_name(const struct jvm_memory *memory, const struct thread_layout *layout, uint64_t pool,
                     struct field field, const char *name)
{
    static char found[SYMBOL_MAX + 1];
    if (field.is_injected)
        symbol_read(memory, &layout->vm,
                    jvm_read_number(memory, 8 * (uint64_t)field.name_index, layout->vm_symbols_address, 8),
                    found);
    else
        symbol_read_from_pool(memory, &layout->vm, pool, field.name_index, found);
    return strcmp(found, name) == 0;
}

static int64_t find_field(const struct jvm_memory *memory, const struct thread_layout *layout, uint64_t class,
                          const char *name, uint32_t static_flag)
{
    struct field *fields = layout->field_array == VM_MISSING ? read_field_stream(memory, layout, class)
                                                             : read_field_array(memory, layout, class);
    uint64_t pool = jvm_read_number(memory, class, layout->class_pool, 8);
    int64_t offset = VM_MISSING;
    for (size_t i = 0; i < arrlenu(fields) && offset == VM_MISSING; i++)
        if ((fields[i].access & ACC_STATIC) == static_flag && has_name(memory, layout, pool, fields[i], name))
            offset = fields[i].offset;
    arrfree(fields);
    return offset;
}

int64_t java_classes_field(const struct jvm_memory *memory, const struct thread_layout *layout,
                           uint64_t class, const char *name)
{
    return find_field(memory, layout, class, name, 0);
}

int64_t java_classes_static_field(const struct jvm_memory *memory, const struct thread_layout *layout,
                                  uint64_t class, const char *name)
{
    return find_field(memory, layout, class, name, ACC_STATIC);
}
