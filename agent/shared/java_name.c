#include "agent/shared/java_name.h"

#include <stdbool.h>
#include <string.h>

static bool is_digit(char character, int base)
{
    return (character >= '0' && character <= '9') || (base == 16 && character >= 'a' && character <= 'f');
}

static size_t without_digits(const char *name, size_t size, int base)
{
    while (size > 0 && is_digit(name[size - 1], base))
        size--;
    return size;
}

static inline bool ends_with(const char *name, size_t size, const char *suffix)
{
    size_t length = strlen(suffix);
    return size >= length && memcmp(name + size - length, suffix, length) == 0;
}

static size_t without_run_suffix(const char *name, size_t size)
{
    size_t stem = without_digits(name, size, 16);
    if (size - stem >= 8 &&
        (ends_with(name, stem, ".0x") || ends_with(name, stem, "/0x") || ends_with(name, stem, "+0x"))) {
        size = stem - 3;
    } else {
        /* JDK 8 and 11 append a decimal hash. An obfuscated class can be all digits too: demand more. */
        stem = without_digits(name, size, 10);
        if (stem < size && ends_with(name, stem, "/") &&
            (memmem(name, stem, "$$Lambda$", 9) || memmem(name, stem, "/LambdaForm$", 12)))
            size = stem - 1;
    }
    /* Before JDK 21, lambdas are also numbered in the order of their first use. */
    stem = without_digits(name, size, 10);
    return stem < size && ends_with(name, stem, "$$Lambda$") ? stem - 1 : size;
}

size_t escape_class_name(char *out, const char *name, size_t size, size_t *java_size)
{
    if (size > 2 && name[0] == 'L' && name[size - 1] == ';') {
        name++;
        size -= 2;
    }
    size = escape_name(out, NAME_PART_MAX, name, size, ESCAPE_FRAME);
    *java_size = without_run_suffix(out, size);
    replace_byte(out, *java_size, '/', '.');
    return size;
}

size_t java_class_name(char *out, const char *name, size_t size)
{
    escape_class_name(out, name, size, &size);
    out[size] = '\0';
    return size;
}

size_t java_method_name(char *out, const char *class_name, size_t class_size, const char *method,
                        size_t method_size)
{
    size_t size = java_class_name(out, class_name, class_size);
    out[size++] = '.';
    return size + escape_name(out + size, NAME_PART_MAX, method, method_size, ESCAPE_FRAME);
}
