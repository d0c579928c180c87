#include "tests/unit/fake_virtual.h"

#include <stdio.h>

#include "attach/base/collections.h"
#include "tests/unit/fake_jvm.h"

#define HEADER 16
#define ARRAY_HEADER 24
#define INITIALISED 4
#define MAP "java/util/concurrent/ConcurrentHashMap"
#define VM "jdk/internal/vm/"

/* The JVM's variables, and the members of a Klass, in words. */
enum { ZERO = 1, HEAP, COLLECTIONS, IS_COLLECTING, NEWEST_CLASS, THREAD_LIST, KNOWN_CLASSES, VARIABLES = 32 };
enum { NAME, SUPER, LAYOUT, POOL, FIELDS, MIRROR_HANDLE, INIT_STATE, LOADER, NEXT, MIRROR, CLASS_WORDS };
#define WORDS(word) ((int64_t)8 * (word))

/* Fields in capitals are static. */
static const struct declaration {
    const char *name, *super, *fields[9];
} declarations[] = {
    { "java/lang/Thread", NULL, { "name", "eetop", "tid", "parkBlocker", "headStackableScopes" } },
    { "java/lang/VirtualThread",
      "lang/Thread",
      { "state", "carrierThread", "cont", "NEW", "UNPARKED", "PARKED", "TERMINATED" } },
    { "java/lang/String", NULL, { "value", "coder" } },
    { "[B" },
    { "[Ljava/lang/Object;" },
    { "java/lang/ref/Reference", NULL, { "referent" } },
    { VM "Continuation", NULL, { "tail" } },
    { VM "StackChunk", NULL, { "parent", "size", "sp", "bottom", "flags" } },
    { VM "StackableScope", NULL, { "previous" } },
    { VM "ThreadContainers", NULL, { "CONTAINER_REGISTRY", "ROOT_CONTAINER" } },
    { VM "TrackingRootContainer", NULL, { "VTHREADS" } },
    { "java/util/concurrent/ThreadPerTaskExecutor", "StackableScope", { "threads" } },
    { "jdk/internal/misc/ThreadFlock", NULL, { "threads" } },
    { "jdk/internal/misc/ThreadFlock$ThreadContainerImpl", "StackableScope", { "flock" } },
    { MAP, NULL, { "table", "baseCount" } },
    { MAP "$CollectionView", NULL, { "map" } },
    { MAP "$Node", NULL, { "hash", "key", "next" } },
    { MAP "$ForwardingNode", "$Node", { "nextTable" } },
    { MAP "$TreeBin", "$Node", { "first" } },
};

struct fake_type {
    const struct declaration *declared;
    const struct fake_type *super;
    uint64_t class;
    size_t first_field, size; /* in bytes */
};

static bool read_memory(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct fake_virtual *fake = (struct fake_virtual *)port;
    fake->reads++;
    if (fake->before_read)
        fake->before_read(fake, address);
    return fake_memory_read(fake->memory, fake->size, address, out, size);
}

static uint64_t allocate(struct fake_virtual *fake, size_t size)
{
    uint64_t address = fake->used;
    fake->used += (size + 7) / 8 * 8;
    if (fake->used > fake->size)
        abort();
    return address;
}

uint64_t *fake_virtual_word(struct fake_virtual *fake, uint64_t address)
{
    return (uint64_t *)(void *)(fake->memory + address);
}

static const struct fake_type *type_named(const struct fake_virtual *fake, const char *end)
{
    for (const struct fake_type *type = fake->types;; type++) {
        size_t length = strlen(type->declared->name);
        if (length >= strlen(end) && strcmp(type->declared->name + length - strlen(end), end) == 0)
            return type;
    }
}

uint64_t fake_virtual_class(struct fake_virtual *fake, const char *class)
{
    return type_named(fake, class)->class;
}

static uint64_t make_symbol(struct fake_virtual *fake, const char *text)
{
    uint64_t symbol = allocate(fake, 2 + strlen(text) + 1);
    fake->memory[symbol] = (uint8_t)strlen(text);
    stpcpy((char *)fake->memory + symbol + 2, text);
    return symbol;
}

static uint64_t make_object(struct fake_virtual *fake, const struct fake_type *type, size_t size)
{
    uint64_t object = allocate(fake, size);
    *fake_virtual_word(fake, object + 8) = type->class;
    return object;
}

