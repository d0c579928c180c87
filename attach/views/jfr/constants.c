#include "attach/views/jfr/constants.h"

#include "agent/shared/hash_set.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/load_record.h"
#include "attach/views/jfr/encoding.h"

#define KNOWN_BITS_MIN 12
#define KNOWN_BITS_MAX 18

/* Readers need a descriptor that parses. This is async-profiler's for native code, and claims no types but
 * shows as empty parentheses. */
#define UNKNOWN_DESCRIPTOR "()L;"

/* The lines and the bytecode indexes that JFR does not know are -1, as an int. */
#define NO_POSITION UINT32_MAX

/* JMC knows the names of all but the last, and async-profiler's converter knows them all by this order. */
enum frame_type { INTERPRETED, COMPILED, INLINED, NATIVE, CPP, KERNEL, C1_COMPILED, FRAME_TYPE_COUNT };

struct known_method {
    const char *name, *file, *descriptor;
    enum frame_kind kind;
    uint32_t id;
};

struct jfr_frame {
    uint32_t method, line;
    enum frame_type type;
};

static void make_known_table(struct jfr_constants *constants, unsigned bits)
{
    free(constants->known);
    constants->known = must_calloc((size_t)1 << bits, sizeof(*constants->known));
    constants->known_bits = bits;
    constants->misses = 0;
}

void jfr_constants_init(struct jfr_constants *constants, struct jfr_chunk *chunk)
{
    *constants = (struct jfr_constants){ chunk, .known_bits = KNOWN_BITS_MIN };
}

void jfr_constants_free(struct jfr_constants *constants)
{
    free(constants->known);
    arrfree(constants->frames);
    arrfree(constants->key);
}

void jfr_constants_begin_chunk(struct jfr_constants *constants)
{
    static const char *const types[FRAME_TYPE_COUNT] = { "Interpreted", "JIT compiled", "Inlined",
                                                         "Native",      "C++",          "Kernel",
                                                         "C1 compiled" };
    make_known_table(constants, constants->known_bits);
    for (size_t i = 0; i < FRAME_TYPE_COUNT; i++)
        jfr_chunk_add_constant(constants->chunk, JFR_FRAME_TYPE, types[i], JFR_VALUES({ .text = types[i] }));
}

uint32_t jfr_symbol(struct jfr_chunk *chunk, const char *text)
{
    return jfr_chunk_add_constant(chunk, JFR_SYMBOL, text, JFR_VALUES({ .text = text }));
}

/* A key is a string, and no encoded number above 0 has a zero byte. */
static void add_to_key(struct jfr_constants *constants, uint32_t number)
{
    jfr_put_number(&constants->key, (uint64_t)number + 1);
}

static const char *end_key(struct jfr_constants *constants, const char *text)
{
    append_bytes(&constants->key, text, strlen(text) + 1);
    return constants->key;
}

/* JMC tells threads apart by this id alone. So virtual threads never get a carrier's, and the id that a
 * thread has inside its container keeps its mark where another JVM could have that id too. */
static uint32_t os_id_of(const struct sample *sample, pid_t id, const char *name)
{
    if (thread_id_is_virtual(id))
        return (uint32_t)id;
    if (strcmp(name, VIRTUAL_THREADS) == 0)
        return VIRTUAL_THREAD_IDS + (uint32_t)sample->pid;
    bool may_clash = sample->jvm && sample->process && *sample->process->container;
    return (uint32_t)(may_clash ? id : id & ~FOREIGN_THREAD_IDS);
}

/* A recording has no Java ids of threads, and 0 says so. */
uint32_t jfr_thread(struct jfr_constants *constants, const struct sample *sample, pid_t id, const char *name)
{
    struct jfr_chunk *chunk = constants->chunk;
    uint32_t os_id = os_id_of(sample, id, name),
             group = sample->jvm ? jfr_chunk_add_constant(chunk, JFR_THREAD_GROUP, sample->jvm,
                                                          JFR_VALUES({ 0 }, { .text = sample->jvm }))
                                 : 0;
    arrclear(constants->key);
    add_to_key(constants, (uint32_t)sample->pid);
    add_to_key(constants, os_id);
    /* Two JVMs can have had one pid. */
    size_t label_size = sample->jvm ? strlen(sample->jvm) : 0;
    add_to_key(constants, (uint32_t)label_size);
    append_bytes(&constants->key, sample->jvm, label_size);
    return jfr_chunk_add_constant(chunk, JFR_THREAD, end_key(constants, name),
                                  JFR_VALUES({ .text = name }, { os_id }, { .text = name }, { 0 }, { group },
                                             { thread_id_is_virtual((pid_t)os_id) }));
}

