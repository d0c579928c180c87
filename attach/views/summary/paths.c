#include "attach/views/summary/paths.h"

#include "attach/base/collections.h"

/* A call tree in which all threads are one. The pointers are stb arrays and maps. Node 0 is the root, and 0
 * also means none. Most nodes have one child and no amount, so only the others take room for more. */
struct merged_tree {
    struct merged_node {
        struct merged_edge {
            uint32_t parent, name;
        } edge;
        uint32_t first_child;
        uint32_t leaf; /* an index into leaves, plus 1 */
    } * nodes;
    struct {
        struct merged_edge key;
        uint32_t value;
    } * later_children;
    struct merged_leaf {
        uint32_t node;
        double amounts[2];
    } * leaves;
};

/* Where a node of the profile, and the owner of its stack, are in that tree. */
struct merged_place {
    uint32_t node, owner;
};

static uint32_t child_of(struct merged_tree *tree, struct merged_edge edge)
{
    uint32_t first = tree->nodes[edge.parent].first_child;
    uint32_t child =
        !first || tree->nodes[first].edge.name == edge.name ? first : hmget(tree->later_children, edge);
    if (child)
        return child;
    child = (uint32_t)arrlenu(tree->nodes);
    arrput(tree->nodes, (struct merged_node){ edge });
    if (first)
        hmput(tree->later_children, edge, child);
    else
        tree->nodes[edge.parent].first_child = child;
    return child;
}

static void add_amount(struct merged_tree *tree, uint32_t node, enum side side, double amount)
{
    if (amount <= 0)
        return;
    if (!tree->nodes[node].leaf) {
        arrput(tree->leaves, (struct merged_leaf){ node });
        tree->nodes[node].leaf = (uint32_t)arrlenu(tree->leaves);
    }
    tree->leaves[tree->nodes[node].leaf - 1].amounts[side] += amount;
}

static struct merged_tree merge_threads(const struct profile *profile, enum owner owner, bool without_idle)
{
    struct merged_tree tree = { 0 };
    struct merged_place *callers = NULL;
    size_t depth = 0, roots = profile_root_count(profile);
    arrput(tree.nodes, (struct merged_node){ 0 });
    arrput(callers, (struct merged_place){ 0 });
    for (uint32_t node = 0; (node = profile_next(profile, node, &depth));) {
        if (depth <= roots)
            continue;
        arrsetlen(callers, depth - roots);
        struct merged_place place = arrlast(callers);
        uint32_t name = profile->nodes[node].frame.name;
        place.node = child_of(&tree, (struct merged_edge){ place.node, name });
        if (frame_becomes_owner(owner, profile->names[name].key, profile_node_is_java(profile, node),
                                place.owner ? profile->names[tree.nodes[place.owner].edge.name].key : NULL))
            place.owner = place.node;
        arrput(callers, place);
        for (enum side side = SIDE_MAIN; side <= SIDE_BASE; side++)
            add_amount(&tree, place.owner ? place.owner : place.node, side,
                       profile_node_self(profile, node, side, without_idle));
    }
    arrfree(callers);
    hmfree(tree.later_children);
    return tree;
}

static int heaviest_first(const void *a, const void *b)
{
    const struct merged_leaf *first = a, *second = b;
    int order = COMPARE(second->amounts[SIDE_MAIN], first->amounts[SIDE_MAIN]);
    return order ? order : COMPARE(first->node, second->node);
}

static struct heavy_path path_to(const struct merged_node *nodes, const struct merged_leaf *leaf)
{
    struct heavy_path path = { NULL, { leaf->amounts[SIDE_MAIN], leaf->amounts[SIDE_BASE] } };
    size_t depth = 0;
    for (uint32_t at = leaf->node; at; at = nodes[at].edge.parent)
        depth++;
    arrsetlen(path.names, depth);
    for (uint32_t at = leaf->node; at; at = nodes[at].edge.parent)
        path.names[--depth] = nodes[at].edge.name;
    return path;
}

struct heavy_path *heavy_paths_of(const struct profile *profile, enum owner owner, bool without_idle,
                                  size_t count)
{
    struct merged_tree tree = merge_threads(profile, owner, without_idle);
    struct heavy_path *paths = NULL;
    arrsort(tree.leaves, heaviest_first);
    for (size_t i = 0; i < arrlenu(tree.leaves) && i < count && tree.leaves[i].amounts[SIDE_MAIN] > 0; i++)
        arrput(paths, path_to(tree.nodes, &tree.leaves[i]));
    arrfree(tree.nodes);
    arrfree(tree.leaves);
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
