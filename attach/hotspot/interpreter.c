#include "attach/hotspot/interpreter.h"

#include "agent/shared/clock.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

#define CODELETS_MAX 4096
#define INVENTED_SIZE 16
#define METHODS_MAX 200000

/* A Method* can come to mean another method once a collection has unloaded its class. Concurrent collectors
 * do that some time after they count the collection, so names also expire. */
#define NAME_LIFETIME (500 * MILLISECOND)

static uint64_t read_number(const struct interpreter *interpreter, uint64_t base, int64_t offset, size_t size)
{
    return vm_read_number(interpreter->memory, base + (uint64_t)offset, size);
}

static bool is_method_entry(const struct interpreter *interpreter, uint64_t codelet)
{
    static const char wanted[] = "method entry point";
    char text[sizeof(wanted) - 1];
    return vm_read(interpreter->memory,
                   read_number(interpreter, codelet, interpreter->layout->codelet_description, 8), text,
                   sizeof(text)) &&
           memcmp(text, wanted, sizeof(text)) == 0;
}

void interpreter_locate(struct interpreter *interpreter)
{
    const struct vm_layout *layout = interpreter->layout;
    uint64_t queue = read_number(interpreter, 0, layout->interpreter_address, 8),
             at = read_number(interpreter, queue, layout->queue_buffer, 8);
    interpreter->code = (struct code_range){ at, at + read_number(interpreter, queue, layout->queue_end, 4) };
    interpreter->call_stub_return = read_number(interpreter, 0, layout->call_stub_return_address, 8);
    arrclear(interpreter->method_entries);
    for (int i = 0; i < CODELETS_MAX && at < interpreter->code.end; i++) {
        struct code_range codelet = { at, at + read_number(interpreter, at, layout->codelet_size, 4) };
        if (codelet.end <= at)
            break;
        if (is_method_entry(interpreter, at))
            arrput(interpreter->method_entries, codelet);
        at = codelet.end;
    }
}

const struct code_range *interpreter_entry_at(const struct interpreter *interpreter, uint64_t pc)
{
    for (size_t i = 0; i < arrlenu(interpreter->method_entries); i++)
        if (code_range_holds(interpreter->method_entries[i], pc))
            return &interpreter->method_entries[i];
    return NULL;
}

uint64_t interpreter_invent_address(struct interpreter *interpreter, const char *name, enum code_kind kind)
{
    if (!interpreter->addresses)
        sh_new_arena(interpreter->addresses);
    uint64_t address = shget(interpreter->addresses, name);
    if (address)
        return address;
    address = INVENTED_START + INVENTED_SIZE * shlenu(interpreter->addresses);
    shput(interpreter->addresses, name, address);
    struct wire_load load = {
        .start = address, .size = INVENTED_SIZE, .kind = (uint8_t)kind, .replayed = true
    };
    history_write_name(interpreter->history, load, interpreter->history->last_time, name);
    return address;
}

/* Returns the length, or 0. out holds UINT16_MAX bytes. */
static size_t read_symbol(const struct interpreter *interpreter, uint64_t symbol, char *out)
{
    size_t size = read_number(interpreter, symbol, interpreter->layout->symbol_length, 2);
    bool valid =
        size > 0 &&
        vm_read(interpreter->memory, symbol + (uint64_t)interpreter->layout->symbol_body, out, size) &&
        !memchr(out, '\0', size); /* modified UTF-8 has no NUL, and most other memory has */
    return valid ? size : 0;
}

static uint64_t look_up(struct interpreter *interpreter, uint64_t method)
{
    static char class_name[UINT16_MAX], method_name[UINT16_MAX], name[JAVA_NAME_MAX + 1];
    const struct vm_layout *layout = interpreter->layout;
    uint64_t constants = read_number(interpreter, method, layout->method_const, 8),
             pool = read_number(interpreter, constants, layout->const_pool, 8),
             index = read_number(interpreter, constants, layout->const_name_index, 2);
    if (!pool || index == 0 || index >= read_number(interpreter, pool, layout->pool_length, 4))
        return 0;
    uint64_t holder = read_number(interpreter, pool, layout->pool_holder, 8);
    size_t class_size =
        read_symbol(interpreter, read_number(interpreter, holder, layout->class_name, 8), class_name);
    /* JDK 8 tags some slots in their lowest bit. */
    size_t method_size = read_symbol(
        interpreter, read_number(interpreter, pool + 8 * index, layout->pool_size, 8) & ~(uint64_t)1,
        method_name);
    if (class_size == 0 || method_size == 0)
        return 0;
    java_method_name(name, class_name, class_size, method_name, method_size);
    return interpreter_invent_address(interpreter, name, CODE_INTERPRETED);
}

uint64_t interpreter_method_address(struct interpreter *interpreter, uint64_t method, uint64_t time)
{
    if (method == 0 || method % 8 != 0)
        return 0;
    const struct vm_layout *layout = interpreter->layout;
    if (time != interpreter->collections_time) {
        interpreter->collections_time = time;
        uint64_t heap = read_number(interpreter, 0, layout->collected_heap_address, 8);
        interpreter->collections = read_number(interpreter, heap, layout->collection_count, 4);
    }
    struct known_method known = hmget(interpreter->methods, method);
    if (known.address && known.collections == interpreter->collections &&
        time < known.checked + NAME_LIFETIME)
        return known.address;

    /* If the class has gone since the sample, or the whole JVM, the last name is still the right one. */
    uint64_t address = look_up(interpreter, method);
    known = (struct known_method){ address ? address : known.address, time, interpreter->collections };
    if (hmlen(interpreter->methods) >= METHODS_MAX)
        hmfree(interpreter->methods);
    if (address)
        hmput(interpreter->methods, method, known);
    return known.address;
}

void interpreter_free(struct interpreter *interpreter)
{
    arrfree(interpreter->method_entries);
    hmfree(interpreter->methods);
    shfree(interpreter->addresses);
}
