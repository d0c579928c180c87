#include "attach/base/pool_names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "attach/base/collections.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"
#define HEX_ID_MIN 8

static size_t uuid_size(const char *text)
{
    static const size_t parts[] = { 8, 4, 4, 4, 12 };
    const char *at = text;
    for (size_t i = 0; i < COUNT_OF(parts); at += parts[i++])
        if ((i > 0 && *at++ != '-') || strspn(at, HEX) != parts[i])
            return 0;
    return (size_t)(at - text);
}

/* The size of the id that is the whole of the word at its start, or 0. */
static size_t id_size(const char *word)
{
    size_t size = uuid_size(word);
    if (size)
        return size;
    size = strspn(word, HEX);
    return size >= HEX_ID_MIN && strcspn(word, DIGITS) < size && !isalnum((unsigned char)word[size]) ? size
                                                                                                     : 0;
}

/* C1, C2 and G1 are names, not numbers. */
static bool is_product_name(const char *word)
{
    return (*word == 'C' || *word == 'G') && (word[1] == '1' || word[1] == '2') &&
           !isalnum((unsigned char)word[2]);
}

static char *without_numbers(const char *thread, bool only_last)
{
    char *name = must_calloc(strlen(thread) + 1, 1), *out = name, *last = NULL;
    size_t last_size = 0;
    for (const char *at = thread; *at;) {
        bool starts_word = at == thread || !isalnum((unsigned char)at[-1]);
        size_t id = *at == '*' ? 1 : starts_word ? id_size(at) : 0, number = strspn(at, DIGITS);
        if (id || (number && !only_last)) {
            *out++ = '*';
            at += id ? id : number;
            last = NULL;
            continue;
        }
        if (number) {
            last = out;
            last_size = number;
        }
        size_t size = number ? number : starts_word && is_product_name(at) ? 2 : 1;
        out = mempcpy(out, at, size);
        at += size;
    }
    if (last) {
        *last = '*';
        memmove(last + 1, last + last_size, strlen(last + last_size) + 1);
    }
    return name;
}

char *thread_pool_name(const char *thread)
{
    return without_numbers(thread, true);
}

char *thread_family_name(const char *thread)
{
    return without_numbers(thread, false);
}
