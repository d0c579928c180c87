#include "attach/views/folded.h"

#include <errno.h>
#include <regex.h>

#include "agent/shared/allocation_wire.h"
#include "attach/base/collections.h"
#include "attach/base/lines.h"
#include "attach/views/name_kind.h"
#include "attach/views/profile_jvms.h"
#include "attach/views/profile_pools.h"

/* Above this, a double no longer holds every whole number. */
#define SAMPLES_MAX 9e15

/* The annotations are those of FlameGraph and of async-profiler. Cuts one off name, and returns its kind, or
 * FRAME_KIND_COUNT if there is none. */
static enum frame_kind take_mark(char *name)
{
    static const char marks[] = "jik01";
    static const enum frame_kind kinds[] = { FRAME_JAVA, FRAME_INLINED, FRAME_KERNEL, FRAME_INTERPRETED,
                                             FRAME_C1 };
    size_t size = strlen(name);
    const char *mark = size > 4 && strncmp(name + size - 4, "_[", 2) == 0 && name[size - 1] == ']'
                           ? strchr(marks, name[size - 2])
                           : NULL;
    if (!mark)
        return FRAME_KIND_COUNT;
    name[size - 4] = '\0';
    return kinds[mark - marks];
}

/* async-profiler's roots are [NAME tid=NUMBER], and two runs never share the numbers. */
static char *without_thread_id(char *root)
{
    char *id = strrchr(root, ' ');
    if (*root != '[' || !id || strncmp(id, " tid=", 5) != 0 ||
        strcmp(id + 5 + strspn(id + 5, "0123456789"), "]") != 0)
        return root;
    *id = '\0';
    return root + 1;
}

/* Finds the count that ends the first *size bytes of line, and leaves it out of *size, with the blanks before
 * it. Returns a negative number if there is none. */
static double take_count(const char *line, size_t *size)
{
    const char *count = line + *size;
    char *end;
    while (count > line && strchr("0123456789.", count[-1]))
        count--;
    double samples = strtod(count, &end);
    if (count == line || !strchr(" \t", count[-1]) || end == count || end != line + *size ||
        samples > SAMPLES_MAX)
        return -1;
    while (count > line && strchr(" \t", count[-1]))
        count--;
    *size = (size_t)(count - line);
    return samples;
}

struct reader {
    struct profile *profile;
    enum side side;
    bool has_other_side;
    struct frame_filter *filter;
    char **words; /* an stb array: the frames of the line at hand */
    struct profile_frame *frames;
    /* A name can end in a number too, so only the whole file shows that it has two counts. Until a line says
     * otherwise they wait here, each ending in a NUL. */
    char *undecided;
    bool has_one_count;
    bool has_jvm, has_line_without_jvm; /* the former is of the line at hand */
};

/* The page takes the first word for a thread, or the second if the first is a JVM. It may be none, so it
 * never becomes one of the other threads. */
static uint32_t name_of(const struct reader *reader, size_t index)
{
    struct profile *profile = reader->profile;
    const char *word = reader->words[index];
    bool is_thread = profile->keeps_samples && profile->pools && index == reader->has_jvm;
    return is_thread && strcmp(thread_pools_add(profile->pools, word, false), OTHER_THREADS) != 0
               ? profile_thread_name(profile, word, false)
               : profile_name(profile, word, strlen(word));
}

/* In a comparison, cuts a JVM's label down to its main class. False if that is not the chosen one. */
static bool take_jvm(struct reader *reader, char *root)
{
    const char *chosen = reader->side == SIDE_BASE ? reader->profile->chosen_jvm.main : NULL;
    size_t size = jvm_label_main_size(root);
    reader->has_jvm = size > 0;
    reader->has_line_without_jvm |= size == 0;
    if (size > 0 && reader->profile->is_comparison)
        root[size] = '\0';
    return size == 0 || !chosen || strcmp(root, chosen) == 0;
}

/* A count of bytes or of milliseconds is no number of samples. A sample of bytes adds at most the smallest
 * count. That would say too little of waits, whose samples differ widely. */
static void bound_grain(struct profile *profile, enum side side, double count)
{
    enum count_unit unit = profile->units[side];
    double *grain = &profile->extents[side].grain;
    if (unit == UNIT_MILLISECONDS)
        *grain = WAIT_GRAIN_MAX;
    else if (unit == UNIT_BYTES && count > 0)
        *grain = fmin(count, *grain > 0 ? *grain : (double)DEFAULT_INTERVAL);
}

