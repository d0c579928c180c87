#include "attach/hotspot/code/java_methods.h"

#include "attach/base/collections.h"
#include "attach/hotspot/code/kotlin_classes.h"

#define KNOWN_METHODS_MAX 65536
#define SMALL_METHODS_MAX 1024

struct method_head {
    uint64_t constants, pool;
    uint16_t name_index, signature_index;
};

static struct method_head read_head(const struct code_reader *reader, uint64_t method)
{
    uint64_t constants = jvm_read_number(reader->memory, method, reader->vm.method_const, 8);
    return (struct method_head){
        constants, jvm_read_number(reader->memory, constants, reader->vm.const_pool, 8),
        (uint16_t)jvm_read_number(reader->memory, constants, reader->vm.const_name_index, 2),
        (uint16_t)jvm_read_number(reader->memory, constants, reader->layout.const_signature_index, 2)
    };
}

static bool read_source(const struct code_reader *reader, uint64_t pool, char *out)
{
    const struct code_layout *layout = &reader->layout;
    uint64_t holder = jvm_read_number(reader->memory, pool, reader->vm.pool_holder, 8);
    bool is_in_pool = layout->pool_source_index != VM_MISSING;
    uint64_t index = is_in_pool ? jvm_read_number(reader->memory, pool, layout->pool_source_index, 2)
                                : jvm_read_number(reader->memory, holder, layout->class_source_index, 2);
    pool = is_in_pool ? pool : jvm_read_number(reader->memory, holder, layout->class_pool, 8);
    return symbol_read_from_pool(reader->memory, &reader->vm, pool, index, out) > 0;
}

/* Lines of the source file, or 0 where there is none. */
static struct method_line *read_lines(const struct code_reader *reader, struct method_head head,
                                      const char *source)
{
    struct method_line *lines = line_table_read(reader, head.constants);
    const struct kotlin_lines *kotlin =
        lines && is_kotlin_source(source) ? kotlin_class_lines(reader, head.pool, source) : NULL;
    if (!kotlin)
        return lines;
    uint16_t last = 0;
    for (size_t i = 0; i < arrlenu(lines); i++)
        last = lines[i].line > last ? lines[i].line : last;
    uint16_t *real = kotlin_real_lines(kotlin, last);
    for (size_t i = 0; i < arrlenu(lines); i++)
        lines[i].line = real ? real[lines[i].line] : 0;
    free(real);
    return lines;
}

/* out gets what JVMTI gives: Ljava/lang/String;, and for a hidden class a dot before its number. */
static bool read_class(const struct code_reader *reader, uint64_t pool, char *out)
{
    uint64_t holder = jvm_read_number(reader->memory, pool, reader->vm.pool_holder, 8);
    size_t size = symbol_read(reader->memory, &reader->vm,
                              jvm_read_number(reader->memory, holder, reader->vm.class_name, 8), out + 1);
    char *plus = memrchr(out + 1, '+', size);
    if (plus && strncmp(plus, "+0x", 3) == 0 && strspn(plus + 3, "0123456789abcdef") == 16)
        *plus = '.';
    out[0] = 'L';
    memcpy(out + 1 + size, ";", 2);
    return size > 0;
}

/* The texts last until the next call. The signature is NULL if it is not wanted, or cannot be read. */
static bool read_names(const struct code_reader *reader, struct method_head head, bool with_signature,
                       struct last_class *class, struct method_text *text)
{
    static char name[SYMBOL_MAX + 1], signature[SYMBOL_MAX + 1];
    *text = (struct method_text){ class->signature, name };
    if (!symbol_read_from_pool(reader->memory, &reader->vm, head.pool, head.name_index, name))
        return false;
    if (class->pool != head.pool)
        class->pool = read_class(reader, head.pool, class->signature) ? head.pool : 0;
    if (!class->pool)
        return false;
    if (with_signature &&
        symbol_read_from_pool(reader->memory, &reader->vm, head.pool, head.signature_index, signature) &&
        *signature == '(')
        text->signature = signature;
    method_text_generalise(text);
    return true;
}

