#include "attach/hotspot/code/code_table.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/java_methods.h"
#include "attach/hotspot/code/scopes.h"
#include "attach/hotspot/code/stubs.h"

/* The cache is read in batches: first the blobs, and then what names them, which is thus no older than they
 * are. A name is right if its blob is still there afterwards, since code goes before its class does. That
 * look is spared if no class was unloaded meanwhile, and the batch was too quick for a concurrent collector
 * to finish an unloading that it had counted before. */
#define BATCH_BLOBS_MAX 4096
#define QUICK_TIME (20 * MILLISECOND)

/* No address has these bits. */
#define BATCH_SHIFT 48

struct found_blob {
    struct blob blob;
    struct code_cursor after;
};

struct filler {
    struct code_reader *reader;
    struct symtab *tab;
    bool with_details, with_inlining;
    uint64_t batch; /* a Method* stands for one method only within a batch */
    struct found_blob *found;
};

/* Returns a reference, or NULL. */
static struct symbol *resolve(struct filler *filler, uint64_t method)
{
    uint64_t id = method ^ filler->batch << BATCH_SHIFT;
    struct method_text text;
    struct symbol *symbol =
        filler->with_inlining ? names_find_method(&filler->tab->names, id, filler->with_details) : NULL;
    if (!symbol && java_method_describe(filler->reader, method, filler->with_details, &text))
        symbol = names_add_method(&filler->tab->names, id, &text);
    return symbol;
}

static bool insert_inlined(struct filler *filler, const struct blob *blob)
{
    struct names *names = &filler->tab->names;
    struct inlining tree;
    struct symbol **methods = NULL, *next;
    bool is_whole = scopes_read_records(filler->reader, blob, &tree) == 0 && tree.scope_count > 1 &&
                    scopes_weigh(filler->reader, blob, &tree) == 0 && inlining_merge_calls(&tree) == 0;
    for (uint32_t i = 0; is_whole && i < tree.method_count; i++)
        if ((is_whole = (next = resolve(filler, tree.methods[i]))))
            arrput(methods, next);
    struct body *body = is_whole ? body_create(names, blob->code, &tree, methods) : NULL;
    is_whole = body && symtab_insert_body(filler->tab, blob->code_end - blob->code, body) == 0;
    body_release(names, body);
    for (size_t i = 0; i < arrlenu(methods); i++)
        names_release(names, methods[i]);
    arrfree(methods);
    inlining_free(&tree);
    return is_whole;
}

static void insert_method(struct filler *filler, const struct blob *blob)
{
    struct symbol *root = blob->method ? resolve(filler, blob->method) : NULL;
    if (root && !(filler->with_inlining && insert_inlined(filler, blob)))
        symtab_insert(filler->tab, blob->code, blob->code_end - blob->code, root);
    names_release(&filler->tab->names, root);
}

static void insert_stubs(struct filler *filler, const struct blob *blob)
{
    struct blob_piece piece;
    for (uint64_t address = blob->code; address < blob->code_end; address = piece.end) {
        stubs_piece_at(filler->reader, blob, address, &piece);
        if (*piece.name)
            symtab_insert_stub(filler->tab, piece.start, piece.end - piece.start, piece.name,
                               strlen(piece.name), 0);
    }
}

static void erase_gone(struct filler *filler, size_t count)
{
    page_cache_forget(filler->reader->pages);
    for (size_t i = 0; i < count; i++) {
        const struct blob *blob = &filler->found[i].blob;
        struct blob now;
        if (blob->is_method && !(code_cache_read(&filler->reader->cache, blob->start, &now) &&
                                 now.compile_id == blob->compile_id && now.method == blob->method))
            symtab_erase(filler->tab, blob->code, blob->code_end - blob->code);
    }
}

/* Returns the number of blobs that it had time for, and moves cursor past them. */
static size_t fill_batch(struct filler *filler, struct code_cursor *cursor, size_t limit)
{
    struct code_reader *reader = filler->reader;
    struct code_age age = reader->age;
    uint64_t began = clock_now();
    size_t found = 0, count = 0;
    page_cache_forget(reader->pages);
    while (found < limit && code_cache_next(&reader->cache, cursor, &filler->found[found].blob))
        filler->found[found++].after = *cursor;
    page_cache_forget(reader->pages);
    for (uint64_t end = clock_now() + QUICK_TIME / 2; count < found && (count % 64 < 63 || clock_now() < end);
         count++) {
        const struct blob *blob = &filler->found[count].blob;
        (blob->is_method ? insert_method : insert_stubs)(filler, blob);
        *cursor = filler->found[count].after;
    }
    code_reader_read_age(reader);
    if (reader->age.unloaded_classes != age.unloaded_classes ||
        reader->age.cleaning_cycles != age.cleaning_cycles || clock_now() > began + QUICK_TIME)
        erase_gone(filler, count);
    return count;
}

void code_table_fill(struct code_reader *reader, const struct style *style, struct symtab *tab)
{
    struct filler filler = { reader, tab, style_needs_details(style), style->unfold != UNFOLD_NONE };
    struct code_cursor cursor = { 0 };
    filler.found = must_realloc(NULL, BATCH_BLOBS_MAX * sizeof(*filler.found));
    code_reader_refresh(reader);
    code_reader_read_age(reader);
    for (size_t limit = BATCH_BLOBS_MAX / 4, count; (count = fill_batch(&filler, &cursor, limit));
         filler.batch++)
        limit = 2 * count < BATCH_BLOBS_MAX ? 2 * count : BATCH_BLOBS_MAX;
    free(filler.found);
}
