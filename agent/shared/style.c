#include "agent/shared/style.h"

#include <string.h>

#include "agent/shared/java_name.h"

static char *put_legacy_class(const struct style *style, const struct class_name *owner, char *out)
{
    if (!style->clean_class)
        *out++ = 'L';
    memcpy(out, owner->text, owner->size);
    if (style->dotted_class)
        replace_byte(out, owner->size, '/', '.');
    else
        replace_byte(out, owner->java_size, '.', '/');
    return stpcpy(out + owner->size, style->clean_class ? "::" : ";::");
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
        at = mempcpy(at, owner->text, owner->java_size);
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
