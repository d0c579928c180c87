#include "attach/base/shell_word.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>

#include "agent/shared/escape.h"
#include "attach/base/collections.h"

#define PLAIN_SIGNS "_-+=.,:/@%"

char *shell_word(const char *word)
{
    size_t size = strlen(word), limit = 6 * size + 32;
    char *quoted = must_calloc(limit + 1, 1), *out = quoted;
    escape_name(quoted, limit, word, size, ESCAPE_TEXT);
    bool is_plain = *word, is_unprintable = strcmp(quoted, word) != 0;
    for (const char *at = word; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr(PLAIN_SIGNS, *at);
    out = stpcpy(out, is_plain ? "" : is_unprintable ? "$'" : "'");
    for (const char *at = word; *at; at++) {
        if (is_unprintable && (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\'))
            out += snprintf(out, 5, "\\%03o", (unsigned char)*at);
        else if (*at == '\'')
            out = stpcpy(out, "'\\''");
        else
            *out++ = *at;
    }
    stpcpy(out, is_plain ? "" : "'");
    return quoted;
}