/* A class's own instance serves as its java.lang.Class. In a stream of fields, each number is one more. */
static void define(struct fake_virtual *fake, struct fake_type *type)
{
    const struct declaration *declared = type->declared;
    type->super = declared->super ? type_named(fake, declared->super) : NULL;
    type->size = type->first_field = type->super ? type->super->size : HEADER;
    type->class = allocate(fake, WORDS(CLASS_WORDS));
    uint64_t *class = fake_virtual_word(fake, type->class);
    class[POOL] = allocate(fake, 8 * (2 + COUNT_OF(declared->fields)));
    class[FIELDS] = allocate(fake, 6 + 5 * COUNT_OF(declared->fields));
    uint64_t *pool = fake_virtual_word(fake, class[POOL]);
    uint8_t *stream = fake->memory + class[FIELDS], count = 0;
    for (; declared->fields[count]; count++, type->size += 8) {
        pool[count + 2] = make_symbol(fake, declared->fields[count]);
        const uint8_t field[] = { count + 2, 1, (uint8_t)(type->size + 1),
                                  *declared->fields[count] < 'a' ? 9 : 1, 1 };
        memcpy(stream + 6 + sizeof(field) * count, field, sizeof(field));
    }
    pool[0] = count + 1U;
    memcpy(stream, (const uint8_t[]){ 2 + 5 * count, 0, 0, 0, count + 1, 1 }, 6);
    class[NAME] = make_symbol(fake, declared->name);
    class[SUPER] = type->super ? type->super->class : 0;
    class[LAYOUT] = *declared->name != '['
                        ? type->size
                        : (declared->name[1] == 'L' ? 0x80U : 0xc0U) << 24 | ARRAY_HEADER << 16;
    class[MIRROR_HANDLE] = type->class + WORDS(MIRROR);
    class[MIRROR] = make_object(fake, type, type->size);
    class[INIT_STATE] = INITIALISED;
    class[LOADER] = WORDS(NEWEST_CLASS);
    class[NEXT] = *fake_virtual_word(fake, WORDS(NEWEST_CLASS));
    *fake_virtual_word(fake, WORDS(NEWEST_CLASS)) = type->class;
}

uint64_t fake_virtual_new(struct fake_virtual *fake, const char *class)
{
    const struct fake_type *type = type_named(fake, class);
    return make_object(fake, type, type->size);
}

uint64_t *fake_virtual_field(struct fake_virtual *fake, uint64_t object, const char *name)
{
    const struct fake_type *type = fake->types;
    while (type->class != *fake_virtual_word(fake, object + 8))
        type++;
    for (; type; type = type->super)
        for (size_t i = 0; type->declared->fields[i]; i++)
            if (strcmp(type->declared->fields[i], name) == 0)
                return fake_virtual_word(fake, object + type->first_field + 8 * i);
    abort();
}

static uint64_t wrap(struct fake_virtual *fake, const char *class, const char *field, uint64_t value)
{
    uint64_t object = fake_virtual_new(fake, class);
    *fake_virtual_field(fake, object, field) = value;
    return object;
}

static void set_static(struct fake_virtual *fake, const char *class, const char *field, uint64_t value)
{
    *fake_virtual_field(fake, *fake_virtual_word(fake, fake_virtual_class(fake, class) + WORDS(MIRROR)),
                        field) = value;
}

static uint64_t make_array(struct fake_virtual *fake, const char *class, uint32_t length, size_t element_size)
{
    uint64_t array = make_object(fake, type_named(fake, class), ARRAY_HEADER + length * element_size);
    *fake_virtual_word(fake, array + HEADER) = length;
    return array;
}

uint64_t fake_virtual_array(struct fake_virtual *fake, uint32_t length)
{
    return make_array(fake, "Object;", length, 8);
}

uint64_t *fake_virtual_element(struct fake_virtual *fake, uint64_t array, uint32_t index)
{
    return fake_virtual_word(fake,
                             array + ARRAY_HEADER + 8 * (index % *fake_virtual_word(fake, array + HEADER)));
}

static uint64_t make_set(struct fake_virtual *fake, uint32_t bins)
{
    return wrap(fake, "View", "map", wrap(fake, "HashMap", "table", fake_virtual_array(fake, bins)));
}

uint64_t *fake_virtual_table(struct fake_virtual *fake, uint64_t set)
{
    return fake_virtual_field(fake, *fake_virtual_field(fake, set, "map"), "table");
}

static void link_node(struct fake_virtual *fake, uint64_t table, uint32_t hash, uint64_t member)
{
    uint64_t node = wrap(fake, "$Node", "key", member), *bin = fake_virtual_element(fake, table, hash);
    *fake_virtual_field(fake, node, "hash") = hash;
    *fake_virtual_field(fake, node, "next") = *bin;
    *bin = node;
}

void fake_virtual_add(struct fake_virtual *fake, uint64_t set, uint32_t hash, uint64_t member)
{
    link_node(fake, *fake_virtual_table(fake, set), hash, member);
    ++*fake_virtual_field(fake, *fake_virtual_field(fake, set, "map"), "baseCount");
}

