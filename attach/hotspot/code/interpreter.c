#include "attach/hotspot/code/interpreter.h"

#include "attach/base/collections.h"

#define CODELETS_MAX 4096

/* From JDK 26 on, the entries of native methods have the longer description. */
static bool is_method_entry(const struct interpreter *interpreter, uint64_t codelet)
{
    char text[sizeof("native method entry point")] = "";
    uint64_t description =
        jvm_read_number(interpreter->memory, codelet, interpreter->layout->codelet_description, 8);
    return jvm_read(interpreter->memory, description, text, sizeof(text) - 1) &&
           strstr(text, "method entry point");
}

static struct code_range read_code(const struct interpreter *interpreter)
{
    const struct vm_layout *layout = interpreter->layout;
    uint64_t queue = jvm_read_number(interpreter->memory, 0, layout->interpreter_address, 8),
             at = jvm_read_number(interpreter->memory, queue, layout->queue_buffer, 8);
    return (struct code_range){ at, at + jvm_read_number(interpreter->memory, queue, layout->queue_end, 4) };
}

bool interpreter_has_grown(const struct interpreter *interpreter)
{
    return read_code(interpreter).end > interpreter->code.end;
}

void interpreter_locate(struct interpreter *interpreter)
{
    const struct vm_layout *layout = interpreter->layout;
    interpreter->code = read_code(interpreter);
    uint64_t at = interpreter->code.start;
    interpreter->call_stub_return =
        jvm_read_number(interpreter->memory, 0, layout->call_stub_return_address, 8);
    arrclear(interpreter->method_entries);
    for (int i = 0; i < CODELETS_MAX && at < interpreter->code.end; i++) {
        struct code_range codelet = { at, at + jvm_read_number(interpreter->memory, at, layout->codelet_size,
                                                               4) };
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

void interpreter_free(struct interpreter *interpreter)
{
    arrfree(interpreter->method_entries);
}
