#include "agent/shared/inline_evidence.h"
#include "tests/unit/support.h"

/* A method is written as a list of steps, and assembled for each machine. Step n starts at n * STEP_SIZE, and
 * ends in its instruction. A record such as "r5 a2" is at bytecode 2 of method a, which r calls at 5. */
#define STEP_SIZE 16
#define STEPS_MAX 32
#define NOP 0xd503201f /* of aarch64 */
#define ADDRESS 0x7f0000001000

enum operation { END, WORK, CALL, LEAF_CALL, TRAP, POLL, THROW, BRANCH, JUMP, RETURN, PADDING, GARBAGE };

struct step {
    enum operation operation;
    const char *record;
    int target;
};

static uint8_t code[STEPS_MAX * STEP_SIZE];

/* Returns the size of the instruction, without any that sets it up. */
static uint32_t put_x86_64(struct step step, uint32_t end)
{
    static const struct {
        char bytes[STEP_SIZE];
        uint32_t size;
    } forms[] = {
        [WORK] = { "\x48\x01\xd8", 3 },
        [CALL] = { "\xe8\0\0\0\1", 5 },
        [LEAF_CALL] = { "\x41\xff\xd2", 3 },
        [TRAP] = { "\xbe\xf6\xff\xff\xff\xe8\0\0\0\1", 10 },
        [POLL] = { "\x41\x85\x02", 3 },
        [THROW] = { "\x48\xba\0\0\0\0\0\0\0\0", 10 },
        [BRANCH] = { "\x0f\x84\0\0\0\0", 6 },
        [JUMP] = { "\xe9\0\0\0\0", 5 },
        [RETURN] = { "\xc3", 1 },
        [PADDING] = { "\x90", 1 },
        [GARBAGE] = { "\x06", 1 },
    };
    uint32_t size = forms[step.operation].size;
    memset(code + end - STEP_SIZE, 0x90, STEP_SIZE);
    memcpy(code + end - size, forms[step.operation].bytes, size);
    if (step.operation == BRANCH || step.operation == JUMP)
        memcpy(code + end - 4, &(int32_t){ step.target * STEP_SIZE - (int32_t)end }, 4);
    if (step.operation == THROW)
        memcpy(code + end - 8, &(uint64_t){ ADDRESS + end - size }, 8);
    return size;
}

static uint32_t put_aarch64(struct step step, uint32_t end)
{
    uint32_t distance = (uint32_t)((step.target * STEP_SIZE - (int32_t)end + 4) / 4);
    const uint32_t forms[] = {
        [WORK] = 0x8b010000,
        [CALL] = 0x94100000,
        [LEAF_CALL] = 0xd63f0100,
        [TRAP] = 0x94100000,
        [POLL] = 0xb940015f,
        [THROW] = 0x10000003,
        [BRANCH] = 0x54000000 | (distance & 0x7ffff) << 5,
        [JUMP] = 0x14000000 | (distance & 0x3ffffff),
        [RETURN] = 0xd65f03c0,
        [PADDING] = NOP,
        [GARBAGE] = 0,
    };
    const uint32_t words[] = { NOP, NOP, step.operation == TRAP ? 0x12800121 : NOP, forms[step.operation] };
    memcpy(code + end - STEP_SIZE, words, STEP_SIZE);
    return 4;
}

static int add_record(struct inlining *tree, uint32_t offset, const char *text)
{
    uint64_t methods[8];
    int32_t bcis[8];
    int first = 8;
    for (char *end; *text; text = end + (*end == ' ')) {
        methods[--first] = (uint64_t)*text;
        bcis[first] = (int32_t)strtol(text + 1, &end, 10);
    }
    return inlining_add(tree, offset, methods + first, 8 - first, bcis + first);
}

/* Returns where the last instruction's record would be. */
static uint32_t put_step(enum instruction_set set, struct step step, uint32_t end)
{
    uint32_t size = (set == X86_64_CODE ? put_x86_64 : put_aarch64)(step, end);
    return step.operation == POLL || step.operation == THROW ? end - size : end;
}

