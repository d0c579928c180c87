#include "attach/views/name_kind.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "attach/base/collections.h"

static bool is_identifier_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte == '\\' || byte & 0x80;
}

/* Identifiers between single dots or slashes. Kotlin puts dashes into names, though never into the first
 * part, where threads often have them. A plus comes before the address of a hidden class. */
static bool is_qualified_name(const char *name, const char *end)
{
    bool is_first_part = true;
    for (const char *at = name; at < end; at++) {
        if (*at == '.' || *at == '/') {
            if (at == name || at + 1 == end || at[1] == '.' || at[1] == '/')
                return false;
            is_first_part = false;
        } else if (!is_identifier_byte(*at) && *at != '+' && (*at != '-' || is_first_part)) {
            return false;
        }
    }
    return end > name;
}

static bool is_word(const char *start, const char *end, const char *word)
{
    return (size_t)(end - start) == strlen(word) && memcmp(start, word, strlen(word)) == 0;
}

/* CLASS.METHOD, and not a library (libz.so, libc.so.6) or a copy that a C compiler has made of a function
 * (read.part.0, read.cold). */
static bool is_dotted_method(const char *name, const char *end)
{
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    if (!dot || !is_qualified_name(name, dot))
        return false;
    const char *method = dot + 1;
    if (is_word(method, end, "<init>") || is_word(method, end, "<clinit>"))
        return true;
    for (const char *at = method; at < end; at++)
        if (!is_identifier_byte(*at) && *at != '-')
            return false;
    if (method == end || isdigit((unsigned char)*method))
        return false;
    if (!is_word(method, end, "so") && !is_word(method, end, "cold") && !is_word(method, end, "localalias"))
        return true;
    /* Java methods can have these three names too. Their class then looks like one. */
    const char *owner = dot;
    while (owner > name && !strchr("./", owner[-1]))
        owner--;
    return isupper((unsigned char)*owner) && !memchr(owner, '_', (size_t)(dot - owner));
}

/* The name ends before a signature, a line, more words, or the arrow to an inlined method. */
static const char *end_of_method(const char *name)
{
    const char *end = name + strcspn(name, "(: >");
    if (*end != '>' || end == name)
        return end;
    return end[-1] == '-' ? end - 1 : end + 1;
}

/* As jcmd's Compiler.perfmap has it: int Tally.count(long). */
static bool is_method_behind_type(const char *name)
{
    const char *space = name + strcspn(name, " (");
    if (*space != ' ')
        return false;
    const char *end = end_of_method(space + 1);
    return *end == '(' && is_dotted_method(space + 1, end);
}

enum frame_kind name_kind(const char *name)
{
    if (*name == '[')
        return FRAME_OTHER;
    const char *colons = strstr(name, "::");
    if (!colons)
        return is_dotted_method(name, end_of_method(name)) || is_method_behind_type(name) ? FRAME_JAVA
                                                                                          : FRAME_NATIVE;
    /* A map has LTally;::count, and folding turns its semicolon into a third colon. Without that, only a
     * package or a dollar tells a Java class from one of C++. */
    bool has_java_sign = colons[2] == ':' || strcspn(name, "./$") < (size_t)(colons - name);
    return has_java_sign && is_qualified_name(name, colons) ? FRAME_JAVA : FRAME_JVM;
}

bool name_is_of_jdk(const char *method)
{
    static const char *const packages[] = { "java.", "javax.", "jdk.", "sun.", "com.sun.",
                                            "java/", "javax/", "jdk/", "sun/", "com/sun/" };
    method += *method == 'L'; /* as in a map's Ljava/util/HashMap;::get */
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (strncmp(method, packages[i], strlen(packages[i])) == 0)
            return true;
    return false;
}
