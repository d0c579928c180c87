#include "attach/hotspot/code/stubs.h"

#include "agent/shared/adapter_name.h"
#include "attach/base/collections.h"

#define NAME_SIZE 256
#define LISTED_STUBS_MAX 4096

#define DISPATCH_BLOB "vtable chunks"
#define DISPATCH_BUCKETS 256
#define DISPATCH_STUBS_MAX 65536

/* A dispatch stub has no size of its own, and reaches to the next. This much of the last one is surely its
 * own.
 */
#define VTABLE_STUB_SIZE_MIN 16
#define ITABLE_STUB_SIZE_MIN 64

/* HotSpot's VtableStub, which its code follows. */
struct dispatch_head {
    uint64_t next;
    int16_t index, error_offsets[2];
    uint8_t is_vtable;
};
_Static_assert(sizeof(struct dispatch_head) == 16, "as in the JVM");

static void read_text(const struct code_reader *reader, uint64_t address, char text[NAME_SIZE])
{
    size_t size = 0;
    while (size < NAME_SIZE - 1 && jvm_read(reader->memory, address + size, &text[size], 1) && text[size])
        size++;
    text[size] = '\0';
}

/* Each span owns its name, so none may be cut in two. */
static void add_stub(struct code_reader *reader, uint64_t start, uint64_t end, const char *name)
{
    const struct code_heap *heap = code_cache_heap_of(&reader->cache, start);
    if (!heap || end <= start || end > heap->end || !*name)
        return;
    for (const struct span *old; (old = spans_from(&reader->stubs, start)) && old->start < end;)
        spans_erase(&reader->stubs, old->start, old->size);
    spans_cover(&reader->stubs, start, end - start, must_format("%s", name), false);
}

/* A StubCodeDesc is the next one, a group, a name, on JDK 8 a number, and the code's start and end. */
static void read_listed_stubs(struct code_reader *reader)
{
    if (reader->has_fresh_stubs || !reader->layout.stub_list)
        return;
    reader->has_fresh_stubs = true;
    code_cache_locate(&reader->cache);
    size_t start = reader->vm.heap_address == VM_MISSING ? 3 : 4;
    uint64_t words[6] = { jvm_read_number(reader->memory, reader->layout.stub_list, 0, 8) };
    for (int i = 0;
         i < LISTED_STUBS_MAX && words[0] && jvm_read(reader->memory, words[0], words, (start + 2) * 8);
         i++) {
        const struct span *known = spans_at(&reader->stubs, words[start]);
        char name[NAME_SIZE];
        if (known)
            continue;
        read_text(reader, words[2], name);
        add_stub(reader, words[start], words[start + 1], name);
    }
}

struct dispatch_stub {
    uint64_t head;
    bool is_vtable;
};

static int compare_heads(const void *a, const void *b)
{
    return COMPARE(((const struct dispatch_stub *)a)->head, ((const struct dispatch_stub *)b)->head);
}

static void read_dispatch_stubs(struct code_reader *reader)
{
    uint64_t buckets[DISPATCH_BUCKETS];
    if (reader->has_fresh_dispatch_stubs || !reader->layout.dispatch_stub_table ||
        !jvm_read(reader->memory, reader->layout.dispatch_stub_table, buckets, sizeof(buckets)))
        return;
    reader->has_fresh_dispatch_stubs = true;
    struct dispatch_stub *stubs = NULL;
    struct dispatch_head head;
    for (size_t i = 0; i < DISPATCH_BUCKETS; i++)
        for (uint64_t at = buckets[i];
             arrlen(stubs) < DISPATCH_STUBS_MAX && code_cache_holds(&reader->cache, at) &&
             jvm_read(reader->memory, at, &head, sizeof(head)) && head.is_vtable <= 1;
             at = head.next)
            arrput(stubs, ((struct dispatch_stub){ at, head.is_vtable }));
    arrsort(stubs, compare_heads);
    struct blob blob = { 0 };
    for (size_t i = 0; i < arrlenu(stubs); i++) {
        uint64_t start = stubs[i].head + sizeof(head);
        if (stubs[i].head >= blob.end && !code_cache_read(&reader->cache, stubs[i].head, &blob))
            blob.end = 0;
        bool is_last = i + 1 == arrlenu(stubs) || stubs[i + 1].head >= blob.end;
        uint64_t end = !is_last ? stubs[i + 1].head
                                : start + (stubs[i].is_vtable ? VTABLE_STUB_SIZE_MIN : ITABLE_STUB_SIZE_MIN);
        if (end <= blob.end)
            add_stub(reader, start, end, stubs[i].is_vtable ? "vtable stub" : "itable stub");
    }
    arrfree(stubs);
}

void stubs_piece_at(struct code_reader *reader, const struct blob *blob, uint64_t address,
                    struct blob_piece *piece)
{
    char blob_name[NAME_SIZE];
    read_text(reader, blob->name, blob_name);
    if (strcmp(blob_name, DISPATCH_BLOB) == 0)
        read_dispatch_stubs(reader);
    else
        read_listed_stubs(reader);
    const struct span *stub = spans_from(&reader->stubs, address);
    piece->is_stub = stub && stub->start <= address;
    uint64_t end = !stub ? UINT64_MAX : piece->is_stub ? span_end(stub) : stub->start;
    const char *name = piece->is_stub ? stub->value : blob->role == BLOB_ADAPTERS ? ADAPTERS_NAME : blob_name;
    piece->start = address;
    piece->end = end < blob->code_end ? end : blob->code_end;
    escape_name(piece->name, NAME_PART_MAX, name, strlen(name), ESCAPE_FRAME);
}

uint64_t stubs_find(struct code_reader *reader, bool (*is_wanted)(const char *name))
{
    read_listed_stubs(reader);
    for (struct span *stub = spans_from(&reader->stubs, 0); stub; stub = span_next(stub))
        if (is_wanted(stub->value))
            return stub->start;
    return 0;
}
