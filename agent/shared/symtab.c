#include "agent/shared/symtab.h"

#include <errno.h>

static int compare_spans(const struct span *a, const struct span *b)
{
    return a->start < b->start ? -1 : a->start > b->start;
}

// NOLINTNEXTLINE: the body of this macro is libbsd's
RB_GENERATE_INTERNAL(span_tree, span, link, compare_spans, __attribute__((unused)) static)

void symtab_init(struct symtab *tab, size_t max_bytes)
{
    *tab = (struct symtab){ .budget.limit = max_bytes };
    names_init(&tab->names, &tab->budget);
}

struct span *symtab_from(struct symtab *tab, uint64_t address)
{
    struct span *found = NULL;
    for (struct span *span = RB_ROOT(&tab->spans); span;) {
        if (span_end(span) <= address) {
            span = RB_RIGHT(span, link);
        } else {
            found = span;
            span = RB_LEFT(span, link);
        }
    }
    return found;
}

struct span *symtab_next(struct span *span)
{
    return RB_NEXT(span_tree, NULL, span);
}

const struct symbol *symtab_symbol_at(struct symtab *tab, uint64_t address)
{
    const struct span *span = symtab_from(tab, address);
    return span && span->start <= address ? span_root(span) : NULL;
}

static size_t *counter_of(struct symtab *tab, const struct span *span)
{
    return span_root(span)->owner ? &tab->method_spans : &tab->stub_spans;
}

static bool fits_after_latest(const struct symtab *tab, uint64_t start, uint64_t end)
{
    return tab->latest && start >= span_end(tab->latest) && end <= tab->gap_end;
}

static void link_span(struct symtab *tab, struct span *span)
{
    if (fits_after_latest(tab, span->start, span_end(span)) && !RB_RIGHT(tab->latest, link)) {
        RB_SET(span, tab->latest, link);
        RB_RIGHT(tab->latest, link) = span;
        span_tree_RB_INSERT_COLOR(&tab->spans, span);
    } else {
        RB_INSERT(span_tree, &tab->spans, span);
        const struct span *next = symtab_next(span);
        tab->gap_end = next ? next->start : UINT64_MAX;
    }
    tab->latest = span;
}

/* Gives the free range [start, end) the same code as model. */
static int add_span(struct symtab *tab, uint64_t start, uint64_t end, const struct span *model)
{
    struct span *span = budget_alloc(&tab->budget, sizeof(*span));
    if (!span)
        return -ENOMEM;
    *span = *model;
    span->start = start;
    span->size = end - start;
    if (span->inlined)
        span->body->refs++;
    else
        names_retain(span->symbol);
    link_span(tab, span);
    ++*counter_of(tab, span);
    tab->inlined_spans += span->inlined;
    tab->changes++;
    return 0;
}

static void remove_span(struct symtab *tab, struct span *span)
{
    RB_REMOVE(span_tree, &tab->spans, span);
    --*counter_of(tab, span);
    tab->inlined_spans -= span->inlined;
    if (span->inlined)
        body_release(&tab->names, span->body);
    else
        names_release(&tab->names, span->symbol);
    budget_free(&tab->budget, span, sizeof(*span));
}

static void erase(struct symtab *tab, uint64_t start, uint64_t end)
{
    for (struct span *span = symtab_from(tab, start), *next; span && span->start < end; span = next) {
        uint64_t old_end = span_end(span);
        next = symtab_next(span);
        tab->latest = NULL;
        tab->changes++;
        if (span->start < start) {
            span->size = start - span->start;
            /* Without memory the tail loses its name, which is safe. */
            if (old_end > end)
                (void)add_span(tab, end, old_end, span);
        } else if (old_end > end) {
            span->start = end;
            span->size = old_end - end;
        } else {
            remove_span(tab, span);
        }
    }
}

static bool is_valid_range(uint64_t start, uint64_t size)
{
    return size <= SPAN_SIZE_MAX && size <= UINT64_MAX - start;
}

void symtab_erase(struct symtab *tab, uint64_t start, uint64_t size)
{
    if (size > 0 && is_valid_range(start, size))
        erase(tab, start, start + size);
}

static int cover(struct symtab *tab, uint64_t start, uint64_t size, const struct span *model)
{
    if (!is_valid_range(start, size))
        return -EINVAL;
    if (size == 0)
        return 0;
    if (!fits_after_latest(tab, start, start + size))
        erase(tab, start, start + size);
    return add_span(tab, start, start + size, model);
}

int symtab_insert(struct symtab *tab, uint64_t start, uint64_t size, struct symbol *symbol)
{
    return cover(tab, start, size, &(struct span){ .symbol = symbol });
}

int symtab_insert_body(struct symtab *tab, uint64_t size, struct body *body)
{
    return cover(tab, body->start, size, &(struct span){ .inlined = 1, .body = body });
}

static bool wins_over_blob(const struct span *span, uint64_t start, uint64_t size, uint64_t replay)
{
    const struct symbol *symbol = span_root(span);
    return !symbol->owner && (symbol->replay == 0 || symbol->replay == replay) && span->start >= start &&
           span_end(span) <= start + size && span->size < size;
}

int symtab_insert_stub(struct symtab *tab, uint64_t start, uint64_t size, const char *name, size_t name_size,
                       uint64_t replay)
{
    if (!is_valid_range(start, size))
        return -EINVAL;
    struct symbol *symbol = names_add_stub(&tab->names, name, name_size);
    if (!symbol) {
        symtab_erase(tab, start, size);
        return -ENOMEM;
    }
    symbol->replay = replay;

    int rc = 0;
    for (uint64_t at = start, end = start + size; at < end;) {
        struct span *kept = replay ? symtab_from(tab, at) : NULL;
        while (kept && kept->start < end && !wins_over_blob(kept, start, size, replay))
            kept = symtab_next(kept);
        bool found = kept && kept->start < end;
        uint64_t resume = found ? span_end(kept) : end;
        if (symtab_insert(tab, at, (found ? kept->start : end) - at, symbol) < 0)
            rc = -ENOMEM;
        at = resume;
    }
    names_release(&tab->names, symbol);
    return rc;
}

size_t symtab_drop_inlining(struct symtab *tab)
{
    size_t dropped = tab->inlined_spans;
    for (struct span *span = symtab_from(tab, 0); tab->inlined_spans > 0; span = symtab_next(span)) {
        if (!span->inlined)
            continue;
        struct body *body = span->body;
        span->symbol = names_retain(body->methods[0]);
        span->inlined = 0;
        body_release(&tab->names, body);
        tab->inlined_spans--;
        tab->changes++;
    }
    return dropped;
}

void symtab_clear(struct symtab *tab)
{
    erase(tab, 0, UINT64_MAX);
}
