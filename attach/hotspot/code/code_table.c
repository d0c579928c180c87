#include "attach/hotspot/code/code_table.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/java_methods.h"
#include "attach/hotspot/code/scopes.h"
#include "attach/hotspot/code/stubs.h"

/* The cache is read in batches: first the blobs, and then what names them, which is thus no older than they
 * are. A name is right if its blob is still there afterwards, since code goes before its class does. That
 * look is spared if no class was unloaded meanwhile, and the batch was too quick for a concurrent collector
 * to finish an unloading that it had counted before. */
#define QUICK_TIME (20 * MILLISECOND)
#define BATCH_BLOBS_MIN 128
#define BATCH_BLOBS_MAX 4096

/* No address has these bits. */
#define BATCH_SHIFT 48

/* For sorting methods by address. */
#define BUCKET_COUNT 2048
#define BUCKET_SPAN 65536

struct filler {
    struct code_reader *reader;
    struct symtab *tab;
    bool with_details, with_inlining;
    uint64_t batch; /* a Method* stands for one method only within a batch */

    /* The next method is often of the same class as the last, and then shares its name. */
    struct last_class class;
    struct symbol *last_method; /* a reference, or NULL */
    uint64_t last_pool;         /* of that method */

    size_t count;
    struct blob blobs[BATCH_BLOBS_MAX];
    struct symbol *roots[BATCH_BLOBS_MAX]; /* for each blob, a reference or NULL */

    /* The blobs' Method*, roughly in order of address, and the index of each one's blob. */
    uint64_t methods[BATCH_BLOBS_MAX];
    uint16_t owners[BATCH_BLOBS_MAX];
};

/* Takes over symbol, which may be NULL. */
static void set_last_method(struct filler *filler, struct symbol *symbol)
{
    names_release(&filler->tab->names, filler->last_method);
    filler->last_method = symbol;
    filler->last_pool = symbol ? filler->class.pool : 0;
}

/* Returns a reference, or NULL. */
static struct symbol *resolve(struct filler *filler, uint64_t method)
{
    uint64_t id = filler->with_inlining ? method ^ filler->batch << BATCH_SHIFT : NO_METHOD_ID;
    struct method_text text;
    struct symbol *symbol = names_find_method(&filler->tab->names, id, filler->with_details);
    if (symbol || !java_method_describe(filler->reader, method, filler->with_details, &filler->class, &text))
        return symbol;
    if (filler->class.pool == filler->last_pool)
        text.owner = filler->last_method->owner;
    symbol = names_add_method(&filler->tab->names, id, &text);
    if (symbol && !text.owner)
        set_last_method(filler, names_retain(symbol));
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

static size_t bucket_of(uint64_t method)
{
    return method / BUCKET_SPAN % BUCKET_COUNT;
}

/* A counting sort, as qsort would take longer than it saves. Returns the number of methods. */
static size_t sort_methods(struct filler *filler)
{
    uint16_t starts[BUCKET_COUNT + 1] = { 0 };
    for (size_t i = 0; i < filler->count; i++)
        starts[bucket_of(filler->blobs[i].method) + 1] += filler->blobs[i].method != 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        starts[i + 1] += starts[i];
    for (size_t i = 0; i < filler->count; i++) {
        uint64_t method = filler->blobs[i].method;
        if (!method)
            continue;
        size_t place = starts[bucket_of(method)]++;
        filler->methods[place] = method;
        filler->owners[place] = (uint16_t)i;
    }
    return starts[BUCKET_COUNT];
}

/* Methods that lie close together share pages, and so do their classes and names. In the order of their code,
 * each of those pages would be read several times. */
static void resolve_roots(struct filler *filler)
{
    struct page_cache *pages = filler->reader->pages;
    memset(filler->roots, 0, filler->count * sizeof(*filler->roots));
    for (size_t i = 0, count = sort_methods(filler); i < count; i++) {
        if (!page_cache_holds(pages, filler->methods[i]))
            page_cache_prefetch(pages, filler->methods + i, count - i);
        filler->roots[filler->owners[i]] = resolve(filler, filler->methods[i]);
    }
}

/* Takes over root, which may be NULL. */
static void insert_method(struct filler *filler, const struct blob *blob, struct symbol *root)
{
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

static void erase_gone(struct filler *filler)
{
    struct page_cache *pages = filler->reader->pages;
    uint64_t starts[BATCH_BLOBS_MAX];
    for (size_t i = 0; i < filler->count; i++)
        starts[i] = filler->blobs[i].start;
    page_cache_forget(pages);
    for (size_t i = 0; i < filler->count; i++) {
        const struct blob *blob = &filler->blobs[i];
        struct blob now;
        if (!page_cache_holds(pages, blob->start))
            page_cache_prefetch(pages, starts + i, filler->count - i);
        if (blob->is_method && !(code_cache_read(&filler->reader->cache, blob->start, &now) &&
                                 now.compile_id == blob->compile_id && now.method == blob->method))
            symtab_erase(filler->tab, blob->code, blob->code_end - blob->code);
    }
}

/* Takes up to limit blobs, and moves cursor past them. Returns the time that it took to read and name them.
 */
static uint64_t fill_batch(struct filler *filler, struct code_cursor *cursor, size_t limit)
{
    struct code_reader *reader = filler->reader;
    struct code_age age = reader->age;
    uint64_t began = clock_now();
    page_cache_forget(reader->pages);
    for (filler->count = 0; filler->count < limit && code_cache_next(&reader->cache, reader->pages, cursor,
                                                                     &filler->blobs[filler->count]);)
        filler->count++;
    page_cache_forget(reader->pages);
    resolve_roots(filler);
    for (size_t i = 0; i < filler->count; i++) {
        if (filler->blobs[i].is_method)
            insert_method(filler, &filler->blobs[i], filler->roots[i]);
        else
            insert_stubs(filler, &filler->blobs[i]);
    }
    set_last_method(filler, NULL);
    filler->class.pool = 0;
    code_reader_read_age(reader);
    uint64_t time = clock_now() - began;
    if (reader->age.unloaded_classes != age.unloaded_classes ||
        reader->age.cleaning_cycles != age.cleaning_cycles || time > QUICK_TIME)
        erase_gone(filler);
    return time;
}

void code_table_fill(struct code_reader *reader, const struct style *style, struct symtab *tab)
{
    struct filler *filler = must_calloc(1, sizeof(*filler));
    struct code_cursor cursor = { 0 };
    filler->reader = reader;
    filler->tab = tab;
    filler->with_details = style_needs_details(style);
    filler->with_inlining = style->unfold != UNFOLD_NONE;
    code_reader_refresh(reader);
    code_reader_read_age(reader);
    for (size_t limit = BATCH_BLOBS_MAX / 4;; filler->batch++) {
        uint64_t time = fill_batch(filler, &cursor, limit);
        if (filler->count < limit)
            break;
        /* At this pace, the next batch takes half of the time that counts as quick. */
        limit = MIN(MAX(limit * (QUICK_TIME / 2) / (time + 1), BATCH_BLOBS_MIN), BATCH_BLOBS_MAX);
    }
    free(filler);
}
