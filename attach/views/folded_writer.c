#include "attach/views/folded.h"

#include "attach/base/collections.h"

/* Never with an exponent, which the format lacks. %g would use one outside this range. */
static void put_count(double samples, FILE *file)
{
    if (samples == 0 || (samples >= 1e-4 && samples < 1e16))
        fprintf(file, " %.16g\n", samples);
    else
        fprintf(file, " %.*f\n", samples < 1 ? 20 : 0, samples);
}

/* Frames with one name are merged, so this goes by the way in which it mostly ran. */
static const char *mark_of(const struct node_sums *node)
{
    const float *kinds = node->kinds;
    const struct {
        float samples;
        const char *mark;
    } ways[] = {
        { kinds[FRAME_NATIVE] + kinds[FRAME_JVM] + kinds[FRAME_OTHER] + kinds[FRAME_CLASS], "" },
        { kinds[FRAME_JAVA] + kinds[FRAME_C1] + kinds[FRAME_C2] + kinds[FRAME_INTERPRETED], "_[j]" },
        { kinds[FRAME_INLINED], "_[i]" },
        { kinds[FRAME_KERNEL], "_[k]" },
    };
    size_t most = 0;
    for (size_t i = 1; i < COUNT_OF(ways); i++)
        if (ways[i].samples > ways[most].samples)
            most = i;
    return ways[most].mark;
}

static void put_line(const struct profile *profile, const struct node_sums *node, const char *stack,
                     size_t size, FILE *file)
{
    if (node->self[SIDE_MAIN] + node->self[SIDE_BASE] == 0)
        return;
    fwrite(stack, 1, size, file);
    if (profile->totals[SIDE_BASE] > 0)
        fprintf(file, " %.0f",
                node->self[SIDE_BASE] * profile->totals[SIDE_MAIN] / profile->totals[SIDE_BASE]);
    put_count(node->self[SIDE_MAIN], file);
}

void folded_write(const struct profile *profile, bool with_marks, FILE *file)
{
    char *stack = NULL;
    size_t *ends = must_calloc(arrlenu(profile->nodes), sizeof(*ends)), depth = 0;
    put_line(profile, &profile->sums[0], "", 0, file);
    for (uint32_t at = 0; (at = profile_next(profile, at, &depth));) {
        const struct node_sums *node = &profile->sums[at];
        const char *name = profile->names[profile->nodes[at].frame.name].key,
                   *mark = with_marks ? mark_of(node) : "";
        arrsetlen(stack, ends[depth - 1]);
        append_bytes(&stack, ";", depth > 1);
        append_bytes(&stack, name, strlen(name));
        append_bytes(&stack, mark, strlen(mark));
        ends[depth] = arrlenu(stack);
        put_line(profile, node, stack, arrlenu(stack), file);
    }
    arrfree(stack);
    free(ends);
}
