#include "attach/views/summary/pools.h"

#include "attach/base/collections.h"

static int compare_pools(const void *a, const void *b)
{
    const struct pool_time *first = a, *second = b;
    int order =
        COMPARE(second->total - second->by_state[STATE_IDLE], first->total - first->by_state[STATE_IDLE]);
    order = order ? order : COMPARE(second->total, first->total);
    return order ? order : strcmp(first->name, second->name);
}

struct pool_time *pool_times_of(const struct summary *summary)
{
    struct pool_time *pools = NULL;
    struct {
        char *key;
        size_t value;
    } *indexes = NULL;
    for (size_t i = 0; i < summary->count; i++) {
        const double *states = summary->sums[i].thread_states;
        double total = 0;
        for (size_t state = 0; state < STATE_COUNT; state++)
            total += states[state];
        if (total == 0)
            continue;
        char *name = thread_pool_name(summary->profile->names[i].key);
        size_t index = shgeti(indexes, name) < 0 ? arrlenu(pools) : shget(indexes, name);
        if (index < arrlenu(pools)) {
            free(name);
        } else {
            shput(indexes, name, index);
            arrput(pools, (struct pool_time){ name });
        }
        pools[index].total += total;
        for (size_t state = 0; state < STATE_COUNT; state++)
            pools[index].by_state[state] += states[state];
    }
    shfree(indexes);
    arrsort(pools, compare_pools);
    return pools;
}

void pool_times_free(struct pool_time *pools)
{
    for (size_t i = 0; i < arrlenu(pools); i++)
        free(pools[i].name);
    arrfree(pools);
}
