#include "tests/unit/fake_threads.h"

#include "attach/base/collections.h"
#include "tests/unit/fake_jvm.h"

#define IN_THREAD(member) offsetof(struct fake_thread, member)
#define IN_CLASS(member) offsetof(struct fake_class, member)
#define BLOCKED 0x401
#define RUNNABLE 0x5

enum { NAME = FAKE_CLASS_COUNT, EETOP, STATUS, VALUE, CODER };

static bool read_memory(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct fake_threads *fake = (struct fake_threads *)port;
    address &= ~(GOOD_COLOUR | STALE_COLOUR);
    if (fake->before_read)
        fake->before_read(fake, address);
    return fake_memory_read(&fake->memory, sizeof(fake->memory), address, out, size);
}

static void add_field(struct fake_class *class, bool is_modern, unsigned symbol, size_t offset,
                      bool is_static)
{
    unsigned access = is_static ? 8 : 0;
    /* In a stream each number is one more. The flag for a generic signature adds the last. */
    const uint8_t stream[] = { (uint8_t)(symbol + 2), 1,     (uint8_t)(offset + 1),
                               (uint8_t)(access + 1), 4 + 1, 9 };
    const uint16_t slots[6] = { (uint16_t)access, (uint16_t)(symbol + 1), 0, 0, (uint16_t)(offset << 2 | 1) };
    size_t size = is_modern ? sizeof(stream) : sizeof(slots), start = is_modern ? 2 : 0;
    memcpy(class->field_data.bytes + start + size * class->field_count++,
           is_modern ? (const void *)stream : slots, size);
    class->field_data.size = (uint32_t)(start + size * class->field_count);
    if (is_modern)
        memcpy(class->field_data.bytes, (const uint8_t[]){ (uint8_t)(class->field_count + 1), 1 }, 2);
}

static void fill_classes(struct thread_memory *memory, bool is_modern)
{
    static const char *const symbols[] = {
        "java/lang/Thread", "java/lang/String", "[B", "name", "eetop", "threadStatus", "value", "coder"
    };
    memory->pool.length = COUNT_OF(memory->pool.slots);
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        memory->symbols[i].length =
            (uint16_t)(stpcpy(memory->symbols[i].body, symbols[i]) - memory->symbols[i].body);
        memory->pool.slots[i + 1] = IN_THREADS(symbols[i]);
    }
    for (size_t i = 0; i < FAKE_CLASS_COUNT; i++)
        memory->classes[i] =
            (struct fake_class){ IN_THREADS(symbols[i]), 0, offsetof(struct fake_bytes, text) << 16,
                                 IN_THREADS(pool), IN_THREADS(classes[i].field_data) };
    struct fake_class *thread = &memory->classes[THREAD_CLASS], *string = &memory->classes[STRING_CLASS];
    add_field(thread, is_modern, NAME, 0, true);
    add_field(thread, is_modern, NAME, offsetof(struct fake_object, name), false);
    add_field(thread, is_modern, EETOP, offsetof(struct fake_object, native_thread), false);
    add_field(thread, is_modern, STATUS, offsetof(struct fake_object, status), false);
    add_field(string, is_modern, VALUE, offsetof(struct fake_string, value), false);
    add_field(string, is_modern, CODER, offsetof(struct fake_string, coder), false);
}