uint64_t fake_virtual_start(struct fake_virtual *fake, uint64_t set, uint32_t id)
{
    char name[16];
    uint32_t length = (uint32_t)snprintf(name, sizeof(name), "t%u", id);
    uint64_t thread = wrap(fake, "VirtualThread", "state", FAKE_PARKED),
             bytes = make_array(fake, "[B", length, 1), chunk = fake_virtual_new(fake, "StackChunk"),
             stack = allocate(fake, WORDS(6));
    memcpy(fake->memory + bytes + ARRAY_HEADER, name, length);
    *fake_virtual_field(fake, chunk, "size") = *fake_virtual_field(fake, chunk, "bottom") = 6;
    *fake_virtual_field(fake, chunk, "sp") = 4;
    *fake_virtual_word(fake, stack + WORDS(3)) = FAKE_PC;
    *fake_virtual_word(fake, stack + WORDS(4)) = id;
    *fake_virtual_field(fake, thread, "tid") = id;
    *fake_virtual_field(fake, thread, "name") = wrap(fake, "String", "value", bytes);
    *fake_virtual_field(fake, thread, "cont") = wrap(fake, "Continuation", "tail", chunk);
    fake_virtual_add(fake, set, id ^ id >> 16, thread);
    return thread;
}

uint64_t fake_virtual_executor(struct fake_virtual *fake, uint32_t hash, uint32_t bins)
{
    uint64_t set = make_set(fake, bins);
    fake_virtual_add(fake, fake->registry, hash,
                     wrap(fake, "Reference", "referent", wrap(fake, "Executor", "threads", set)));
    return set;
}

uint64_t fake_virtual_scope(struct fake_virtual *fake, uint64_t owner, uint32_t bins)
{
    uint64_t set = make_set(fake, bins),
             scope = wrap(fake, "Impl", "flock", wrap(fake, "ThreadFlock", "threads", set)),
             *head = fake_virtual_field(fake, owner, "headStackableScopes");
    *fake_virtual_field(fake, scope, "previous") = *head;
    *head = scope;
    return set;
}

void fake_virtual_resize(struct fake_virtual *fake, uint64_t set, uint32_t count)
{
    uint64_t *table = fake_virtual_table(fake, set), length = *fake_virtual_word(fake, *table + HEADER),
             next = fake_virtual_array(fake, 2 * (uint32_t)length),
             moved = wrap(fake, "ForwardingNode", "nextTable", next);
    *fake_virtual_field(fake, moved, "hash") = (uint32_t)-1;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t *bin = fake_virtual_element(fake, *table, i);
        for (uint64_t node = *bin; node; node = *fake_virtual_field(fake, node, "next"))
            link_node(fake, next, (uint32_t)*fake_virtual_field(fake, node, "hash"),
                      *fake_virtual_field(fake, node, "key"));
        *bin = moved;
    }
    if (count == length)
        *table = next;
}

static struct java_threads *open_java(const struct fake_virtual *fake)
{
    const struct thread_layout layout = {
        .vm = { .pool_size = 8, .symbol_body = 2, .collected_heap_address = WORDS(HEAP) },
        .list_address = WORDS(THREAD_LIST),
        .thread_count_address = WORDS(ZERO),
        .owner_id = VM_MISSING,
        .thread_class_address = WORDS(KNOWN_CLASSES),
        .string_class_address = WORDS(KNOWN_CLASSES + 2),
        .class_super = WORDS(SUPER),
        .class_layout = WORDS(LAYOUT),
        .class_pool = WORDS(POOL),
        .class_mirror = WORDS(MIRROR_HANDLE),
        .init_state = WORDS(INIT_STATE),
        .initialised = INITIALISED,
        .class_loader_data = WORDS(LOADER),
        .next_class = WORDS(NEXT),
        .field_array = VM_MISSING,
        .field_stream = WORDS(FIELDS),
        .is_collecting = 8,
    };
    return java_threads_create(&fake->port, &layout);
}

void fake_virtual_open(struct fake_virtual *fake, size_t size, uint32_t bins)
{
    *fake = (struct fake_virtual){ { read_memory },
                                   must_calloc(1, size),
                                   size,
                                   WORDS(VARIABLES),
                                   .types = must_calloc(COUNT_OF(declarations), sizeof(*fake->types)),
                                   .collections = WORDS(COLLECTIONS),
                                   .is_collecting = WORDS(IS_COLLECTING) };
    *fake_virtual_word(fake, WORDS(HEAP)) = WORDS(COLLECTIONS);
    for (size_t i = 0; i < COUNT_OF(declarations); i++) {
        fake->types[i].declared = &declarations[i];
        define(fake, &fake->types[i]);
        *fake_virtual_word(fake, WORDS(KNOWN_CLASSES + i)) = fake->types[i].class;
    }
    for (int i = 0; i <= FAKE_TERMINATED - FAKE_NEW; i++)
        set_static(fake, "VirtualThread", declarations[1].fields[3 + i], FAKE_NEW + (uint64_t)i);
    set_static(fake, "RootContainer", "VTHREADS", fake->root_set = make_set(fake, bins));
    set_static(fake, "ThreadContainers", "CONTAINER_REGISTRY", fake->registry = make_set(fake, bins));
    set_static(fake, "ThreadContainers", "ROOT_CONTAINER", fake_virtual_new(fake, "RootContainer"));
    fake->java = open_java(fake);
    fake->threads = virtual_threads_create(fake->java);
}

void fake_virtual_close(struct fake_virtual *fake)
{
    virtual_threads_free(fake->threads);
    java_threads_free(fake->java);
    free(fake->types);
    free(fake->memory);
}