static char *put_frames(char *out, const struct inlining *tree, struct inline_range range)
{
    char frames[64] = "", inner[64];
    for (uint16_t scope = range.scope, position = range.position;;
         position = tree->calls[scope], scope = tree->scopes[scope].parent) {
        char method = (char)tree->methods[tree->scopes[scope].method];
        memcpy(inner, frames, sizeof(inner));
        if (position == POSITION_IN_DOUBT)
            snprintf(frames, sizeof(frames), "%c?", method);
        else
            snprintf(frames, sizeof(frames), "%c%d%s%.40s", method, position, *inner ? " " : "", inner);
        if (scope == 0)
            return stpcpy(out, frames);
    }
}

/* The frames for a sample just after each step that does WORK or a LEAF_CALL, with ? for a position in doubt.
 * Also checks that each safepoint keeps its record. */
static const char *frames_on(enum instruction_set set, const struct step *steps)
{
    static char text[1024];
    uint32_t offsets[STEPS_MAX], count = 0;
    while (steps[count].operation != END)
        count++;
    struct inlining tree;
    ck_assert_int_eq(inlining_init(&tree, 'r', (count + 1) * STEP_SIZE, count, 8 * (size_t)count), 0);
    for (uint32_t i = 0; i < count; i++) {
        offsets[i] = put_step(set, steps[i], (i + 1) * STEP_SIZE);
        if (steps[i].record)
            ck_assert_int_eq(add_record(&tree, offsets[i], steps[i].record), 0);
    }
    put_step(set, (struct step){ PADDING }, tree.code_size);
    ck_assert_int_eq(
        inline_evidence_apply(&tree, &(struct machine_code){ code, ADDRESS, tree.code_size, set }), 0);
    char *out = text, frames[64];
    for (uint32_t i = 0; i < count; i++) {
        enum operation operation = steps[i].operation;
        /* A record of its own tells of the bytes up to the step's end. Without one, that end may start a
         * block. */
        uint32_t offset = offsets[i] - (operation == WORK || (operation == LEAF_CALL && !steps[i].record));
        put_frames(frames, &tree, tree.ranges[inline_range_at(tree.ranges, tree.range_count, offset)]);
        if (operation == WORK || operation == LEAF_CALL)
            out = stpcpy(stpcpy(out, out == text ? "" : ", "), frames);
        else if (steps[i].record)
            ck_assert_str_eq(frames, steps[i].record);
    }
    inlining_free(&tree);
    return text;
}

#define assert_frames(wanted, ...)                                                                           \
    for (enum instruction_set set = X86_64_CODE; set <= AARCH64_CODE; set++)                                 \
    ck_assert_str_eq(frames_on(set, (const struct step[]){ __VA_ARGS__, { END } }), wanted)

TEST(code_between_two_calls_belongs_to_the_scope_that_they_share)
{
    assert_frames("r?, r1 a?, r1 a?, r?, r?", { WORK }, { CALL, "r1 a1 b1" }, { WORK }, { CALL, "r1 a2 c1" },
                  { LEAF_CALL }, { CALL, "r1 a3" }, { WORK }, { CALL, "r2 a4" }, { WORK }, { RETURN });
}

TEST(neighbours_are_those_in_the_flow_of_control)
{
    /* Step 5 lies between records of b, and runs between two of a. */
    assert_frames("r1 a?", { CALL, "r1 a1" }, { JUMP, .target = 5 }, { CALL, "r1 a2" }, { CALL, "r2 b1" },
                  { JUMP, .target = 7 }, { WORK }, { JUMP, .target = 2 }, { CALL, "r2 b2" }, { RETURN });
    /* Step 3 lies between records of a, and also runs after the call in b. */
    assert_frames("r?", { BRANCH, .target = 6 }, { PADDING }, { CALL, "r2 a1" }, { WORK }, { CALL, "r2 a2" },
                  { RETURN }, { CALL, "r1 b1" }, { JUMP, .target = 3 });
}

