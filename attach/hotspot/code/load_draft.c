#include "attach/hotspot/code/load_draft.h"

#include "attach/base/collections.h"
#include "attach/hotspot/code/java_methods.h"
#include "attach/hotspot/code/method_prefetch.h"
#include "attach/hotspot/code/scopes.h"

#define HEADS_SIZE (sizeof(struct wire_head) + sizeof(struct wire_load))

/* A damaged size must not cost more than the largest real code does. */
#define CODE_SIZE_MAX ((uint32_t)16 << 20)

static void pad(char **draft, size_t alignment)
{
    while (arrlenu(*draft) % alignment)
        arrput(*draft, '\0');
}

char *load_draft_begin(void)
{
    char *draft = NULL;
    memset(arraddnptr(draft, HEADS_SIZE), 0, HEADS_SIZE);
    return draft;
}

static void add_name(char **draft, const char *name, const char *file)
{
    append_bytes(draft, name, strlen(name) + 1);
    append_bytes(draft, file, strlen(file) + 1);
}

void load_draft_add_method(char **draft, struct load_method method)
{
    add_name(draft, method.name, method.file);
    append_bytes(draft, method.descriptor, strlen(method.descriptor) + 1);
}

char *load_draft_finish(char *draft, struct wire_load load, const struct inlining *tree,
                        const struct jvm_memory *code)
{
    pad(&draft, 4);
    load.names_size = (uint32_t)(arrlenu(draft) - HEADS_SIZE);
    if (tree) {
        load.scope_count = (uint16_t)tree->scope_count;
        load.range_count = tree->range_count;
        append_bytes(&draft, tree->scopes, tree->scope_count * sizeof(*tree->scopes));
        append_bytes(&draft, tree->ranges, tree->range_count * sizeof(*tree->ranges));
        append_bytes(&draft, tree->calls, tree->scope_count * sizeof(*tree->calls));
        pad(&draft, 4);
        load.flags |= LOAD_HAS_CALL_LINES | LOAD_MARKS_DOUBT;
    }
    size_t before_code = arrlenu(draft);
    if (code && load.size <= CODE_SIZE_MAX &&
        jvm_read(code, load.start, arraddnptr(draft, load.size), load.size))
        load.code_size = load.size;
    arrsetlen(draft, before_code + load.code_size);
    struct wire_head head = { .size = (uint32_t)(arrlenu(draft) - sizeof(head)), .type = WIRE_LOAD };
    memcpy(mempcpy(draft, &head, sizeof(head)), &load, sizeof(load));
    pad(&draft, 8);
    return draft;
}

char *load_draft_name(struct wire_load load, const char *name)
{
    char *draft = load_draft_begin();
    add_name(&draft, name, "");
    load.method_count = 1;
    load.scope_count = 0;
    load.range_count = load.code_size = 0;
    load.flags = 0;
    return load_draft_finish(draft, load, NULL, NULL);
}

void load_draft_submit(char *draft, struct load_sink sink, uint64_t time)
{
    struct wire_head *record = (struct wire_head *)draft;
    record->time = time;
    if (sink.take)
        sink.take(sink.context, record);
    arrfree(draft);
}

struct line_finder {
    struct code_reader *reader;
    const struct inlining *tree;
    const struct java_method *method; /* the last one, which the next is likely to be */
    int index;
};

static uint16_t find_line(void *context, uint16_t method, uint16_t bci)
{
    struct line_finder *finder = context;
    if (finder->index != method)
        finder->method = java_method_find(finder->reader, finder->tree->methods[method]);
    finder->index = method;
    return finder->method ? java_method_line(finder->method, bci) : 0;
}

/* Begins a draft with these methods. NULL if the first, which is the root, has no name. */
static char *draft_names(struct code_reader *reader, const uint64_t *methods, size_t count)
{
    char *draft = load_draft_begin();
    for (size_t i = 0; draft && i < count; i++) {
        if (i % PREFETCH_METHODS_MAX == 0)
            methods_prefetch(reader, methods + i, count - i);
        const struct java_method *method = java_method_find(reader, methods[i]);
        if (method || i > 0)
            load_draft_add_method(&draft, method ? java_method_names(method)
                                                 : (struct load_method){ UNKNOWN_METHOD, "", "" });
        else
            arrfree(draft);
    }
    return draft;
}

char *load_draft_method(struct code_reader *reader, const struct blob *blob, bool with_code)
{
    if (!blob->method || blob->code == blob->code_end)
        return NULL;
    struct inlining tree;
    bool has_tree = scopes_read_records(reader, blob, &tree) == 0 && blob->role != BLOB_NATIVE_METHOD &&
                    scopes_weigh(reader, blob, &tree) == 0;
    char *draft = has_tree ? draft_names(reader, tree.methods, tree.method_count)
                           : draft_names(reader, &blob->method, 1);
    if (!draft) {
        inlining_free(&tree);
        return NULL;
    }
    if (has_tree)
        inlining_turn_into_lines(&tree, find_line, &(struct line_finder){ reader, &tree, NULL, -1 });
    struct wire_load load = { blob->code,
                              (uint32_t)(blob->code_end - blob->code),
                              CODE_COMPILED,
                              blob->tier <= HIGHEST_TIER ? blob->tier : 0,
                              .replayed = true,
                              .flags = LOAD_HAS_DESCRIPTORS,
                              .method_count = has_tree ? (uint16_t)tree.method_count : 1 };
    draft = load_draft_finish(draft, load, has_tree ? &tree : NULL, with_code ? reader->live : NULL);
    inlining_free(&tree);
    return draft;
}

/* Not as replayed, which would leave smaller stubs of an earlier blob standing. */
char *load_draft_stub(struct code_reader *reader, const struct blob_piece *piece, bool with_code)
{
    char *draft = load_draft_begin();
    add_name(&draft, piece->name, "");
    struct wire_load load = { piece->start, (uint32_t)(piece->end - piece->start), CODE_STUB,
                              .method_count = 1 };
    return load_draft_finish(draft, load, NULL, with_code ? reader->live : NULL);
}
