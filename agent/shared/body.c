#include "agent/shared/body.h"

#include <string.h>

static size_t body_bytes(const struct body *body)
{
    return sizeof(*body) + body->method_count * sizeof(struct symbol *) +
           body->scope_count * sizeof(struct inline_scope) + body->range_count * sizeof(struct inline_range);
}

/* The root's ranges at the end are left out, since the tail is the root's anyway. */
static bool ends_a_run(const struct inlining *tree, uint32_t i)
{
    return tree->ranges[i].scope != (i + 1 < tree->range_count ? tree->ranges[i + 1].scope : 0);
}

struct body *body_create(struct names *names, uint64_t start, const struct inlining *tree,
                         struct symbol *const *methods)
{
    struct body head = { .start = start,
                         .refs = 1,
                         .method_count = (uint16_t)tree->method_count,
                         .scope_count = (uint16_t)tree->scope_count };
    for (uint32_t i = 0; i < tree->range_count; i++)
        head.range_count += ends_a_run(tree, i);
    struct body *body = budget_alloc(names->budget, body_bytes(&head));
    if (!body)
        return NULL;

    *body = head;
    for (uint32_t i = 0; i < tree->method_count; i++)
        body->methods[i] = names_retain(methods[i]);
    memcpy((void *)body_scopes(body), tree->scopes, tree->scope_count * sizeof(*tree->scopes));
    struct inline_range *range = (struct inline_range *)body_ranges(body);
    for (uint32_t i = 0; i < tree->range_count; i++)
        if (ends_a_run(tree, i))
            *range++ = tree->ranges[i];
    return body;
}

void body_release(struct names *names, struct body *body)
{
    if (!body || --body->refs > 0)
        return;
    for (uint32_t i = 0; i < body->method_count; i++)
        names_release(names, body->methods[i]);
    budget_free(names->budget, body, body_bytes(body));
}
