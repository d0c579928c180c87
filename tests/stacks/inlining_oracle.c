/* Measures the rule for inlined frames. Usage: inlining_oracle PID RECORDING
 *
 * The JVM runs with -XX:+DebugNonSafepoints, has freed no code since the recording, and is stopped. Its
 * record for a sampled pc is the reference. The pc is then named again from only the records that have an oop
 * map, which are those that a JVM has by default. A frame is false if the reference lacks it at that depth.
 *
 * Prints "COMPILER RULE SAMPLES FALSE TRUE_FRAMES KEPT" for each compiler and rule, and then "safepoints
 * COUNT CHANGED": how many records with an oop map the sampled methods have, and how many of them lost a
 * frame or their position. */
#include <inttypes.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/scopes.h"
#include "attach/query/samples.h"

enum rule { NEXT_SAFEPOINT, FROM_SAFEPOINTS, FROM_ALL_RECORDS, RULE_COUNT };

struct score {
    uint64_t samples, false_samples, true_frames, kept_frames;
};

struct sampled_method {
    struct inlining reference, by_rule[RULE_COUNT]; /* all have the same scopes */
};

struct oracle {
    struct jvm jvm;
    struct code_reader *reader;
    struct {
        uint64_t key;
        struct sampled_method *value;
    } * methods;
    struct score scores[2][RULE_COUNT]; /* for C1, and for C2 */
    uint64_t safepoints, changed_safepoints;
};

static void require(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "inlining_oracle: %s\n", problem);
        exit(1);
    }
}

static uint64_t read_field(struct oracle *oracle, uint64_t object, const char *name, size_t size)
{
    int64_t offset = vm_field(oracle->jvm.structs, name);
    require(offset >= 0, TEXT("the JVM does not export %s", name));
    return jvm_read_number(oracle->reader->memory, object, offset, size);
}

/* For each offset in the code, whether it has an oop map. The caller frees it. */
static bool *find_oop_maps(struct oracle *oracle, const struct blob *blob)
{
    struct vm_structs *structs = oracle->jvm.structs;
    uint64_t size = blob->code_end - blob->code,
             set = read_field(oracle, blob->start, "CodeBlob::_oop_maps", 8);
    bool *has_map = must_calloc(size + 1, sizeof(*has_map)),
         is_jdk_8 =
             vm_field(structs, "OopMapSet::_om_data") >= 0 && vm_type_size(structs, "ImmutableOopMapSet") < 0;
    uint64_t count =
        read_field(oracle, set, is_jdk_8 ? "OopMapSet::_om_count" : "ImmutableOopMapSet::_count", 4);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset;
        if (is_jdk_8) {
            uint64_t maps = read_field(oracle, set, "OopMapSet::_om_data", 8);
            offset = read_field(oracle, jvm_read_number(oracle->reader->memory, maps + 8 * i, 0, 8),
                                "OopMap::_pc_offset", 4);
        } else {
            uint64_t pair = set + (uint64_t)vm_type_size(structs, "ImmutableOopMapSet") +
                            i * (uint64_t)vm_type_size(structs, "ImmutableOopMapPair");
            offset = read_field(oracle, pair, "ImmutableOopMapPair::_pc_offset", 4);
        }
        require(offset <= size, "an oop map lies outside its code");
        has_map[offset] = true;
    }
    return has_map;
}

static void keep_safepoints(struct inlining *tree, const bool *has_map)
{
    uint32_t count = tree->range_count;
    tree->range_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (has_map[tree->ranges[i].end - 1])
            tree->ranges[tree->range_count++] = tree->ranges[i];
}

static struct inline_range range_at(const struct inlining *tree, uint64_t offset)
{
    uint32_t index = inline_range_at(tree->ranges, tree->range_count, offset);
    return index < tree->range_count ? tree->ranges[index] : (struct inline_range){ 0 };
}

static void check_safepoints(struct oracle *oracle, const struct sampled_method *method)
{
    const struct inlining *safepoints = &method->by_rule[NEXT_SAFEPOINT];
    for (uint32_t i = 0; i < safepoints->range_count; i++) {
        struct inline_range wanted = safepoints->ranges[i];
        bool has_changed = false;
        for (enum rule rule = FROM_SAFEPOINTS; rule < RULE_COUNT; rule++) {
            struct inline_range found = range_at(&method->by_rule[rule], wanted.end - 1);
            has_changed |= found.scope != wanted.scope || found.position != wanted.position;
        }
        oracle->safepoints++;
        oracle->changed_safepoints += has_changed;
    }
}

