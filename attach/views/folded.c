#include "attach/views/folded.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/base/lines.h"

/* Above this, a double no longer holds every whole number. */
#define SAMPLES_MAX 9e15

/* A folded file has only names, so this goes by how they look. */
static enum frame_kind guess_kind(const char *name)
{
    const char *dot = strchr(name, '.');
    if (*name == '[')
        return FRAME_OTHER;
    if (strstr(name, "::"))
        return strchr(name, '/') || dot ? FRAME_JAVA : FRAME_JVM;
    static const char *const compiler_suffixes[] = { ".part.", ".isra.", ".constprop.", ".cold", ".so" };
    for (size_t i = 0; dot && i < COUNT_OF(compiler_suffixes); i++)
        if (strncmp(dot, compiler_suffixes[i], strlen(compiler_suffixes[i])) == 0)
            return FRAME_NATIVE;
    return dot ? FRAME_JAVA : FRAME_NATIVE;
}

/* The annotations are those of FlameGraph and of async-profiler. */
static struct profile_frame frame_of(struct profile *profile, const char *name)
{
    static const char marks[] = "jik01";
    static const enum frame_kind kinds[] = { FRAME_JAVA, FRAME_INLINED, FRAME_KERNEL, FRAME_INTERPRETED,
                                             FRAME_C1 };
    size_t size = strlen(name);
    const char *mark = size > 4 && strncmp(name + size - 4, "_[", 2) == 0 && name[size - 1] == ']'
                           ? strchr(marks, name[size - 2])
                           : NULL;
    return mark ? (struct profile_frame){ profile_name(profile, name, size - 4), kinds[mark - marks] }
                : (struct profile_frame){ profile_name(profile, name, size), guess_kind(name) };
}

/* Cuts the count off the line. Returns a negative number if there is none. */
static double take_count(char *line)
{
    char *count = line + strlen(line), *end;
    while (count > line && strchr("0123456789.", count[-1]))
        count--;
    double samples = strtod(count, &end);
    if (count == line || !strchr(" \t", count[-1]) || end == count || *end || samples > SAMPLES_MAX)
        return -1;
    while (count > line && strchr(" \t", count[-1]))
        *--count = '\0';
    return samples;
}

int folded_read(struct profile *profile, enum side side, FILE *file, const char *name, struct error *err)
{
    struct lines lines = { .file = file, .name = name };
    struct profile_frame *frames = NULL;
    int rc;
    for (char *line, *rest; (rc = lines_next(&lines, &line, err)) > 0;) {
        double samples = take_count(line);
        if (samples < 0 && *line == '#')
            continue;
        if (samples < 0) {
            rc = fail(err, -EINVAL, TEXT("%s, line %zu: no sample count at the end", name, lines.number),
                      "give a recording, or lines like `main;run;work 12`");
            break;
        }
        arrclear(frames);
        for (char *word = strtok_r(line, ";", &rest); word; word = strtok_r(NULL, ";", &rest))
            arrput(frames, frame_of(profile, word));
        if (samples > 0 && arrlen(frames) > 0)
            profile_add(profile, side, frames, arrlenu(frames), samples);
    }
    arrfree(frames);
    lines_free(&lines);
    return rc;
}

/* Never with an exponent, which the format lacks. %g would use one outside this range. */
static void put_count(double samples, FILE *file)
{
    if (samples == 0 || (samples >= 1e-4 && samples < 1e16))
        fprintf(file, " %.16g\n", samples);
    else
        fprintf(file, " %.*f\n", samples < 1 ? 20 : 0, samples);
}

void folded_write(const struct profile *profile, FILE *file)
{
    char *stack = NULL;
    size_t *ends = must_calloc(arrlenu(profile->nodes), sizeof(*ends)), depth = 0;
    for (uint32_t at = 0; (at = profile_next(profile, at, &depth));) {
        const struct profile_node *node = &profile->nodes[at];
        const char *name = profile->names[node->name].key;
        arrsetlen(stack, ends[depth - 1]);
        append_bytes(&stack, ";", depth > 1);
        append_bytes(&stack, name, strlen(name));
        ends[depth] = arrlenu(stack);
        if (node->self[SIDE_MAIN] + node->self[SIDE_BASE] == 0)
            continue;
        fwrite(stack, 1, arrlenu(stack), file);
        if (profile->totals[SIDE_BASE] > 0)
            fprintf(file, " %.0f",
                    node->self[SIDE_BASE] * profile->totals[SIDE_MAIN] / profile->totals[SIDE_BASE]);
        put_count(node->self[SIDE_MAIN], file);
    }
    arrfree(stack);
    free(ends);
}
