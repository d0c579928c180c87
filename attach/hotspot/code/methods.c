#include "attach/hotspot/code/methods.h"

#include "attach/base/collections.h"
#include "attach/hotspot/hsperfdata.h"

/* One read takes most symbols whole. It stays within a page, as the next may not exist. */
#define SYMBOL_READ_SIZE 128
#define PAGE 4096

size_t symbol_read(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t symbol,
                   char *out)
{
    char start[SYMBOL_READ_SIZE];
    size_t body = (size_t)layout->symbol_body,
           got = PAGE - symbol % PAGE < sizeof(start) ? PAGE - symbol % PAGE : sizeof(start);
    uint16_t size;
    *out = '\0';
    if (body > got || (size_t)layout->symbol_length + sizeof(size) > body ||
        !jvm_read(memory, symbol, start, got))
        return 0;
    memcpy(&size, start + layout->symbol_length, sizeof(size));
    if (size <= got - body)
        memcpy(out, start + body, size);
    else if (!jvm_read(memory, symbol + body, out, size))
        return 0;
    out[size] = '\0';
    return strlen(out) == size ? size : 0; /* modified UTF-8 has no NUL, and most other memory has */
}

size_t symbol_read_from_pool(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t pool,
                             uint64_t index, char *out)
{
    bool is_valid = pool && index > 0 && index < jvm_read_number(memory, pool, layout->pool_length, 4);
    *out = '\0';
    /* JDK 8 tags some slots in their lowest bit. */
    return is_valid
               ? symbol_read(memory, layout,
                             jvm_read_number(memory, pool + 8 * index, layout->pool_size, 8) & ~(uint64_t)1,
                             out)
               : 0;
}

bool method_read_name(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t method,
                      char *name)
{
    static char class_name[SYMBOL_MAX + 1], method_name[SYMBOL_MAX + 1];
    uint64_t constants = jvm_read_number(memory, method, layout->method_const, 8),
             pool = jvm_read_number(memory, constants, layout->const_pool, 8),
             index = jvm_read_number(memory, constants, layout->const_name_index, 2);
    size_t method_size = symbol_read_from_pool(memory, layout, pool, index, method_name);
    if (method_size == 0)
        return false;
    uint64_t holder = jvm_read_number(memory, pool, layout->pool_holder, 8);
    size_t class_size =
        symbol_read(memory, layout, jvm_read_number(memory, holder, layout->class_name, 8), class_name);
    if (class_size > 0)
        java_method_name(name, class_name, class_size, method_name, method_size);
    return class_size > 0;
}

struct method_parts method_read_parts(const struct jvm_memory *memory, const struct vm_layout *layout,
                                      uint64_t method)
{
    uint64_t constants = jvm_read_number(memory, method, layout->method_const, 8),
             pool = jvm_read_number(memory, constants, layout->const_pool, 8);
    return (struct method_parts){ constants, 8 * jvm_read_number(memory, constants, layout->const_words, 4),
                                  jvm_read_number(memory, pool, layout->pool_cache, 8) };
}

uint64_t methods_find_unload_count(const struct jvm_memory *memory, const struct vm_layout *layout)
{
    struct live_counters counters = live_counters_read(memory, layout);
    uint64_t address = live_counters_number(&counters, "java.cls.unloadedClasses");
    free(counters.copy.bytes);
    return address;
}

uint64_t methods_read_collection_count(const struct jvm_memory *memory, const struct vm_layout *layout)
{
    uint64_t heap = jvm_read_number(memory, 0, layout->collected_heap_address, 8);
    return jvm_read_number(memory, heap, layout->collection_count, 4);
}