TEST(a_branch_to_a_trap_is_at_the_place_of_the_trap_but_one_to_a_call_is_not)
{
    assert_frames("r1 a?", { BRANCH, .target = 4 }, { WORK }, { BRANCH, .target = 5 }, { RETURN },
                  { TRAP, "r1 a1" }, { TRAP, "r1 a2" });
    assert_frames("r?", { BRANCH, .target = 4 }, { WORK }, { BRANCH, .target = 5 }, { RETURN },
                  { CALL, "r1 a1" }, { CALL, "r1 a2" }, { RETURN });
}

TEST(a_branch_to_a_slow_path_is_at_its_place)
{
    assert_frames("r1 a?", { BRANCH, .target = 4 }, { WORK }, { BRANCH, .target = 6 }, { RETURN },
                  { CALL, "r1 a1" }, { JUMP, .target = 1 }, { CALL, "r1 a2" }, { JUMP, .target = 3 });
}

TEST(a_loop_belongs_to_the_scope_of_its_poll)
{
    assert_frames("r?, r1 a?, r?", { WORK }, { WORK }, { POLL, "r1 a9" }, { BRANCH, .target = 1 }, { WORK },
                  { CALL, "r2 b1" }, { RETURN });
    /* Strip mined, and entered past the padding before its head. */
    assert_frames("r1 a?", { JUMP, .target = 3 }, { PADDING }, { PADDING }, { PADDING }, { WORK },
                  { BRANCH, .target = 4 }, { POLL, "r1 a9" }, { BRANCH, .target = 2 }, { RETURN });
    /* The poll of an inner loop says nothing of the outer one. */
    assert_frames("r?, r1 a?", { WORK }, { WORK }, { POLL, "r1 a9" }, { BRANCH, .target = 1 },
                  { BRANCH, .target = 0 }, { RETURN });
    /* Nor does one that is left over from such a loop. */
    assert_frames("r?", { CALL, "r1 b1" }, { WORK }, { POLL, "r2 a9" }, { BRANCH, .target = 0 }, { RETURN });
}

TEST(an_unrolled_loop_does_not_belong_to_the_method_that_has_its_only_check)
{
    assert_frames("r?, r?", { BRANCH, .target = 6 }, { WORK }, { BRANCH, .target = 6 }, { WORK },
                  { BRANCH, .target = 0 }, { RETURN }, { TRAP, "r1 a1" });
}

TEST(code_that_no_jump_leads_to_may_have_come_from_anywhere)
{
    assert_frames("r?, r?", { CALL, "r1 a1" }, { JUMP, .target = 3 }, { WORK }, { WORK }, { CALL, "r1 a2" },
                  { THROW, "r1 a3" }, { RETURN });
}

TEST(an_extra_record_counts_where_it_fits)
{
    assert_frames("r1 b1, r2 a2 c1, r2 a3, r?, r2 a4, r2 a5", { WORK, "r1 b1" }, { CALL, "r2 a1" },
                  { WORK, "r2 a2 c1" }, { WORK, "r2 a3" }, { WORK, "r3 d1" }, { WORK, "r2 a4" }, { WORK },
                  { CALL, "r2 a5" }, { RETURN });
    assert_frames("r1 a2, r1 a?, r1 a3", { WORK, "r1 a2" }, { WORK, "r2 b1" }, { WORK, "r1 a3" },
                  { POLL, "r1 a9" }, { BRANCH, .target = 0 }, { RETURN });
}

TEST(a_stale_place_counts_nowhere)
{
    assert_frames("r?, r1 a1, r?, r3 a1, r?, r3 a2", { WORK, "r4 b1" }, { WORK, "r1 a1" }, { WORK, "r4 b1" },
                  { CALL, "r2" }, { WORK, "r3 a1" }, { WORK, "r4 b1" }, { WORK, "r3 a2" }, { CALL, "r4 b2" },
                  { RETURN });
}

