#include "agent/shared/spans.h"

#include <errno.h>

static int compare_spans(const struct span *a, const struct span *b)
{
    return a->start < b->start ? -1 : a->start > b->start;
}

// NOLINTNEXTLINE: the body of this macro is libbsd's
RB_GENERATE_INTERNAL(span_tree, span, link, compare_spans, __attribute__((unused)) static)

struct span *spans_from(const struct spans *spans, uint64_t address)
{
    struct span *found = NULL;
    for (struct span *span = RB_ROOT(&spans->tree); span;) {
        if (span_end(span) <= address) {
            span = RB_RIGHT(span, link);
        } else {
            found = span;
            span = RB_LEFT(span, link);
        }
    }
    return found;
}

struct span *span_next(struct span *span)
{
    return RB_NEXT(span_tree, NULL, span);
}

static bool fits_after_latest(const struct spans *spans, uint64_t start, uint64_t end)
{
    return spans->latest && start >= span_end(spans->latest) && end <= spans->gap_end;
}

static void link_span(struct spans *spans, struct span *span)
{
    if (fits_after_latest(spans, span->start, span_end(span)) && !RB_RIGHT(spans->latest, link)) {
        RB_SET(span, spans->latest, link);
        RB_RIGHT(spans->latest, link) = span;
        span_tree_RB_INSERT_COLOR(&spans->tree, span);
    } else {
        RB_INSERT(span_tree, &spans->tree, span);
        const struct span *next = span_next(span);
        spans->gap_end = next ? next->start : UINT64_MAX;
    }
    spans->latest = span;
}

/* Gives the free range [start, end) this value. */
static int add_span(struct spans *spans, uint64_t start, uint64_t end, void *value, bool tag)
{
    struct span *span = budget_alloc(spans->budget, sizeof(*span));
    if (!span)
        return -ENOMEM;
    *span = (struct span){ .start = start, .size = end - start, .tag = tag, .value = value };
    link_span(spans, span);
    if (spans->added)
        spans->added(spans, span);
    spans->changes++;
    return 0;
}

static void remove_span(struct spans *spans, struct span *span)
{
    RB_REMOVE(span_tree, &spans->tree, span);
    if (spans->removed)
        spans->removed(spans, span);
    budget_free(spans->budget, span, sizeof(*span));
}

static void erase(struct spans *spans, uint64_t start, uint64_t end)
{
    for (struct span *span = spans_from(spans, start), *next; span && span->start < end; span = next) {
        uint64_t old_end = span_end(span);
        next = span_next(span);
        spans->latest = NULL;
        spans->changes++;
        if (span->start < start) {
            span->size = start - span->start;
            /* Without memory the tail loses its value, which is safe. */
            if (old_end > end)
                (void)add_span(spans, end, old_end, span->value, span->tag);
        } else if (old_end > end) {
            span->start = end;
            span->size = old_end - end;
        } else {
            remove_span(spans, span);
        }
    }
}

void spans_erase(struct spans *spans, uint64_t start, uint64_t size)
{
    if (size > 0 && span_is_valid(start, size))
        erase(spans, start, start + size);
}

void spans_clear(struct spans *spans)
{
    erase(spans, 0, UINT64_MAX);
}

int spans_cover(struct spans *spans, uint64_t start, uint64_t size, void *value, bool tag)
{
    if (!span_is_valid(start, size))
        return -EINVAL;
    if (size == 0)
        return 0;
    if (!fits_after_latest(spans, start, start + size))
        erase(spans, start, start + size);
    return add_span(spans, start, start + size, value, tag);
}
