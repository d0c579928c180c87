#include "attach/views/stack_log.h"

#include "attach/base/collections.h"

#define KIND_BITS 4
_Static_assert(FRAME_KIND_COUNT <= 1 << KIND_BITS, "a kind is packed with a line");

void stack_log_init(struct stack_log *log)
{
    *log = (struct stack_log){ 0 };
    arrput(log->nodes, (struct logged_node){ 0 });
}

void stack_log_free(struct stack_log *log)
{
    for (size_t i = 0; i < hmlenu(log->sources); i++)
        free(log->sources[i].value);
    hmfree(log->sources);
    arrfree(log->nodes);
    hmfree(log->children);
    arrfree(log->samples);
}

static uint64_t pack_frame(struct profile_frame frame)
{
    return (uint64_t)frame.name << 32 | frame.line << KIND_BITS | frame.kind;
}

struct profile_frame stack_log_frame(const struct logged_node *node)
{
    return (struct profile_frame){ (uint32_t)(node->frame >> 32), node->frame & ((1 << KIND_BITS) - 1),
                                   (uint32_t)node->frame >> KIND_BITS };
}

/* page/model/profile.js unpacks it. */
static uint64_t pack_group(struct stack_group group)
{
    return group.state | (unsigned)group.is_base << 2 | (unsigned)group.has_jvm << 3;
}

static uint32_t child_of(struct stack_log *log, uint32_t parent, uint64_t frame)
{
    struct logged_node *nodes = log->nodes;
    uint32_t child = nodes[parent].recent_child, first = nodes[parent].first_child;
    if (child && nodes[child].frame == frame)
        return child;
    struct logged_edge edge = { parent, frame };
    child = !first || nodes[first].frame == frame ? first : hmget(log->children, edge);
    if (!child) {
        child = (uint32_t)arrlen(nodes);
        if (first)
            hmput(log->children, edge, child);
        else
            nodes[parent].first_child = child;
        arrput(log->nodes, ((struct logged_node){ frame, parent }));
    }
    return log->nodes[parent].recent_child = child;
}

void stack_log_add(struct stack_log *log, struct stack_group group, const struct profile_frame *frames,
                   size_t depth, uint64_t time, double weight)
{
    uint32_t node = child_of(log, 0, pack_group(group));
    for (size_t i = 0; i < depth; i++)
        node = child_of(log, node, pack_frame(frames[i]));
    arrput(log->samples, ((struct logged_sample){ time, weight, node }));
}

void stack_log_note_source(struct stack_log *log, uint32_t name, const char *file)
{
    if (hmgeti(log->sources, name) < 0)
        hmput(log->sources, name, must_format("%s", file));
}