TEST(shuffled_records_count_nowhere)
{
    assert_frames("r?, r?, r?, r?", { WORK, "r4 b1" }, { WORK, "r1 a1" }, { CALL, "r2" }, { WORK, "r1 a2" },
                  { WORK, "r3 c1" }, { RETURN });
}

TEST(a_call_keeps_its_record_behind_bytes_that_are_no_instruction)
{
    assert_frames("r?", { CALL, "r1 a1" }, { GARBAGE }, { CALL, "r1 a2" }, { WORK }, { RETURN });
}

TEST(a_map_has_one_scope_for_all_calls_of_a_method)
{
    struct inlining tree;
    inlining_init(&tree, 'r', 0x40, 3, 9);
    add_record(&tree, 0x10, "r1 a1 b1");
    add_record(&tree, 0x20, "r2 a2 b1");
    add_record(&tree, 0x30, "r3 b1");
    ck_assert_int_eq(inlining_merge_calls(&tree), 0);
    ck_assert_uint_eq(tree.scope_count, 4);
    ck_assert_uint_eq(tree.ranges[0].scope, tree.ranges[1].scope);
    ck_assert_uint_ne(tree.ranges[0].scope, tree.ranges[2].scope);
    inlining_free(&tree);
}

TEST(each_lack_of_memory_is_an_error_and_leaks_nothing)
{
    int rc = -ENOMEM;
    for (long allocations = 0; rc < 0; allocations++) {
        struct inlining tree;
        inlining_init(&tree, 'r', 2 * STEP_SIZE, 1, 2);
        add_record(&tree, put_step(X86_64_CODE, (struct step){ CALL }, STEP_SIZE), "r1 a1");
        allocations_until_failure = allocations;
        rc = inline_evidence_apply(&tree, &(struct machine_code){ code, ADDRESS, tree.code_size });
        bool has_struck = allocations_until_failure < 0;
        allocations_until_failure = -1;
        ck_assert_int_eq(rc, has_struck ? -ENOMEM : 0);
        inlining_free(&tree);
    }
}

TEST(any_bytes_and_records_give_ranges_that_cover_the_code)
{
    static const char *const records[] = { "r1", "r1 a1", "r1 a2 b1", "r2 a1", "r3 c1", "r3 c1 b2" };
    for (int round = 0; round < 20000; round++) {
        enum instruction_set set = round % 2 ? X86_64_CODE : AARCH64_CODE;
        uint32_t steps = 1 + random_below(STEPS_MAX), size = steps * STEP_SIZE - random_below(STEP_SIZE);
        struct inlining tree;
        inlining_init(&tree, 'r', size, steps, 3 * (size_t)steps);
        for (uint32_t i = 1; i <= steps; i++) {
            struct step step = { WORK + random_below(GARBAGE), .target = (int)random_below(steps + 2) - 1 };
            uint32_t offset = put_step(set, step, i * STEP_SIZE);
            if (random_below(2))
                add_record(&tree, random_below(8) ? offset : offset - random_below(STEP_SIZE),
                           records[random_below(COUNT_OF(records))]);
        }
        for (uint32_t damage = random_below(20); damage < 10; damage++)
            code[random_below(size)] = (uint8_t)random_below(256);
        uint8_t *bytes = memcpy(malloc(size), code, size); /* so that ASan sees a read past the end */
        int rc = inline_evidence_apply(&tree, &(struct machine_code){ bytes, ADDRESS, size, set });
        bool is_sound = rc == 0 && tree.ranges[tree.range_count - 1].end == size;
        for (uint32_t i = 0; i < tree.range_count; i++)
            is_sound &= tree.ranges[i].scope < tree.scope_count &&
                        tree.ranges[i].end > (i ? tree.ranges[i - 1].end : 0);
        ck_assert(is_sound);
        inlining_free(&tree);
        free(bytes);
    }
}
