#include "attach/maps/symbolizer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Shorter words are more likely counts, or English. */
#define BARE_DIGITS_MIN 8
#define DIGITS_MAX 16

/* Ends the current word, and gives its name if it has one. */
static const struct symbol *take_word(struct symbolizer *symbolizer)
{
    size_t size = symbolizer->word_size;
    char *word = symbolizer->word;
    symbolizer->word_size = 0;
    if (size >= sizeof(symbolizer->word))
        return NULL;
    word[size] = '\0';
    size_t prefix = strncasecmp(word, "0x", 2) == 0 ? 2 : 0, digits = size - prefix;
    if (digits < (prefix ? 1 : BARE_DIGITS_MIN) || digits > DIGITS_MAX ||
        strspn(word + prefix, "0123456789abcdefABCDEF") != digits)
        return NULL;
    return symtab_symbol_at(symbolizer->tab, strtoull(word, NULL, 16));
}

static int put_name(const struct symbolizer *symbolizer, const struct symbol *symbol)
{
    int rc = symbolizer->sink(symbolizer->context, " <", 2);
    if (rc == 0)
        rc = symbolizer->sink(symbolizer->context, symbol->name, symbol->size);
    return rc < 0 ? rc : symbolizer->sink(symbolizer->context, ">", 1);
}

int symbolizer_feed(struct symbolizer *symbolizer, const char *bytes, size_t size)
{
    size_t copied = 0;
    for (size_t at = 0; at < size; at++) {
        if (isalnum((unsigned char)bytes[at]) || bytes[at] == '_') {
            if (symbolizer->word_size < sizeof(symbolizer->word))
                symbolizer->word[symbolizer->word_size++] = bytes[at];
            continue;
        }
        const struct symbol *symbol = symbolizer->word_size ? take_word(symbolizer) : NULL;
        if (!symbol)
            continue;
        int rc = symbolizer->sink(symbolizer->context, bytes + copied, at - copied);
        if (rc < 0 || (rc = put_name(symbolizer, symbol)) < 0)
            return rc;
        copied = at;
    }
    return symbolizer->sink(symbolizer->context, bytes + copied, size - copied);
}

int symbolizer_finish(struct symbolizer *symbolizer)
{
    const struct symbol *symbol = take_word(symbolizer);
    return symbol ? put_name(symbolizer, symbol) : 0;
}