bool java_method_describe(struct code_reader *reader, uint64_t method, bool with_details,
                          struct last_class *class, struct method_text *text)
{
    static char source[SYMBOL_MAX + 1];
    struct method_head head = read_head(reader, method);
    if (!read_names(reader, head, with_details, class, text) || (with_details && !text->signature))
        return false;
    if (with_details) {
        struct method_line *lines =
            read_source(reader, head.pool, source) ? read_lines(reader, head, source) : NULL;
        for (size_t i = 0; i < arrlenu(lines) && !text->first_line; i++)
            text->first_line = lines[i].line;
        text->source_file = text->first_line ? source : NULL;
        arrfree(lines);
    }
    return true;
}

void java_method_free(struct java_method *method)
{
    if (!method)
        return;
    free(method->name);
    free(method->file);
    free(method->descriptor);
    arrfree(method->lines);
    free(method);
}

static struct java_method *read_method(struct code_reader *reader, struct method_head head)
{
    static char source[SYMBOL_MAX + 1];
    static struct last_class class;
    struct method_text text;
    class.pool = 0;
    if (!read_names(reader, head, true, &class, &text))
        return NULL;
    char name[JAVA_NAME_MAX + 1], file[NAME_PART_MAX + 1] = "", descriptor[NAME_PART_MAX + 1] = "";
    size_t size = java_method_name(name, text.class_signature, strlen(text.class_signature), text.name,
                                   strlen(text.name));
    if (!read_source(reader, head.pool, source))
        *source = '\0';
    escape_name(file, NAME_PART_MAX, source, strlen(source), ESCAPE_FRAME);
    if (text.signature)
        escape_name(descriptor, NAME_PART_MAX, text.signature, strlen(text.signature), ESCAPE_SIGNATURE);
    struct java_method *method = must_realloc(NULL, sizeof(*method));
    *method = (struct java_method){ must_strndup(name, size),
                                    must_strndup(file, sizeof(file)),
                                    must_strndup(descriptor, sizeof(descriptor)),
                                    read_lines(reader, head, source),
                                    head.constants + (uint64_t)reader->layout.const_size,
                                    bytecode_size_of(reader, head.constants),
                                    head.pool,
                                    head.name_index,
                                    head.signature_index };
    return method;
}

struct java_method *java_method_read(struct code_reader *reader, uint64_t method)
{
    return read_method(reader, read_head(reader, method));
}

/* Redefining a class frees its methods without a count, so each find compares what lies there now. */
const struct java_method *java_method_find(struct code_reader *reader, uint64_t method)
{
    if (hmlenu(reader->methods) >= (reader->is_low_overhead ? SMALL_METHODS_MAX : KNOWN_METHODS_MAX))
        java_methods_forget(reader);
    struct method_head head = read_head(reader, method);
    struct java_method *known = hmget(reader->methods, method);
    if (known && known->bytecode == head.constants + (uint64_t)reader->layout.const_size &&
        known->pool == head.pool && known->name_index == head.name_index &&
        known->signature_index == head.signature_index &&
        known->bytecode_size == bytecode_size_of(reader, head.constants))
        return known;
    java_method_free(known);
    known = read_method(reader, head);
    hmput(reader->methods, method, known);
    return known;
}

/* A class file may list its lines in any order. */
uint16_t java_method_line(const struct java_method *method, int bci)
{
    const struct method_line *best = NULL;
    bci = bci < 0 ? 0 : bci;
    for (const struct method_line *line = method->lines; line && line < method->lines + arrlen(method->lines);
         line++)
        if (line->first_bci <= bci && (!best || line->first_bci > best->first_bci))
            best = line;
    return best ? best->line : 0;
}

/* It is an address, except during a collection on JDK 8. */
uint16_t java_method_line_at(const struct java_method *method, uint64_t position)
{
    uint64_t bci = position && position < method->bytecode_size ? position : position - method->bytecode;
    return bci < method->bytecode_size ? java_method_line(method, (int)bci) : 0;
}

void java_methods_forget(struct code_reader *reader)
{
    for (ptrdiff_t i = 0; i < hmlen(reader->methods); i++)
        java_method_free(reader->methods[i].value);
    hmfree(reader->methods);
}
