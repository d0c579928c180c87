#include "agent/table.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/pool.h"
#include "agent/shared/options.h"
#include "agent/vm.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct symtab tab;
static bool active, with_details, is_refilling;
static atomic_bool with_inlining;
static uint64_t dropped_code, dropped_inlining, refills;

bool table_start(const struct style *style, uint64_t memory_cap)
{
    bool inlining = style->unfold != UNFOLD_NONE, details = style_needs_details(style);
    pthread_mutex_lock(&lock);
    if (!tab.names.budget) {
        symtab_init(&tab, DEFAULT_MEMORY_CAP);
        tab.budget.allocator = &pool_allocator;
    }
    bool replay = !active || (inlining && !with_inlining) || (details && !with_details);
    if (memory_cap) {
        replay |= memory_cap > tab.budget.limit && dropped_code + dropped_inlining > 0;
        tab.budget.limit = memory_cap;
    }
    if (tab.budget.used > tab.budget.limit) {
        symtab_clear(&tab);
        replay = is_refilling = true;
    }
    if (replay)
        dropped_code = dropped_inlining = 0;
    active = true;
    with_details |= details;
    if (inlining)
        with_inlining = true;
    pthread_mutex_unlock(&lock);
    return replay;
}

void table_end_replay(void)
{
    pthread_mutex_lock(&lock);
    refills += is_refilling;
    is_refilling = false;
    pthread_mutex_unlock(&lock);
}

void table_stop(void)
{
    pthread_mutex_lock(&lock);
    active = with_details = false;
    with_inlining = false;
    dropped_code = dropped_inlining = 0;
    symtab_clear(&tab);
    tab.budget.limit = DEFAULT_MEMORY_CAP;
    pthread_mutex_unlock(&lock);
}

/* Names matter more than inline ranges. Returns true if it is worth trying again. */
static bool make_room(void)
{
    size_t dropped = symtab_drop_inlining(&tab);
    dropped_inlining += dropped;
    return dropped > 0;
}

/* Returns a reference or NULL. Gives up the lock to ask the JVM, so the agent may have stopped afterwards. */
static struct symbol *resolve(uint64_t method_id, bool is_root)
{
    bool details = with_details;
    struct symbol *symbol = names_find_method(&tab.names, method_id, details);
    if (symbol || !active)
        return symbol;

    struct method_text text;
    pthread_mutex_unlock(&lock);
    int rc = vm_describe_method(method_id, details, &text);
    pthread_mutex_lock(&lock);
    if (rc == 0) {
        do
            symbol = names_add_method(&tab.names, method_id, &text);
        while (!symbol && is_root && make_room());
    }
    pthread_mutex_unlock(&lock);
    vm_free_method(&text);
    pthread_mutex_lock(&lock);
    return symbol;
}

static int insert_inlined(uint64_t start, uint32_t size, const struct inlining *tree)
{
    struct symbol **methods = malloc(tree->method_count * sizeof(struct symbol *));
    if (!methods)
        return -ENOMEM;
    uint32_t count = 0;
    while (count < tree->method_count && (methods[count] = resolve(tree->methods[count], false)))
        count++;
    bool whole = active && count == tree->method_count;
    struct body *body = whole ? body_create(&tab.names, start, tree, methods) : NULL;
    int rc = body ? symtab_insert_body(&tab, size, body) : -ENOMEM;
    body_release(&tab.names, body);
    while (count > 0)
        names_release(&tab.names, methods[--count]);
    free(methods);
    return rc;
}

static void insert_plain(uint64_t start, uint32_t size, struct symbol *root)
{
    while (root) {
        if (symtab_insert(&tab, start, size, root) == 0)
            return;
        if (!make_room())
            break;
    }
    symtab_erase(&tab, start, size);
    dropped_code++;
}

bool table_add_plain_method(uint64_t method_id, uint64_t start, uint32_t size)
{
    if (with_inlining)
        return false;
    pthread_mutex_lock(&lock);
    struct symbol *root = resolve(method_id, true);
    /* A request may have asked for the ranges meanwhile, and its replay may have put them here already. */
    bool suffices = !with_inlining;
    if (active && suffices)
        insert_plain(start, size, root);
    names_release(&tab.names, root);
    pthread_mutex_unlock(&lock);
    return suffices;
}

void table_add_method(uint64_t method_id, uint64_t start, uint32_t size, const struct inlining *tree)
{
    pthread_mutex_lock(&lock);
    struct symbol *root = resolve(method_id, true);
    bool needs_body = root && with_inlining && (!tree || tree->scope_count > 1);
    bool inserted = needs_body && tree && insert_inlined(start, size, tree) == 0;
    if (active && !inserted) {
        dropped_inlining += needs_body;
        insert_plain(start, size, root);
    }
    names_release(&tab.names, root);
    pthread_mutex_unlock(&lock);
}

void table_add_stub(const char *name, size_t name_size, uint64_t start, uint32_t size, uint64_t replay)
{
    pthread_mutex_lock(&lock);
    while (active && symtab_insert_stub(&tab, start, size, name, name_size, replay) < 0) {
        if (!make_room()) {
            dropped_code++;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

int table_write(const struct style *style, enum map_parts parts, map_sink *sink, void *context)
{
    pthread_mutex_lock(&lock);
    uint64_t refills_before = refills;
    pthread_mutex_unlock(&lock);
    int rc = map_write(&tab, &lock, style, parts, sink, context);
    pthread_mutex_lock(&lock);
    bool is_whole = !is_refilling && refills == refills_before;
    pthread_mutex_unlock(&lock);
    return rc < 0 || is_whole ? rc : -ECANCELED;
}

uint64_t table_changes(void)
{
    pthread_mutex_lock(&lock);
    uint64_t changes = tab.spans.changes;
    pthread_mutex_unlock(&lock);
    return changes;
}

void table_describe(struct wire_status *status)
{
    pthread_mutex_lock(&lock);
    status->active = active;
    status->inline_ranges = with_inlining;
    status->methods = tab.method_spans;
    status->stubs = tab.stub_spans;
    status->memory = tab.budget.used;
    status->memory_cap = tab.budget.limit;
    status->dropped_code = dropped_code;
    status->dropped_inlining = dropped_inlining;
    pthread_mutex_unlock(&lock);
}
