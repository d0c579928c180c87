#include "attach/views/summary/paths.h"

#include "attach/base/collections.h"

/* An stb map: a call tree in which all threads are one. A parent is an index plus 1, or 0 for none. */
struct merged_node {
    struct merged_key {
        uint32_t parent, name;
    } key;
    double amounts[2];
};

/* Where a node of the profile, and the owner of its stack, are in that tree; each as a parent is. */
struct merged_place {
    uint32_t node, owner;
};

static struct merged_node *merge_threads(const struct profile *profile, enum owner owner, bool without_idle)
{
    struct merged_node *tree = NULL;
    struct merged_place *places = must_calloc(arrlenu(profile->nodes), sizeof(*places));
    size_t depth = 0, roots = profile_root_count(profile);
    for (uint32_t node = 0; (node = profile_next(profile, node, &depth));) {
        if (depth <= roots)
            continue;
        struct merged_place place = places[profile->nodes[node].parent];
        struct merged_key key = { place.node, profile->nodes[node].frame.name };
        if (hmgeti(tree, key) < 0)
            hmputs(tree, (struct merged_node){ key });
        place.node = (uint32_t)hmgeti(tree, key) + 1;
        if (frame_becomes_owner(owner, profile->names[key.name].key, profile_node_is_java(profile, node),
                                place.owner ? profile->names[tree[place.owner - 1].key.name].key : NULL))
            place.owner = place.node;
        places[node] = place;
        for (enum side side = SIDE_MAIN; side <= SIDE_BASE; side++)
            tree[(place.owner ? place.owner : place.node) - 1].amounts[side] +=
                profile_node_self(profile, node, side, without_idle);
    }
    free(places);
    return tree;
}

static int compare_weights(const void *a, const void *b, void *context)
{
    const struct merged_node *tree = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = COMPARE(tree[second].amounts[SIDE_MAIN], tree[first].amounts[SIDE_MAIN]);
    return order ? order : COMPARE(first, second);
}

static struct heavy_path path_to(const struct merged_node *tree, uint32_t leaf)
{
    struct heavy_path path = { NULL, { tree[leaf].amounts[SIDE_MAIN], tree[leaf].amounts[SIDE_BASE] } };
    size_t depth = 0;
    for (uint32_t at = leaf + 1; at; at = tree[at - 1].key.parent)
        depth++;
    arrsetlen(path.names, depth);
    for (uint32_t at = leaf + 1; at; at = tree[at - 1].key.parent)
        path.names[--depth] = tree[at - 1].key.name;
    return path;
}

struct heavy_path *heavy_paths_of(const struct profile *profile, enum owner owner, bool without_idle,
                                  size_t count)
{
    struct merged_node *tree = merge_threads(profile, owner, without_idle);
    struct heavy_path *paths = NULL;
    uint32_t *leaves = NULL;
    for (uint32_t node = 0; node < hmlenu(tree); node++)
        if (tree[node].amounts[SIDE_MAIN] > 0)
            arrput(leaves, node);
    if (leaves)
        qsort_r(leaves, arrlenu(leaves), sizeof(*leaves), compare_weights, tree);
    for (size_t i = 0; i < arrlenu(leaves) && i < count; i++)
        arrput(paths, path_to(tree, leaves[i]));
    arrfree(leaves);
    hmfree(tree);
    return paths;
}

void heavy_paths_free(struct heavy_path *paths)
{
    for (size_t i = 0; i < arrlenu(paths); i++)
        arrfree(paths[i].names);
    arrfree(paths);
}

size_t heavy_paths_shared(const struct heavy_path *paths)
{
    if (arrlen(paths) < 2)
        return 0;
    for (size_t shared = 0;; shared++)
        for (size_t i = 0; i < arrlenu(paths); i++)
            if (shared + 1 >= arrlenu(paths[i].names) || paths[i].names[shared] != paths->names[shared])
                return shared;
}
