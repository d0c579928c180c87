#include "attach/code/code_table.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/code/java_methods.h"
#include "attach/code/scopes.h"
#include "attach/code/stubs.h"

/* A method's name is right if no class was unloaded while it was read. So the cache is read in batches, and
 * one is read again if the count has changed. A concurrent collector frees classes some time after it counts
 * them, so a batch must also be quick. */
#define BATCH_BLOBS 512
#define BATCH_TIME_MAX (20 * MILLISECOND)
#define ATTEMPTS_MAX 8

/* No address has these bits. */
#define AGE_SHIFT 56

struct filler {
    struct code_reader *reader;
    struct symtab *tab;
    bool with_details, with_inlining;
    uint64_t retries; /* keeps names that were read before one apart from those after */
};

/* Returns a reference, or NULL. */
static struct symbol *resolve(struct filler *filler, uint64_t method)
{
    uint64_t id = method ^ filler->retries << AGE_SHIFT;
    struct method_text text;
    struct symbol *symbol = names_find_method(&filler->tab->names, id, filler->with_details);
    if (!symbol && java_method_describe(filler->reader, method, filler->with_details, &text))
        symbol = names_add_method(&filler->tab->names, id, &text);
    return symbol;
}

static bool insert_inlined(struct filler *filler, const struct blob *blob)
{
    struct names *names = &filler->tab->names;
    struct inlining tree;
    struct symbol **methods = NULL, *next;
    bool is_whole = scopes_read(filler->reader, blob, &tree) == 0 && tree.scope_count > 1;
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

/* Returns false if the names may be wrong; *methods, an stb array, then has their blobs. */
static bool fill_batch(struct filler *filler, struct code_cursor *cursor, struct blob **methods,
                       bool *has_more)
{
    struct code_reader *reader = filler->reader;
    uint64_t unloaded = reader->age.unloaded_classes, began = clock_now();
    struct blob blob;
    page_cache_forget(reader->pages);
    arrclear(*methods);
    for (int i = 0; i < BATCH_BLOBS && (i % 16 < 15 || clock_now() < began + BATCH_TIME_MAX / 4) &&
                    (*has_more = code_cache_next(&reader->cache, cursor, &blob));
         i++) {
        if (blob.is_method) {
            insert_method(filler, &blob);
            arrput(*methods, blob);
        } else {
            insert_stubs(filler, &blob);
        }
    }
    code_reader_read_age(reader);
    return reader->age.unloaded_classes == unloaded && clock_now() < began + BATCH_TIME_MAX;
}

size_t code_table_fill(struct code_reader *reader, const struct style *style, struct symtab *tab)
{
    struct filler filler = { reader, tab, style_needs_details(style), style->unfold != UNFOLD_NONE };
    struct code_cursor cursor = { 0 };
    struct blob *methods = NULL;
    size_t left_out = 0;
    code_reader_refresh(reader);
    code_reader_read_age(reader);
    bool has_more = true;
    for (int attempt = 1; has_more; attempt++) {
        struct code_cursor start = cursor;
        if (fill_batch(&filler, &cursor, &methods, &has_more)) {
            attempt = 0;
            continue;
        }
        filler.retries++;
        for (size_t i = 0; i < arrlenu(methods); i++)
            symtab_erase(tab, methods[i].code, methods[i].code_end - methods[i].code);
        if (attempt < ATTEMPTS_MAX) {
            cursor = start;
            has_more = true;
        } else {
            left_out += arrlenu(methods);
            attempt = 0;
        }
    }
    arrfree(methods);
    return left_out;
}
