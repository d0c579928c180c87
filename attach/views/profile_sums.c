#include "attach/views/profile_sums.h"

#include <math.h>

#include "attach/base/collections.h"
#include "attach/views/name_kind.h"

enum role { CODE, THREAD, JVM };

struct open_node {
    uint32_t node;
    enum role role;
    struct name_sum *sum, *owner, *thread; /* the last two may be NULL */
    double self[2], total[2];
    double doubted_above[2]; /* what its callers have in doubt on that side, and lack on the other */
};

struct summer {
    const struct profile *profile;
    const struct sum_options *options;
    struct name_sum *sums;
    uint32_t *times_open; /* by name */
    struct open_node *path;
};

bool profile_node_is_java(const struct profile *profile, uint32_t node)
{
    const float *kinds = profile->sums[node].kinds;
    return kinds[FRAME_JAVA] + kinds[FRAME_C1] + kinds[FRAME_C2] + kinds[FRAME_INLINED] +
               kinds[FRAME_INTERPRETED] >
           0;
}

double profile_node_self(const struct profile *profile, uint32_t node, enum side side, bool without_idle)
{
    const struct node_sums *sums = &profile->sums[node];
    return sums->self[side] - (without_idle && sums->waits[side]
                                   ? profile->waits[sums->waits[side] - 1].by_state[STATE_IDLE]
                                   : 0);
}

bool frame_becomes_owner(enum owner owner, const char *name, bool is_java, const char *earlier)
{
    if (owner != OWNER_OUTSIDE_JDK)
        return owner == OWNER_LEAF || is_java;
    return is_java && strcmp(name, "Interpreter") != 0 &&
           (!name_is_of_jdk(name) || !earlier || name_is_of_jdk(earlier));
}

/* Only a recording says that its stacks start with a thread, after the JVM if there are several. */
size_t profile_root_count(const struct profile *profile)
{
    if (profile->has_jvm_roots[SIDE_MAIN])
        return 2;
    return profile->abouts[SIDE_MAIN].event || profile->abouts[SIDE_BASE].event;
}

static double scaled(const struct summer *summer, double amount, enum side side)
{
    return side == SIDE_BASE ? amount * summer->options->base_scale : amount;
}

static double growth_of(const struct summer *summer, const double amounts[2])
{
    return amounts[SIDE_MAIN] - scaled(summer, amounts[SIDE_BASE], SIDE_BASE);
}

/* The part of a node's self that side has in doubt, and has more than the other side. */
static double doubted_surplus(const struct summer *summer, const struct open_node *node, enum side side)
{
    double surplus = (side == SIDE_MAIN ? 1 : -1) * growth_of(summer, node->self);
    return fmax(0, fmin(surplus, scaled(summer, summer->profile->sums[node->node].doubted[side], side)));
}

/* Time in doubt shows in a caller. So a node can gain what its callees lose, or what its callers had. */
static void add_unproved(const struct summer *summer, const struct open_node *node)
{
    double growth = growth_of(summer, node->self), of_callees = growth_of(summer, node->total) - growth;
    if (growth > 0)
        node->sum->unproved_growth +=
            fmin(growth, node->doubted_above[SIDE_BASE] +
                             fmin(doubted_surplus(summer, node, SIDE_MAIN), fmax(0, -of_callees)));
    else
        node->sum->unproved_fall +=
            fmin(-growth, node->doubted_above[SIDE_MAIN] +
                              fmin(doubted_surplus(summer, node, SIDE_BASE), fmax(0, of_callees)));
}

/* What moves between a node and its callees leaves its total alone, so only its callers' doubt counts. */
static void add_unproved_total(const struct summer *summer, const struct open_node *node)
{
    double growth = growth_of(summer, node->total);
    if (growth > 0)
        node->sum->unproved_total_growth += fmin(growth, node->doubted_above[SIDE_BASE]);
    else
        node->sum->unproved_total_fall += fmin(-growth, node->doubted_above[SIDE_MAIN]);
}

