#include "agent/symbols/style.h"

#include <string.h>

static char *put_legacy_class(const struct style *style, const struct class_name *owner, char *out)
{
    const char *text = owner->text;
    size_t size = owner->signature_size;
    if (style->clean_class && size > 2 && text[0] == 'L') {
        text++;
        size -= 2;
    }
    memcpy(out, text, size);
    for (size_t i = 0; style->dotted_class && i < size; i++)
        if (out[i] == '/')
            out[i] = '.';
    return mempcpy(out + size, "::", 2);
}

/* " in " separates frames in one style alone, and Kotlin's test names are full of it: escape it only there.
 */
static char *escape_in(char *start, char *end)
{
    for (char *at = start; (at = memmem(at, (size_t)(end - at), " in", 3)); at += 3) {
        if (at + 3 < end && at[3] != ' ')
            continue;
        memmove(at + 4, at + 1, (size_t)(end - at - 1));
        at = (char *)mempcpy(at, "\\x20", 4) - 1;
        end += 3;
    }
    return end;
}

char *style_frame(const struct style *style, const struct symbol *symbol, char *out)
{
    const struct class_name *owner = symbol->owner;
    if (!owner)
        return mempcpy(out, symbol->name, symbol->size);

    char *at = out;
    if (style->java_names) {
        at = mempcpy(at, owner->text + owner->signature_size, owner->java_size);
        *at++ = '.';
    } else {
        at = put_legacy_class(style, owner, at);
    }
    at = mempcpy(at, symbol->name, symbol->size);

    const struct symbol_details *details = symbol->details;
    if (details && style->signature)
        at = mempcpy(at, details->text, details->signature_size);
    if (details && style->source_position)
        at = mempcpy(at, details->text + details->signature_size, details->position_size);
    return style->unfold == UNFOLD_IN ? escape_in(out, at) : at;
}