/* name is as the JVM spells it. Its first package_size bytes are its package. */
static uint32_t class_named(struct jfr_chunk *chunk, const char *name, size_t package_size)
{
    uint32_t package = 0;
    if (package_size) {
        char *text = must_strndup(name, package_size);
        package = jfr_chunk_add_constant(chunk, JFR_PACKAGE, text, JFR_VALUES({ jfr_symbol(chunk, text) }));
        free(text);
    }
    return jfr_chunk_add_constant(chunk, JFR_CLASS, name,
                                  JFR_VALUES({ 0 }, { jfr_symbol(chunk, name) }, { package }));
}

/* Readers parse a name that begins with a bracket, and fail on any that is not like [J or [Ljava/io/File;. */
static uint32_t array_class(struct jfr_chunk *chunk, char *element, size_t dimensions)
{
    static const char *const primitives[] = { "Zboolean", "Bbyte", "Cchar",  "Sshort",
                                              "Iint",     "Jlong", "Ffloat", "Ddouble" };
    char letter = 'L', *name = NULL;
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (strcmp(element, primitives[i] + 1) == 0)
            letter = *primitives[i];
    memset(arraddnptr(name, dimensions), '[', dimensions);
    arrput(name, letter);
    if (letter == 'L') {
        append_bytes(&name, element, strcspn(element, ";"));
        arrput(name, ';');
    }
    arrput(name, '\0');
    uint32_t id = class_named(chunk, name, 0);
    arrfree(name);
    return id;
}

static bool cut_suffix(const char *text, size_t *size, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has_it = *size >= length && memcmp(text + *size - length, suffix, length) == 0;
    *size -= has_it ? length : 0;
    return has_it;
}

static uint32_t class_of_text(struct jfr_chunk *chunk, const char *text, size_t size)
{
    char buffer[NAME_PART_MAX + 1];
    size = escape_name(buffer, NAME_PART_MAX, text, size, ESCAPE_TEXT);
    char *name = buffer + strspn(buffer, "[");
    size_t dimensions = 0;
    size -= (size_t)(name - buffer);
    while (cut_suffix(name, &size, "[]"))
        dimensions++;
    name[size] = '\0';
    /* The locks NAME.class and NAME.<clinit> are in the package of NAME. */
    if (!cut_suffix(name, &size, ".class"))
        cut_suffix(name, &size, ".<clinit>");
    replace_byte(name, size, '.', '/');
    const char *slash = memrchr(name, '/', size);
    return dimensions ? array_class(chunk, name, dimensions)
                      : class_named(chunk, name, slash ? (size_t)(slash - name) : 0);
}

/* Older recordings name a lock that is an array nearly as the JVM does: [I, or [Ljava.lang.Object\x3b. */
uint32_t jfr_class(struct jfr_chunk *chunk, const char *name)
{
    size_t dimensions = strspn(name, "["), size = strlen(name + dimensions);
    const char *element = name + dimensions;
    if (dimensions && size == 1 && strchr("ZBCSIJFD", *element))
        return class_named(chunk, name, 0);
    if (!dimensions || *element != 'L' || !cut_suffix(element, &size, "\\x3b"))
        return class_of_text(chunk, name, strlen(name));
    char *text = must_strndup(element + 1, size - 1);
    replace_byte(text, size - 1, '.', '/');
    uint32_t id = array_class(chunk, text, dimensions);
    free(text);
    return id;
}

/* A native function stands in its library, as a method does in its class. */
static uint32_t library_class(struct jfr_chunk *chunk, const struct frame *frame)
{
    if (frame->kind == FRAME_KERNEL)
        return class_named(chunk, "kernel", 0);
    const char *file = frame->kind == FRAME_NATIVE || frame->kind == FRAME_JVM ? basename(frame->file) : "";
    file += strspn(file, "[");
    char *name = must_strndup(file, strcspn(file, "]"));
    uint32_t id = class_named(chunk, name, 0);
    free(name);
    return id;
}

