#define STB_DS_IMPLEMENTATION
#include "attach/base/collections.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

static void *must_exist(void *memory)
{
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

void *must_realloc(void *memory, size_t size)
{
    return must_exist(realloc(memory, size ? size : 1));
}

void *must_calloc(size_t count, size_t size)
{
    return must_exist(calloc(count ? count : 1, size));
}

char *must_strndup(const char *text, size_t size)
{
    return must_exist(strndup(text, size));
}

char *must_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_exist(size < 0 ? NULL : text);
}

void free_strings(char **strings)
{
    for (size_t i = 0; i < arrlenu(strings); i++)
        free(strings[i]);
    arrfree(strings);
}

void append_bytes(char **array, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(arraddnptr(*array, size), bytes, size);
}
