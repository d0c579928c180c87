#include "attach/views/profile_pools.h"

#include "attach/base/collections.h"
#include "attach/views/holder_sums.h"

uint32_t profile_thread_name(struct profile *profile, const char *thread, bool is_virtual)
{
    if (!profile->pools)
        return profile_name(profile, thread, strlen(thread));
    const char *shown = thread_pools_add(profile->pools, thread, is_virtual);
    uint32_t name = profile_name(profile, shown, strlen(shown));
    hmput(profile->threads, name, shown);
    return name;
}

static uint32_t final_name(struct profile *profile, uint32_t name)
{
    const char *shown = hmget(profile->threads, name);
    if (!shown)
        return name;
    shown = thread_pools_final_name(profile->pools, shown);
    return profile_name(profile, shown, strlen(shown));
}

static void rename_nodes(struct profile *profile)
{
    struct profile_node *nodes = profile->nodes;
    size_t deepest = profile->keeps_samples ? 3 : 2; /* below the group, and a JVM */
    for (size_t node = 1; node < arrlenu(nodes); node++) {
        size_t depth = 1;
        for (uint32_t above = nodes[node].parent; above && depth <= deepest; above = nodes[above].parent)
            depth++;
        bool is_holder = nodes[node].frame.kind == KIND_HOLDER && nodes[node].first_child;
        if (is_holder || (depth <= deepest && (depth > 1 || !profile->keeps_samples)))
            nodes[node].frame.name = final_name(profile, nodes[node].frame.name);
    }
}

static void rename_holders(struct profile *profile)
{
    struct holder_sum *merged = NULL;
    for (size_t i = 0; i < hmlenu(profile->holders); i++) {
        struct holder_key key = profile->holders[i].key;
        key.thread = final_name(profile, key.thread);
        double before = hmget(merged, key);
        hmput(merged, key, before + profile->holders[i].value);
    }
    hmfree(profile->holders);
    profile->holders = merged;
}

void profile_merge_pools(struct profile *profile)
{
    for (; profile && profile->pools; profile = profile->next_event) {
        rename_nodes(profile);
        rename_holders(profile);
    }
}
