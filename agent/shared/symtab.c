#include "agent/shared/symtab.h"

#include <errno.h>

static struct symtab *table_of(struct spans *spans)
{
    _Static_assert(offsetof(struct symtab, spans) == 0, "so the two have one address");
    return (struct symtab *)spans;
}

static size_t *counter_of(struct symtab *tab, const struct span *span)
{
    return span_root(span)->owner ? &tab->method_spans : &tab->stub_spans;
}

static void span_added(struct spans *spans, const struct span *span)
{
    struct symtab *tab = table_of(spans);
    struct body *body = span_body(span);
    if (body)
        body->refs++;
    else
        names_retain(span->value);
    ++*counter_of(tab, span);
    tab->inlined_spans += body != NULL;
}

static void span_removed(struct spans *spans, const struct span *span)
{
    struct symtab *tab = table_of(spans);
    struct body *body = span_body(span);
    --*counter_of(tab, span);
    tab->inlined_spans -= body != NULL;
    if (body)
        body_release(&tab->names, body);
    else
        names_release(&tab->names, span->value);
}

void symtab_init(struct symtab *tab, size_t max_bytes)
{
    *tab = (struct symtab){ .spans = { .budget = &tab->budget, .added = span_added, .removed = span_removed },
                            .budget.limit = max_bytes };
    names_init(&tab->names, &tab->budget);
}

const struct symbol *symtab_symbol_at(struct symtab *tab, uint64_t address)
{
    const struct span *span = spans_at(&tab->spans, address);
    return span ? span_root(span) : NULL;
}

void symtab_erase(struct symtab *tab, uint64_t start, uint64_t size)
{
    spans_erase(&tab->spans, start, size);
}

int symtab_insert(struct symtab *tab, uint64_t start, uint64_t size, struct symbol *symbol)
{
    return spans_cover(&tab->spans, start, size, symbol, false);
}

int symtab_insert_body(struct symtab *tab, uint64_t size, struct body *body)
{
    return spans_cover(&tab->spans, body->start, size, body, true);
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
    if (!span_is_valid(start, size))
        return -EINVAL;
    struct symbol *symbol = names_add_stub(&tab->names, name, name_size);
    if (!symbol) {
        symtab_erase(tab, start, size);
        return -ENOMEM;
    }
    symbol->replay = replay;

    int rc = 0;
    for (uint64_t at = start, end = start + size; at < end;) {
        struct span *kept = replay ? spans_from(&tab->spans, at) : NULL;
        while (kept && kept->start < end && !wins_over_blob(kept, start, size, replay))
            kept = span_next(kept);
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
    for (struct span *span = spans_from(&tab->spans, 0); tab->inlined_spans > 0; span = span_next(span)) {
        struct body *body = span_body(span);
        if (!body)
            continue;
        span->value = names_retain(body->methods[0]);
        span->tag = false;
        body_release(&tab->names, body);
        tab->inlined_spans--;
        tab->spans.changes++;
    }
    return dropped;
}

void symtab_clear(struct symtab *tab)
{
    spans_clear(&tab->spans);
}