void fake_threads_fill(struct fake_threads *fake, bool is_modern)
{
    static const char *const names[] = { "order-service-worker-api", "order-service-worker-batch" };
    struct thread_memory *memory = &fake->memory;
    *fake = (struct fake_threads){ { read_memory } };
    *memory = (struct thread_memory){
        0,
        IN_THREADS(list),
        IN_THREADS(threads[1]),
        2,
        IN_THREADS(heap),
        IN_THREADS(classes[THREAD_CLASS]),
        IN_THREADS(classes[STRING_CLASS]),
        .list = { 2, IN_THREADS(list.threads), { IN_THREADS(threads[0]), IN_THREADS(threads[1]) } },
        .monitor = { IN_THREADS(strings[1]), is_modern ? 31 : IN_THREADS(threads[1]) },
        .heap.forwarding_map = IN_THREADS(z.map),
        .z = { IN_THREADS(z.good_pointer),
               IN_THREADS(z.good),
               IN_THREADS(z.stale),
               GOOD_COLOUR,
               STALE_COLOUR,
               { IN_THREADS(z.start) },
               0,
               3,
               1 },
    };
    fill_classes(memory, is_modern);
    for (size_t i = 0; i < 2; i++) {
        memory->threads[i] = (struct fake_thread){ i ? IN_THREADS(threads[0]) : 0, IN_THREADS(objects[i]),
                                                   IN_THREADS(threads[i].id),      FAKE_THREAD_ID + i,
                                                   0x20000 + i * 0x10000,          0x10000,
                                                   i ? 0 : IN_THREADS(monitor),    30 + i,
                                                   IN_THREAD(lock_stack) };
        memory->objects[i] =
            (struct fake_object){ 1, IN_THREADS(classes[THREAD_CLASS]), IN_THREADS(strings[i]),
                                  IN_THREADS(threads[i]), i ? RUNNABLE : BLOCKED };
        memory->strings[i] =
            (struct fake_string){ 1, IN_THREADS(classes[STRING_CLASS]), IN_THREADS(bytes[i]) };
        memory->bytes[i] = (struct fake_bytes){ 1, IN_THREADS(classes[BYTES_CLASS]), strlen(names[i]) };
        stpcpy(memory->bytes[i].text, names[i]);
    }
}

struct java_threads *fake_threads_open(const struct fake_threads *fake, bool is_modern,
                                       enum collector collector)
{
    const struct thread_layout layout = {
        .vm = { .pool_size = 8, .symbol_body = 2, .collected_heap_address = IN_THREADS(heap_pointer) },
        .first_thread_address = is_modern ? VM_MISSING : (int64_t)IN_THREADS(first_thread),
        .list_address = is_modern ? (int64_t)IN_THREADS(list_pointer) : VM_MISSING,
        .thread_count_address = IN_THREADS(count),
        .list_threads = 8,
        .thread_object = IN_THREAD(object),
        .os_thread = IN_THREAD(os_thread),
        .stack_base = IN_THREAD(stack_base),
        .stack_size = IN_THREAD(stack_size),
        .pending_monitor = IN_THREAD(pending_monitor),
        .waiting_monitor = IN_THREAD(pending_monitor),
        .monitor_owner = 8,
        .owner_id = is_modern ? (int64_t)IN_THREAD(owner_id) : VM_MISSING,
        .stack_locker = VM_MISSING,
        .lock_stack_top = IN_THREAD(lock_stack_top),
        .lock_stack_base = IN_THREAD(lock_stack),
        .virtual_thread = VM_MISSING,
        .thread_class_address = IN_THREADS(thread_class),
        .string_class_address = IN_THREADS(string_class),
        .class_super = IN_CLASS(super),
        .class_layout = IN_CLASS(layout),
        .class_pool = IN_CLASS(pool),
        .field_array = is_modern ? VM_MISSING : (int64_t)IN_CLASS(fields),
        .field_stream = is_modern ? (int64_t)IN_CLASS(fields) : VM_MISSING,
        .field_count = IN_CLASS(field_count),
        .collector = collector,
        .has_narrow_references = is_modern && collector < COLLECTOR_Z,
        .reference_base_address = IN_THREADS(zero),
        .reference_shift_address = IN_THREADS(zero),
        .class_base_address = IN_THREADS(zero),
        .class_shift_address = IN_THREADS(zero),
        .is_collecting = 8,
        .z = { .globals_address = IN_THREADS(z.globals),
               .bad_mask = 8,
               .stale_mask = 8,
               .heap_size = 128,
               .table_map = 16,
               .page_forwarding = is_modern ? VM_MISSING : 0,
               .forwarding_shift = 8,
               .forwarding_length = 16,
               .forwarding_size = 24 },
    };
    struct java_threads *threads = java_threads_create(&fake->port, &layout);
    if (threads)
        thread_list_update(&threads->list);
    return threads;
}
