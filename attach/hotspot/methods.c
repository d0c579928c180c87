#include "attach/hotspot/methods.h"

/* Returns the length, or 0. out holds UINT16_MAX bytes. */
static size_t read_symbol(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t symbol,
                          char *out)
{
    size_t size = jvm_read_number(memory, symbol, layout->symbol_length, 2);
    bool valid = size > 0 && jvm_read(memory, symbol + (uint64_t)layout->symbol_body, out, size) &&
                 !memchr(out, '\0', size); /* modified UTF-8 has no NUL, and most other memory has */
    return valid ? size : 0;
}

bool method_read_name(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t method,
                      char *name)
{
    static char class_name[UINT16_MAX], method_name[UINT16_MAX];
    uint64_t constants = jvm_read_number(memory, method, layout->method_const, 8),
             pool = jvm_read_number(memory, constants, layout->const_pool, 8),
             index = jvm_read_number(memory, constants, layout->const_name_index, 2);
    if (!pool || index == 0 || index >= jvm_read_number(memory, pool, layout->pool_length, 4))
        return false;
    uint64_t holder = jvm_read_number(memory, pool, layout->pool_holder, 8);
    size_t class_size =
        read_symbol(memory, layout, jvm_read_number(memory, holder, layout->class_name, 8), class_name);
    /* JDK 8 tags some slots in their lowest bit. */
    size_t method_size = read_symbol(
        memory, layout, jvm_read_number(memory, pool + 8 * index, layout->pool_size, 8) & ~(uint64_t)1,
        method_name);
    if (class_size == 0 || method_size == 0)
        return false;
    java_method_name(name, class_name, class_size, method_name, method_size);
    return true;
}

uint64_t methods_generation(const struct jvm_memory *memory, const struct vm_layout *layout)
{
    uint64_t heap = jvm_read_number(memory, 0, layout->collected_heap_address, 8);
    return jvm_read_number(memory, heap, layout->collection_count, 4);
}
