#include "attach/views/profile_sums.h"

#include "attach/base/collections.h"

enum role { CODE, THREAD, JVM };

struct open_node {
    uint32_t name;
    struct name_sum *java; /* the innermost Java frame down to here, or NULL */
    enum role role;
    double total[2];
};

struct summer {
    struct name_sum *sums;
    uint32_t *times_open; /* by name */
    struct open_node *path;
};

static bool is_java(const struct node_sums *node)
{
    const float *kinds = node->kinds;
    return kinds[FRAME_JAVA] + kinds[FRAME_C1] + kinds[FRAME_C2] + kinds[FRAME_INLINED] +
               kinds[FRAME_INTERPRETED] >
           0;
}

static void close_node(struct summer *summer)
{
    struct open_node node = arrpop(summer->path);
    bool is_outermost = node.role == CODE && --summer->times_open[node.name] == 0;
    for (int side = 0; side < 2; side++) {
        summer->sums[node.name].total[side] += is_outermost ? node.total[side] : 0;
        summer->sums[node.name].thread[side] += node.role == THREAD ? node.total[side] : 0;
        summer->sums[node.name].jvm[side] += node.role == JVM ? node.total[side] : 0;
        if (arrlen(summer->path) > 0)
            arrlast(summer->path).total[side] += node.total[side];
    }
}

static void open_node(struct summer *summer, uint32_t name, const struct node_sums *node, enum role role)
{
    struct name_sum *sum = &summer->sums[name];
    struct open_node open = { name,
                              is_java(node)              ? sum
                              : arrlen(summer->path) > 0 ? arrlast(summer->path).java
                                                         : NULL,
                              role,
                              { node->self[SIDE_MAIN], node->self[SIDE_BASE] } };
    sum->is_java |= is_java(node);
    summer->times_open[name] += role == CODE;
    for (int side = 0; side < 2; side++) {
        sum->self[side] += role == CODE ? node->self[side] : 0;
        if (open.java)
            open.java->java_self[side] += node->self[side];
    }
    arrput(summer->path, open);
}

struct name_sum *profile_sums(const struct profile *profile)
{
    size_t count = shlenu(profile->names), depth = 0;
    struct summer summer = { must_calloc(count, sizeof(*summer.sums)),
                             must_calloc(count, sizeof(*summer.times_open)) };
    for (uint32_t name = 0; name < count; name++)
        summer.sums[name].name = name;
    /* Only a recording says that its stacks start with a thread, after the JVM if there are several. */
    const struct about *about = &profile->abouts[SIDE_MAIN];
    size_t thread_depth = !about->event ? 0 : arrlen(about->jvms) > 1 ? 2 : 1;
    for (uint32_t node = 0; (node = profile_next(profile, node, &depth));) {
        while (summer.path && arrlenu(summer.path) >= depth)
            close_node(&summer);
        open_node(&summer, profile->nodes[node].frame.name, &profile->sums[node],
                  depth > thread_depth    ? CODE
                  : depth == thread_depth ? THREAD
                                          : JVM);
    }
    while (arrlen(summer.path) > 0)
        close_node(&summer);
    arrfree(summer.path);
    free(summer.times_open);
    return summer.sums;
}
