#include "attach/hotspot/descriptor.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

/* NULL if the letter stands for none. */
static const char *primitive_of(char letter)
{
    static const char letters[] = "ZBCSIJFD";
    static const char *const names[] = {
        "boolean", "byte", "char", "short", "int", "long", "float", "double"
    };
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : NULL;
}

void descriptor_name_type(char out[TYPE_NAME_MAX + 1], const char *descriptor)
{
    size_t dimensions = strspn(descriptor, "[");
    dimensions = dimensions < DIMENSIONS_MAX ? dimensions : DIMENSIONS_MAX;
    const char *element = descriptor + dimensions,
               *primitive = strlen(element) == 1 ? primitive_of(*element) : NULL;
    out = primitive ? stpcpy(out, primitive) : out + java_class_name(out, element, strlen(element));
    while (dimensions-- > 0)
        out = stpcpy(out, "[]");
}

/* The end of the type that starts at type, or NULL if none does. A class's name may hold parentheses. */
static const char *end_of_type(const char *type)
{
    type += strspn(type, "[");
    if (primitive_of(*type))
        return type + 1;
    const char *semicolon = *type == 'L' ? strchr(type, ';') : NULL;
    return semicolon && semicolon > type + 1 ? semicolon + 1 : NULL;
}

bool descriptor_is_of_method(const char *descriptor)
{
    const char *at = *descriptor == '(' ? descriptor + 1 : NULL;
    while (at && *at != ')')
        at = end_of_type(at);
    if (at)
        at = at[1] == 'V' ? at + 2 : end_of_type(at + 1);
    return at && !*at;
}

static void append_text(char **text, const char *more)
{
    append_bytes(text, more, strlen(more));
}

static void append_type(char **text, const char *type, const char *end)
{
    const char *element = type + strspn(type, "["), *primitive = primitive_of(*element);
    if (primitive)
        append_text(text, primitive);
    for (const char *at = element + 1; at < end - 1; at++)
        arrput(*text, *at == '/' ? '.' : *at);
    for (; type < element; type++)
        append_text(text, "[]");
}

void descriptor_append_parameters(char **text, const char *descriptor)
{
    if (!descriptor_is_of_method(descriptor)) {
        append_text(text, "(" ELLIPSIS ")");
        return;
    }
    append_text(text, "(");
    for (const char *at = descriptor + 1, *end; *at != ')' && (end = end_of_type(at)); at = end) {
        if (at > descriptor + 1)
            append_text(text, ", ");
        append_type(text, at, end);
    }
    append_text(text, ")");
}
