#include "attach/events/pauses/constant_texts.h"

#include "attach/base/collections.h"

#define KNOWN_MAX 512
#define OPERATION_TYPES_MAX 256

struct known_text {
    uint64_t key;
    char *value;
};

struct known_word {
    uint64_t key, value;
};

void constant_text_check(char *text)
{
    size_t length = 0;
    while (length < CONSTANT_TEXT_MAX && text[length] >= ' ' && text[length] <= '~')
        length++;
    if (length == CONSTANT_TEXT_MAX || text[length] != '\0')
        *text = '\0';
}

const char *constant_text(struct constant_texts *texts, uint64_t address)
{
    char text[CONSTANT_TEXT_MAX], *known = hmget(texts->known, address);
    if (known)
        return known;
    if (!address || hmlen(texts->known) >= KNOWN_MAX || !jvm_read(texts->memory, address, text, sizeof(text)))
        return "";
    constant_text_check(text);
    known = must_format("%s", text);
    hmput(texts->known, address, known);
    return known;
}

uint64_t constant_word(struct constant_texts *texts, uint64_t address)
{
    uint64_t word = 0;
    const struct known_word *known = hmgetp_null(texts->words, address);
    if (known)
        return known->value;
    if (!jvm_read(texts->memory, address, &word, sizeof(word)))
        return 0;
    if (hmlen(texts->words) < KNOWN_MAX)
        hmput(texts->words, address, word);
    return word;
}

const char *constant_operation(struct constant_texts *texts, uint64_t names, uint32_t type)
{
    return names && type < OPERATION_TYPES_MAX
               ? constant_text(texts, constant_word(texts, names + type * sizeof(uint64_t)))
               : "";
}

void constant_texts_free(struct constant_texts *texts)
{
    for (size_t i = 0; i < hmlenu(texts->known); i++)
        free(texts->known[i].value);
    hmfree(texts->known);
    hmfree(texts->words);
}
