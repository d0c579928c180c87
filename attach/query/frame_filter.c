#include "attach/query/frame_filter.h"

#include "attach/base/collections.h"

uint32_t frame_filter_match(struct frame_filter *filter, const char *name)
{
    if (!filter->known)
        sh_new_arena(filter->known);
    ptrdiff_t found = shgeti(filter->known, name);
    if (found >= 0)
        return filter->known[found].value;
    uint32_t matched = 0;
    for (unsigned i = 0; i < filter->count; i++)
        matched |= (uint32_t)(regexec(&filter->patterns[i], name, 0, NULL, 0) == 0) << i;
    shput(filter->known, name, matched);
    return matched;
}

void frame_filter_free(struct frame_filter *filter)
{
    if (!filter)
        return;
    for (unsigned i = 0; i < filter->count; i++)
        regfree(&filter->patterns[i]);
    shfree(filter->known);
    free(filter);
}