static struct sampled_method *read_method(struct oracle *oracle, const struct blob *blob)
{
    struct sampled_method *method = must_calloc(1, sizeof(*method));
    bool *has_map = find_oop_maps(oracle, blob);
    require(scopes_read_records(oracle->reader, blob, &method->reference) == 0,
            "cannot read a method's records");
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        struct inlining *tree = &method->by_rule[rule];
        require(scopes_read_records(oracle->reader, blob, tree) == 0, "cannot read a method's records again");
        if (rule != FROM_ALL_RECORDS)
            keep_safepoints(tree, has_map);
        require(rule == NEXT_SAFEPOINT || scopes_weigh(oracle->reader, blob, tree) == 0,
                "the rule has failed");
    }
    check_safepoints(oracle, method);
    free(has_map);
    return method;
}

/* The inlined methods of a scope, outermost first. Returns their number. */
static size_t chain_of(const struct inlining *tree, uint16_t scope, uint16_t chain[INLINE_DEPTH_MAX])
{
    size_t depth = 0;
    for (uint16_t outer = scope; outer; outer = tree->scopes[outer].parent)
        depth++;
    for (size_t i = depth; i-- > 0; scope = tree->scopes[scope].parent)
        chain[i] = tree->scopes[scope].method;
    return depth;
}

static void add_to_score(struct score *score, const struct inlining *reference, const struct inlining *tree,
                         uint64_t offset)
{
    uint16_t wanted[INLINE_DEPTH_MAX], found[INLINE_DEPTH_MAX];
    size_t wanted_depth = chain_of(reference, range_at(reference, offset).scope, wanted),
           found_depth = chain_of(tree, range_at(tree, offset).scope, found), kept = 0;
    while (kept < wanted_depth && kept < found_depth && wanted[kept] == found[kept])
        kept++;
    score->samples++;
    score->false_samples += kept < found_depth;
    score->true_frames += wanted_depth;
    score->kept_frames += kept;
}

static void judge(struct oracle *oracle, uint64_t pc)
{
    struct blob blob;
    if (!code_cache_read(&oracle->reader->cache, pc, &blob) || !blob.is_method ||
        blob.role == BLOB_NATIVE_METHOD || !blob.method)
        return;
    struct sampled_method *method = hmget(oracle->methods, blob.start);
    if (!method) {
        method = read_method(oracle, &blob);
        hmput(oracle->methods, blob.start, method);
    }
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        add_to_score(&oracle->scores[blob.tier == HIGHEST_TIER][rule], &method->reference,
                     &method->by_rule[rule], pc - blob.code);
}

static void print_scores(const struct oracle *oracle)
{
    static const char *const rules[RULE_COUNT] = { "next-safepoint", "safepoints", "all-records" };
    for (int is_c2 = 0; is_c2 < 2; is_c2++) {
        for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
            const struct score *score = &oracle->scores[is_c2][rule];
            printf("C%d %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", is_c2 + 1, rules[rule],
                   score->samples, score->false_samples, score->true_frames, score->kept_frames);
        }
    }
    printf("safepoints %" PRIu64 " %" PRIu64 "\n", oracle->safepoints, oracle->changed_safepoints);
}

int main(int argc, char **argv)
{
    static struct oracle oracle;
    struct recording recording;
    struct error err;
    require(argc == 3, "usage: inlining_oracle PID RECORDING");
    if (jvm_open(&oracle.jvm, (pid_t)strtol(argv[1], NULL, 10), clock_now() + 10 * SECOND, &err) < 0 ||
        code_reader_open(&oracle.reader, &oracle.jvm, &err) < 0 ||
        recording_open(&recording, argv[2], &err) < 0)
        require(false, err.cause);
    struct samples *samples = samples_open(&recording);
    for (const struct sample *sample; (sample = samples_next(samples));)
        if (sample->ip.is_generated)
            judge(&oracle, *sample->ip.address);
    print_scores(&oracle);
    samples_close(samples);
    recording_close(&recording);
    return 0;
}
