#include "attach/query/thread_pools.h"

#include <ctype.h>
#include <string.h>

#include "attach/base/collections.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"
#define HEX_ID_MIN 8
#define LARGE SIZE_MAX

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

static const char *key_if_large(struct counted_name *names, const char *name)
{
    const struct counted_name *found = shgetp_null(names, name);
    return found && found->value == LARGE ? found->key : NULL;
}

/* The name of the large family or pool that a thread is in, or NULL. */
static const char *find_large(struct thread_pools *pools, const char *family, const char *pool)
{
    const char *large = key_if_large(pools->families, family);
    return large ? large : key_if_large(pools->pools, pool);
}

/* Returns whether the member is the first. */
static bool add_member(struct counted_name **names, const char *name, size_t limit)
{
    size_t count = shget(*names, name);
    shput(*names, name, count >= limit ? LARGE : count + 1);
    return count == 0;
}

static const char *add_new(struct thread_pools *pools, const char *thread, const char *family,
                           const char *pool, size_t limit)
{
    if (shlenu(pools->threads) >= THREAD_NAMES_MAX) {
        if (shlenu(pools->families) >= 2 * (size_t)THREAD_NAMES_MAX && shgeti(pools->families, family) < 0)
            return FURTHER_THREADS;
        add_member(&pools->families, family, 0);
    } else if (add_member(&pools->pools, pool, limit)) {
        add_member(&pools->families, family, limit);
    }
    const char *large = find_large(pools, family, pool);
    if (large)
        return large;
    ptrdiff_t index = shputi(pools->threads, thread, 1);
    return pools->threads[index].key;
}

const char *thread_pools_add(struct thread_pools *pools, const char *thread, bool is_virtual)
{
    if (!pools->threads) {
        sh_new_arena(pools->threads);
        sh_new_arena(pools->pools);
        sh_new_arena(pools->families);
    }
    const struct counted_name *known = shgetp_null(pools->threads, thread);
    if (known)
        return known->key;
    char *family = without_numbers(thread, false), *pool = thread_pool_name(thread);
    const char *shown = find_large(pools, family, pool);
    if (!shown)
        shown = add_new(pools, thread, family, pool, is_virtual ? VIRTUAL_POOL_MAX : PLATFORM_POOL_MAX);
    free(family);
    free(pool);
    return shown;
}

const char *thread_pools_final_name(struct thread_pools *pools, const char *shown)
{
    char *family = without_numbers(shown, false), *pool = thread_pool_name(shown);
    const char *large = find_large(pools, family, pool);
    free(family);
    free(pool);
    return large ? large : shown;
}

void thread_pools_free(struct thread_pools *pools)
{
    shfree(pools->threads);
    shfree(pools->pools);
    shfree(pools->families);
}
