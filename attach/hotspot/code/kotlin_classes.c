#include "attach/hotspot/code/kotlin_classes.h"

#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/line_table.h"
#include "attach/hotspot/code/methods.h"

#define KNOWN_CLASS_BITS 10
#define PAGE 4096

/* HotSpot's Array<Method*> has its length, and then its elements. */
#define ARRAY_ELEMENTS 8

/* Searching a pool takes a read for each of its strings, so the results are kept. The key is a hash of the
 * pool's address and contents, which stays right when classes come and go, and for any number of JVMs. */
static struct known_class {
    uint64_t key;
    struct kotlin_lines lines;
} known_classes[1 << KNOWN_CLASS_BITS];

static char text[SYMBOL_MAX + 1];

static bool take_smap(size_t size, const char *file, struct kotlin_lines *lines)
{
    if (is_smap_of(text, size, file))
        *lines = (struct kotlin_lines){ must_strndup(text, size), size };
    return lines->smap != NULL;
}

/* Into text. It is a C string, so it is read by the page: the one after its end may not exist. */
static size_t read_attribute(const struct code_reader *reader, uint64_t class)
{
    int64_t field = reader->layout.class_debug_extension;
    uint64_t address = field == VM_MISSING ? 0 : jvm_read_number(reader->memory, class, field, 8);
    size_t size = 0;
    while (address && size + PAGE <= SYMBOL_MAX) {
        size_t part = PAGE - (address + size) % PAGE;
        if (!jvm_read(reader->memory, address + size, text + size, part))
            break;
        size_t length = strnlen(text + size, part);
        size += length;
        if (length < part)
            break;
    }
    return size;
}

static void note_methods(const struct code_reader *reader, uint64_t pool, uint64_t class,
                         struct kotlin_lines *lines)
{
    const struct vm_layout *vm = &reader->vm;
    if (reader->layout.class_methods == VM_MISSING ||
        !symbol_read(reader->memory, vm, jvm_read_number(reader->memory, class, vm->class_name, 8), text))
        return;
    char *class_name = must_format("%s", text);
    uint64_t methods = jvm_read_number(reader->memory, class, reader->layout.class_methods, 8);
    uint16_t count = (uint16_t)jvm_read_number(reader->memory, methods, 0, 4);
    for (int64_t i = 0; i < count; i++) {
        uint64_t method = jvm_read_number(reader->memory, methods, ARRAY_ELEMENTS + 8 * i, 8),
                 constants = jvm_read_number(reader->memory, method, vm->method_const, 8);
        if (jvm_read_number(reader->memory, constants, vm->const_pool, 8) != pool)
            continue;
        struct method_line *table = line_table_read(reader, constants);
        if (table &&
            symbol_read_from_pool(reader->memory, vm, pool,
                                  jvm_read_number(reader->memory, constants, vm->const_name_index, 2), text))
            kotlin_lines_note_method(lines, class_name, text, table->first_bci, table->line);
        arrfree(table);
    }
    free(class_name);
}

/* Slots of other kinds lead to no memory, or to none that reads as either string. Both come late in a pool.
 */
static void read_class(const struct code_reader *reader, uint64_t pool, const uint64_t *slots, size_t count,
                       const char *file, struct kotlin_lines *lines)
{
    uint64_t class = jvm_read_number(reader->memory, pool, reader->vm.pool_holder, 8);
    if (take_smap(read_attribute(reader, class), file, lines))
        return;
    bool had_smap = false;
    for (size_t i = count; i-- > 0;) {
        uint64_t symbol = slots[i] & ~(uint64_t)1; /* JDK 8 tags some slots in their lowest bit. */
        if (symbol < PAGE || symbol % 8 != 0)
            continue;
        if (take_smap(symbol_read(reader->memory, &reader->vm, symbol, text), file, lines))
            return;
        had_smap |= strcmp(text, SMAP_ATTRIBUTE) == 0;
    }
    if (had_smap)
        note_methods(reader, pool, class, lines);
    else
        lines->last_known_line = KOTLIN_LINE_MAX;
}

const struct kotlin_lines *kotlin_class_lines(const struct code_reader *reader, uint64_t pool,
                                              const char *file)
{
    static const struct kotlin_lines unknown;
    static uint64_t slots[UINT16_MAX];
    size_t count = (uint16_t)jvm_read_number(reader->memory, pool, reader->vm.pool_length, 4);
    if (!count || !jvm_read(reader->memory, pool + (uint64_t)reader->vm.pool_size, slots, 8 * count))
        return &unknown;
    uint64_t key = stbds_hash_bytes(slots, 8 * count, pool);
    struct known_class *known = &known_classes[hash_slot(key, KNOWN_CLASS_BITS)];
    if (known->key != key) {
        free((char *)known->lines.smap);
        *known = (struct known_class){ key };
        read_class(reader, pool, slots, count, file, &known->lines);
    }
    return &known->lines;
}
