#include "attach/views/stable_name.h"

#include <stdbool.h>
#include <string.h>

#include "attach/base/collections.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define ALPHANUMERIC HEX "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* What follows marker is dropped if it is the separator, and then at least min_size of the characters up to
 * the end of a word. */
struct changing_part {
    const char *marker, *separator, *characters;
    size_t min_size;
};

static const struct changing_part changing_parts[] = {
    /* The JDK's proxies, their modules, and reflection before JDK 18. */
    { "$Proxy", "", DIGITS, 1 },
    { "jdk.proxy", "", DIGITS, 1 },
    { "jdk/proxy", "", DIGITS, 1 },
    { "jdk.MHProxy", "", DIGITS, 1 },
    { "jdk/MHProxy", "", DIGITS, 1 },
    { "GeneratedMethodAccessor", "", DIGITS, 1 },
    { "GeneratedConstructorAccessor", "", DIGITS, 1 },
    { "GeneratedSerializationConstructorAccessor", "", DIGITS, 1 },
    { "$$Lambda", "$", DIGITS, 1 },
    /* CGLIB, and the copies of it in Spring and Guice: a hash or a count, and _2 where that was taken. */
    { "CGLIB", "$$", HEX "_", 1 },
    { "CGLIB$$FastClass", "$$", DIGITS, 1 },
    { "ByGuice", "$$", HEX "_", 1 },
    /* Byte Buddy, and the names that Hibernate and Mockito have it use. */
    { "$ByteBuddy", "$", ALPHANUMERIC, 8 },
    { "$auxiliary", "$", ALPHANUMERIC, 8 },
    { "$accessor", "$", ALPHANUMERIC, 8 },
    { "$original", "$", ALPHANUMERIC, 8 },
    { "$HibernateProxy", "$", ALPHANUMERIC, 8 },
    { "$HibernateBasicProxy", "$", ALPHANUMERIC, 8 },
    { "$HibernateInstantiator", "$", ALPHANUMERIC, 8 },
    { "$HibernateAccessOptimizer", "$", ALPHANUMERIC, 8 },
    { "$MockitoMock", "$", ALPHANUMERIC, 1 },
    /* Javassist. */
    { "_$$_jvst", "", HEX "_", 1 },
    { "_$$_javassist", "_", DIGITS, 1 },
};

static void cut(char *start, size_t size)
{
    memmove(start, start + size, strlen(start + size) + 1);
}

/* Cuts skip bytes at start and the run of characters behind them, if that is long enough and ends a word. */
static void cut_run(char *start, size_t skip, const char *characters, size_t min_size)
{
    size_t size = strspn(start + skip, characters);
    char next = start[skip + size];
    if (size >= min_size && (!next || !strchr(ALPHANUMERIC "_", next)))
        cut(start, skip + size);
}

/* In a name that is stable already, $auxiliary or $accessor stands where the random part stood. */
static bool starts_with_marker(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(changing_parts); i++)
        if (strncmp(text, changing_parts[i].marker, strlen(changing_parts[i].marker)) == 0)
            return true;
    return false;
}

static void cut_changing_part(char *name, const struct changing_part *part)
{
    size_t skip = strlen(part->separator);
    for (char *at = name; (at = strstr(at, part->marker));) {
        at += strlen(part->marker);
        if (strncmp(at, part->separator, skip) == 0 && !starts_with_marker(at))
            cut_run(at, skip, part->characters, part->min_size);
    }
}

/* Each profiler has its own sign before the suffix of a hidden class. */
static bool is_suffix_sign(char byte)
{
    return byte && strchr("./+", byte);
}

/* A hidden class ends in its address, in 16 digits. Behind a library's name, the like is an offset. */
static void cut_addresses(char *name)
{
    for (char *at = name; (at = strstr(at, "0x")); at++) {
        if (at > name && is_suffix_sign(at[-1]) && strspn(at + 2, HEX) == 16 &&
            (at[-1] != '+' || memchr(name, '$', (size_t)(at - name))))
            cut(--at, strlen("+0x") + 16);
        if (!*at)
            break;
    }
}

/* JDK 8 and 11, and JFR, append a decimal hash to the classes of lambdas and method handles. */
static void cut_hashes(char *name, const char *marker)
{
    for (char *at = name; (at = strstr(at, marker));) {
        at += strlen(marker);
        at += strspn(at, ALPHANUMERIC);
        for (size_t size; is_suffix_sign(*at) && (size = strspn(at + 1, DIGITS)) && at[1 + size] != 'x';)
            cut(at, 1 + size);
    }
}

/* CGLIB$buy$3 calls the inherited buy. The number follows the order of reflection, which is not fixed. */
static void cut_cglib_method_numbers(char *name)
{
    for (char *at = name; (at = strstr(at, "CGLIB$"));) {
        at += strlen("CGLIB$");
        size_t size = strspn(at, ALPHANUMERIC "_");
        if (size > 0 && at[size] == '$')
            cut_run(at + size, 1, DIGITS, 1);
    }
}

void make_name_stable(char *name)
{
    cut_addresses(name);
    for (size_t i = 0; i < COUNT_OF(changing_parts); i++)
        cut_changing_part(name, &changing_parts[i]);
    cut_hashes(name, "$$Lambda");
    cut_hashes(name, "LambdaForm$");
    cut_cglib_method_numbers(name);
}
