#include "attach/query/thread_pools.h"

#include "attach/base/collections.h"

#define LARGE SIZE_MAX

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
            return OTHER_THREADS;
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
    char *family = thread_family_name(thread), *pool = thread_pool_name(thread);
    const char *shown = find_large(pools, family, pool);
    if (!shown)
        shown = add_new(pools, thread, family, pool, is_virtual ? VIRTUAL_POOL_MAX : PLATFORM_POOL_MAX);
    free(family);
    free(pool);
    return shown;
}

const char *thread_pools_final_name(struct thread_pools *pools, const char *shown)
{
    char *family = thread_family_name(shown), *pool = thread_pool_name(shown);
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