static void close_node(struct summer *summer)
{
    struct open_node node = arrpop(summer->path);
    bool is_outermost = node.role == CODE && --summer->times_open[node.sum->name] == 0;
    for (int side = 0; side < 2; side++) {
        node.sum->total[side] += is_outermost ? node.total[side] : 0;
        node.sum->thread[side] += node.role == THREAD ? node.total[side] : 0;
        node.sum->jvm[side] += node.role == JVM ? node.total[side] : 0;
        if (arrlen(summer->path) > 0)
            arrlast(summer->path).total[side] += node.total[side];
    }
    if (summer->options->owner == OWNER_LEAF && node.role == CODE)
        add_unproved(summer, &node);
    if (summer->options->owner == OWNER_LEAF && is_outermost)
        add_unproved_total(summer, &node);
}

static void add_states(const struct summer *summer, const struct open_node *open)
{
    const struct node_sums *node = &summer->profile->sums[open->node];
    struct state_sums states = { 0 };
    if (node->waits[SIDE_MAIN])
        states = summer->profile->waits[node->waits[SIDE_MAIN] - 1];
    double running = node->self[SIDE_MAIN];
    for (size_t state = 0; state < STATE_COUNT; state++)
        running -= states.by_state[state];
    states.by_state[STATE_RUNNING] = running;
    for (size_t state = 0; state < STATE_COUNT; state++) {
        if (open->thread)
            open->thread->thread_states[state] += states.by_state[state];
        if (open->owner && (state != STATE_IDLE || !summer->options->without_idle))
            open->owner->own_states[state] += states.by_state[state];
    }
}

static void open_node(struct summer *summer, uint32_t node, enum role role)
{
    const struct profile *profile = summer->profile;
    const struct open_node *parent = arrlen(summer->path) > 0 ? &arrlast(summer->path) : NULL;
    struct name_sum *sum = &summer->sums[profile->nodes[node].frame.name];
    struct open_node open = { node, role, sum, parent ? parent->owner : NULL,
                              parent ? parent->thread : NULL };
    bool is_java = profile_node_is_java(profile, node);
    if (role == THREAD)
        open.thread = sum;
    if (role == CODE && frame_becomes_owner(summer->options->owner, profile->names[sum->name].key, is_java,
                                            open.owner ? profile->names[open.owner->name].key : NULL))
        open.owner = sum;
    sum->is_java |= is_java && role == CODE;
    summer->times_open[sum->name] += role == CODE;
    for (enum side side = SIDE_MAIN; side <= SIDE_BASE; side++) {
        open.self[side] = open.total[side] =
            profile_node_self(profile, node, side, summer->options->without_idle);
        sum->self[side] += role == CODE ? open.self[side] : 0;
        if (open.owner)
            open.owner->own[side] += open.self[side];
        if (parent)
            open.doubted_above[side] = parent->doubted_above[side] + doubted_surplus(summer, parent, side);
    }
    if (profile->sums[node].self[SIDE_MAIN] > 0)
        add_states(summer, &open);
    arrput(summer->path, open);
}

struct name_sum *profile_sums(const struct profile *profile, const struct sum_options *options)
{
    size_t count = shlenu(profile->names), depth = 0, roots = profile_root_count(profile);
    struct summer summer = { profile, options, must_calloc(count, sizeof(*summer.sums)),
                             must_calloc(count, sizeof(*summer.times_open)) };
    for (uint32_t name = 0; name < count; name++)
        summer.sums[name].name = name;
    for (uint32_t node = 0; (node = profile_next(profile, node, &depth));) {
        while (summer.path && arrlenu(summer.path) >= depth)
            close_node(&summer);
        open_node(&summer, node, depth > roots ? CODE : depth == roots ? THREAD : JVM);
    }
    while (arrlen(summer.path) > 0)
        close_node(&summer);
    arrfree(summer.path);
    free(summer.times_open);
    return summer.sums;
}