static void add_line(struct reader *reader, char *line, bool has_two_counts)
{
    size_t size = strlen(line);
    double samples = take_count(line, &size), base = has_two_counts ? take_count(line, &size) : 0;
    line[size] = '\0';
    line += strspn(line, " \t");
    bound_grain(reader->profile, reader->side, samples);
    arrclear(reader->frames);
    arrclear(reader->words);
    uint32_t matched = 0;
    for (char *word, *rest = *line ? line : NULL; (word = strsep(&rest, ";"));) {
        if (reader->has_other_side && word == line)
            word = without_thread_id(word);
        enum frame_kind kind = take_mark(word);
        arrput(reader->frames,
               ((struct profile_frame){ .kind = kind < FRAME_KIND_COUNT ? kind : name_kind(word) }));
        arrput(reader->words, word);
        /* A JVM's label has a blank before its parenthesis. */
        reader->profile->has_signatures[reader->side] |=
            frame_kind_is_java(arrlast(reader->frames).kind) && word[strcspn(word, " (")] == '(';
        matched |= reader->filter ? frame_filter_match(reader->filter, word) : 0;
    }
    if (reader->filter && !frame_filter_accepts(reader->filter, matched))
        return;
    if (arrlen(reader->words) > 0 && !take_jvm(reader, *reader->words))
        return;
    uint32_t group = arrlen(reader->words) > 0 && reader->has_jvm ? GROUP_HAS_JVM : 0;
    /* Only now, since a page would hold the names of the stacks that are left out too. */
    for (size_t i = 0; i < arrlenu(reader->words); i++)
        reader->frames[i].name = name_of(reader, i);
    if (samples > 0)
        profile_add(reader->profile, reader->side, reader->frames, arrlenu(reader->frames), samples, group,
                    (struct time_span){ 0 });
    if (base > 0)
        profile_add(reader->profile, SIDE_BASE, reader->frames, arrlenu(reader->frames), base, group,
                    (struct time_span){ 0 });
}

static void add_undecided(struct reader *reader, bool have_two_counts)
{
    for (size_t at = 0, size; at < arrlenu(reader->undecided); at += size) {
        size = strlen(reader->undecided + at) + 1;
        add_line(reader, reader->undecided + at, have_two_counts);
    }
    arrfree(reader->undecided);
}

/* A sample's first line, with its time, or one of its frames. */
static bool is_perf_script(const char *line)
{
    regex_t pattern;
    if (regcomp(&pattern, " [0-9]+\\.[0-9]{6,9}: |^[ \t]*[0-9a-f]+ .* \\(.*\\)$", REG_EXTENDED | REG_NOSUB) !=
        0)
        return false;
    bool matches = regexec(&pattern, TEXT("%s", line), 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

static int reject(const struct lines *lines, const char *line, struct error *err)
{
    if (is_perf_script(line))
        return fail(err, -EINVAL,
                    TEXT("%s, line %zu: this is the text of `perf script`", lines->name, lines->number),
                    "give the perf.data itself, or fold the text with FlameGraph's stackcollapse-perf.pl");
    return fail(err, -EINVAL, TEXT("%s, line %zu: no sample count at the end", lines->name, lines->number),
                "give a recording, or lines like `main;run;work 12`");
}

static int take_line(struct reader *reader, const struct lines *lines, char *line, struct error *err)
{
    bool is_comment = *line == '#';
    /* A line with no frames is a blank and a count. */
    if (line > lines->buffer && strchr(" \t", line[-1]))
        line--;
    size_t size = strlen(line);
    if (take_count(line, &size) < 0)
        return is_comment ? 0 : reject(lines, line, err);
    reader->has_one_count |= take_count(line, &size) < 0;
    if (reader->has_one_count) {
        add_undecided(reader, false);
        add_line(reader, line, false);
    } else {
        append_bytes(&reader->undecided, line, strlen(line) + 1);
    }
    return 0;
}

int folded_read(struct profile *profile, enum side side, bool has_other_side, struct frame_filter *filter,
                FILE *file, const char *name, struct error *err)
{
    struct lines lines = { .file = file, .name = name };
    struct reader reader = { profile, side, has_other_side, filter };
    profile->is_comparison |= has_other_side;
    int rc;
    for (char *line; (rc = lines_next(&lines, &line, err)) > 0;)
        if ((rc = take_line(&reader, &lines, line, err)) < 0)
            break;
    if (rc == 0 && reader.undecided && has_other_side)
        rc = fail(err, -EINVAL, TEXT("%s has two counts on each line, so it is a comparison already", name),
                  "give it to -i, without --base");
    if (rc == 0) {
        bool has_both = reader.undecided != NULL;
        profile->is_comparison |= has_both;
        add_undecided(&reader, true);
        profile->has_jvm_roots[side] = !reader.has_line_without_jvm;
        if (has_both) {
            profile->has_jvm_roots[SIDE_BASE] = !reader.has_line_without_jvm;
            about_add_caveat(&profile->abouts[SIDE_BASE],
                             "its counts may have been scaled to the other total, as `flame --base` does it");
        }
    }
    arrfree(reader.undecided);
    arrfree(reader.frames);
    arrfree(reader.words);
    lines_free(&lines);
    return rc;
}
