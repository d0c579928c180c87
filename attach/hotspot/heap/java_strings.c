#include "attach/hotspot/heap/java_strings.h"

#include <string.h>

#include "agent/shared/escape.h"
#include "attach/hotspot/heap/java_classes.h"

/* Of a longer string, this many characters are read from each end. */
#define END_LENGTH JAVA_TEXT_MAX

enum { LATIN_1, UTF_16 };

bool java_strings_open(struct java_strings *strings, const struct java_heap *heap)
{
    uint64_t class = jvm_read_number(heap->memory, 0, heap->layout->string_class_address, 8);
    *strings =
        (struct java_strings){ heap, class, java_classes_field(heap->memory, heap->layout, class, "value"),
                               java_classes_field(heap->memory, heap->layout, class, "coder") };
    return strings->value != VM_MISSING;
}

static bool is_text_array(struct java_strings *strings, uint64_t array)
{
    const struct java_heap *heap = strings->heap;
    uint64_t class = java_heap_class_of(heap, array);
    if (class && !strings->array_class &&
        strcmp(java_classes_name(heap->memory, heap->layout, class),
               strings->coder == VM_MISSING ? "[C" : "[B") == 0) {
        strings->array_class = class;
        strings->array_data =
            (uint8_t)(jvm_read_number(heap->memory, class, heap->layout->class_layout, 4) >> 16);
    }
    return class && class == strings->array_class;
}

/* As modified UTF-8, which escape_name takes. Returns the end, or NULL. */
static char *append_characters(const struct jvm_memory *memory, uint64_t address, size_t count,
                               unsigned coder, char *out)
{
    union {
        uint8_t narrow[2 * END_LENGTH];
        uint16_t wide[2 * END_LENGTH];
    } read;
    if (!out || (count && !jvm_read(memory, address, &read, count << coder)))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        unsigned unit = coder == UTF_16 ? read.wide[i] : read.narrow[i];
        if (unit && unit < 0x80) {
            *out++ = (char)unit;
            continue;
        }
        if (unit >= 0x800)
            *out++ = (char)(0xe0 | unit >> 12);
        *out++ = (char)(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
        *out++ = (char)(0x80 | (unit & 0x3f));
    }
    return out;
}

bool java_strings_read(struct java_strings *strings, uint64_t object, char text[JAVA_TEXT_MAX + 1])
{
    const struct java_heap *heap = strings->heap;
    bool has_coder = strings->coder != VM_MISSING,
         is_string = java_heap_class_of(heap, object) == strings->string_class;
    /* Early builds of JDK 8 keep a thread's name as a bare char[]. */
    uint64_t array = is_string ? java_heap_field(heap, object, strings->value) : has_coder ? 0 : object;
    if (!is_text_array(strings, array))
        return false;
    unsigned coder = has_coder ? (unsigned)jvm_read_number(heap->memory, object, strings->coder, 1) : UTF_16;
    if (coder > UTF_16)
        return false;
    size_t length = java_heap_array_length(heap, array) >> (has_coder ? coder : 0);
    size_t head = length > 2 * (size_t)END_LENGTH ? END_LENGTH : length,
           tail = head < length ? END_LENGTH : 0;
    uint64_t data = array + (uint64_t)strings->array_data;
    char bytes[3 * 2 * END_LENGTH], *end = append_characters(heap->memory, data, head, coder, bytes);
    end = append_characters(heap->memory, data + ((length - tail) << coder), tail, coder, end);
    if (end)
        escape_name(text, JAVA_TEXT_MAX, bytes, (size_t)(end - bytes), ESCAPE_TEXT);
    return end != NULL;
}