static uint32_t descriptor_of(struct jfr_chunk *chunk, const struct frame *frame)
{
    char text[JAVA_NAME_MAX + 1];
    escape_name(text, JAVA_NAME_MAX, frame->descriptor, strlen(frame->descriptor), ESCAPE_TEXT);
    return jfr_symbol(chunk, *text && !strstr(text, ELLIPSIS) ? text : UNKNOWN_DESCRIPTOR);
}

static uint32_t add_method(struct jfr_chunk *chunk, const struct frame *frame)
{
    char *text = must_strndup(frame->name, frame_plain_size(frame)), key[64];
    const char *dot = frame_kind_is_java(frame->kind) && *text != '[' ? strrchr(text, '.') : NULL;
    uint32_t class = dot ? class_of_text(chunk, text, (size_t)(dot - text)) : library_class(chunk, frame),
             name = jfr_symbol(chunk, dot ? dot + 1 : text), descriptor = descriptor_of(chunk, frame);
    free(text);
    snprintf(key, sizeof(key), "%u %u %u", class, name, descriptor);
    return jfr_chunk_add_constant(chunk, JFR_METHOD, key, JFR_VALUES({ class }, { name }, { descriptor }));
}

static uint32_t method_of(struct jfr_constants *constants, const struct frame *frame)
{
    if (constants->misses >> constants->known_bits && constants->known_bits < KNOWN_BITS_MAX)
        make_known_table(constants, constants->known_bits + 2);
    uint64_t key =
        (uintptr_t)frame->descriptor + (uintptr_t)frame->file + frame->kind + ((uint64_t)frame->number << 32);
    struct known_method *known = &constants->known[hash_slot(key, constants->known_bits)];
    if (known->name == frame->name && known->file == frame->file && known->descriptor == frame->descriptor &&
        known->kind == frame->kind)
        return known->id;
    constants->misses++;
    *known = (struct known_method){ frame->name, frame->file, frame->descriptor, frame->kind,
                                    add_method(constants->chunk, frame) };
    return known->id;
}

static bool is_truncated(const struct frame *root)
{
    return root->kind == FRAME_OTHER &&
           (strcmp(root->name, TRUNCATED_STACK) == 0 || strcmp(root->name, BROKEN_STACK) == 0);
}

uint32_t jfr_stack(struct jfr_constants *constants, const struct frame *frames, size_t count)
{
    static const enum frame_type types[FRAME_KIND_COUNT] = {
        [FRAME_JAVA] = COMPILED,   [FRAME_C1] = C1_COMPILED,          [FRAME_C2] = COMPILED,
        [FRAME_INLINED] = INLINED, [FRAME_INTERPRETED] = INTERPRETED, [FRAME_NATIVE] = NATIVE,
        [FRAME_JVM] = CPP,         [FRAME_KERNEL] = KERNEL,           [FRAME_OTHER] = NATIVE,
        [FRAME_CLASS] = NATIVE
    };
    /* `jfr view` fails on a stack without frames. */
    static const struct frame no_stack = { NO_STACK, "", .kind = FRAME_OTHER, .descriptor = "" };
    frames = count ? frames : &no_stack;
    count = count ? count : 1;

    arrclear(constants->key);
    arrsetlen(constants->frames, count);
    for (size_t i = 0; i < count; i++) {
        struct jfr_frame frame = { method_of(constants, &frames[i]), frames[i].line, types[frames[i].kind] };
        add_to_key(constants, frame.method);
        add_to_key(constants, frame.line);
        add_to_key(constants, frame.type);
        constants->frames[i] = frame;
    }
    uint32_t id;
    if (jfr_chunk_find(constants->chunk, JFR_STACK_TRACE, end_key(constants, ""), &id))
        return id;
    char **out = &constants->chunk->pools[JFR_STACK_TRACE].bytes;
    jfr_put_number(out, is_truncated(&frames[count - 1]));
    jfr_put_number(out, count);
    for (const struct jfr_frame *frame = constants->frames; frame < constants->frames + count; frame++) {
        jfr_put_number(out, frame->method);
        jfr_put_number(out, frame->line ? frame->line : NO_POSITION);
        jfr_put_number(out, NO_POSITION);
        jfr_put_number(out, frame->type);
    }
    return id;
}
