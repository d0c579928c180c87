#include "attach/base/collections.h"
#include "attach/views/folded.h"
#include "attach/views/name_kind.h"
#include "attach/views/profile_jvms.h"
#include "attach/views/summary/summary.h"
#include "tests/unit/support.h"

static struct profile profile;
static char text[16384];
static json_t *json;

/* With an event, stacks start with a thread. */
static void begin(const char *event, enum count_unit unit, size_t sides)
{
    profile_init(&profile);
    profile.is_comparison = sides == 2;
    for (size_t side = 0; event && side < sides; side++) {
        about_copy(&profile.abouts[side], &(struct about){ .event = (char *)event, .unit = unit });
        profile.events[side] = must_format("%s", event);
        profile.units[side] = unit;
    }
}

static uint32_t add(enum side side, const char *stack, double weight, enum sample_state state)
{
    struct profile_frame frames[64];
    size_t depth = 0;
    char *copy = must_format("%s", stack), *rest = copy;
    for (const char *name; (name = strsep(&rest, ";"));)
        frames[depth++] =
            (struct profile_frame){ profile_name(&profile, name, strlen(name)), name_kind(name) };
    free(copy);
    return profile_add(&profile, side, frames, depth, weight, state, (struct time_span){ 0 });
}

static void add_both(const char *stack, double before, double after)
{
    add(SIDE_BASE, stack, before, STATE_RUNNING);
    add(SIDE_MAIN, stack, after, STATE_RUNNING);
}

static void add_in_doubt(enum side side, const char *stack, float weight)
{
    uint32_t leaf = add(side, stack, weight, STATE_RUNNING);
    profile.sums[leaf].doubted[side] += weight;
}

static void read_folded(enum side side, const char *lines)
{
    struct error err;
    FILE *file = fmemopen((char *)lines, strlen(lines), "r");
    ck_assert_int_eq(folded_read(&profile, side, true, NULL, file, "input", &err), 0);
    fclose(file);
}

/* Fills text and json. A comparison has a gate of 10%. */
static void summarize(void)
{
    const struct summary_options options = {
        { "new", "old" }, "", 15, .lists_all = true, .has_gate = profile.is_comparison, .limit = 10
    };
    profile_align_jvms(&profile);
    profile_sort(&profile);
    struct summary summary = summary_of(&profile, &options);
    FILE *file = fmemopen(text, sizeof(text), "w");
    summary_write(&summary, file);
    fclose(file);
    json = summary_json(&summary);
    summary_free(&summary);
    profile_free(&profile);
}

#define assert_has(part) ck_assert_msg(strstr(text, part), "%.3000s", text)
#define assert_lacks(part) ck_assert_msg(!strstr(text, part), "%.3000s", text)

static double figure(const char *list, const char *name, const char *key)
{
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(json, list), i, item)
    {
        if (strcmp(json_string_value(json_object_get(item, "name")), name) == 0)
            return json_number_value(json_object_get(item, key));
    }
    return -1;
}

TEST(the_total_leads_a_comparison_and_nothing_shrinks_that_has_more)
{
    begin(NULL, UNIT_SAMPLES, 2);
    add_both("App.main;App.parse", 560, 913);
    add_both("App.main;App.render", 440, 2087);
    summarize();
    ck_assert_ptr_eq(strstr(text, "Total     grew by 200.0%, from 1000 to 3000 counts\n"), text);
    assert_has("  +35.3%            560            913  App.parse\n\nShrank, by self\n  Nothing");
    assert_has("failed: the total and 2 methods, led by App.render,");
    assert_lacks("samples");
}

TEST(a_method_fails_the_gate_though_the_total_stays)
{
    begin(NULL, UNIT_SAMPLES, 2);
    add_both("App.main;App.parse", 5000, 7000);
    add_both("App.main;App.render", 5000, 3000);
    summarize();
    assert_has("Total     +0.0%, from 10000 to 10000 counts; noise can explain up to 4.3%\n");
    assert_has("failed: App.parse grew");
}

TEST(a_gate_that_only_noise_has_saved_says_so)
{
    begin(NULL, UNIT_SAMPLES, 2);
    add_both("App.main", 100, 125);
    summarize();
    assert_has("passed: noise can explain the growth above 10%");
}

TEST(time_that_only_moves_between_a_method_and_its_caller_in_doubt_passes_the_gate)
{
    for (enum side doubting = SIDE_MAIN; doubting <= SIDE_BASE; doubting++) {
        begin("cpu-clock", UNIT_SAMPLES, 2);
        add_in_doubt(doubting, "main;App.run", 5000);
        add(doubting == SIDE_MAIN ? SIDE_BASE : SIDE_MAIN, "main;App.run;App.step;App.parse", 5000,
            STATE_RUNNING);
        summarize();
        assert_has("Gate      passed");
        assert_has("Grew, by self\n  Nothing");
        assert_has("Shrank, by self\n  Nothing");
        assert_has("Grew, by total\n  Nothing");
        assert_has("Shrank, by total\n  Nothing");
        json_decref(json);
    }
}

TEST(doubt_does_not_excuse_a_growth_that_no_callee_has_lost)
{
    begin("cpu-clock", UNIT_SAMPLES, 2);
    add_in_doubt(SIDE_BASE, "main;App.run", 5000);
    add_in_doubt(SIDE_MAIN, "main;App.run", 8000);
    add_both("main;App.other", 5000, 2000);
    summarize();
    assert_has("failed: App.run grew");
}

TEST(paths_merge_threads_and_leave_out_what_all_share)
{
    begin("cpu-clock", UNIT_SAMPLES, 1);
    add(SIDE_MAIN, "t1;start;App.main;App.a;App.leaf", 30, STATE_RUNNING);
    add(SIDE_MAIN, "t2;start;App.main;App.a;App.leaf", 30, STATE_RUNNING);
    add(SIDE_MAIN, "t1;start;App.main;App.b", 40, STATE_RUNNING);
    summarize();
    assert_has("without the outermost 2 that all share\n"
               "   share        samples\n"
               "   60.0%             60  App.leaf\n"
               "                           App.a\n"
               "   40.0%             40  App.b\n\n");
    char *first = json_dumps(json_array_get(json_object_get(json, "paths"), 0), JSON_COMPACT);
    ck_assert_str_eq(first, "{\"frames\":[\"start\",\"App.main\",\"App.a\",\"App.leaf\"],\"total\":60}");
    free(first);
    ck_assert_double_eq(figure("threads", "t1", "total"), 70);
    ck_assert_double_eq(figure("methods", "App.main", "total"), 100);
    ck_assert_double_eq(figure("methods", "t1", "total"), -1);
}

TEST(long_paths_are_cut_but_keep_the_frame_that_tells_them_apart)
{
    begin(NULL, UNIT_SAMPLES, 1);
    add(SIDE_MAIN, "root;x;left;h;g;f;e;d;c;b;a", 3, STATE_RUNNING);
    add(SIDE_MAIN, "root;y;right;h;g;f;e;d;c;b;a", 1, STATE_RUNNING);
    summarize();
    assert_has("  f\n"
               "                           ... 2 more\n"
               "                           left\n"
               "                           ... 1 more\n"
               "   25.0%              1  a\n");
}

#define PARK "java.util.concurrent.locks.LockSupport.park;jdk.internal.misc.Unsafe.park;__futex_wait"

TEST(wall_is_summed_by_pool_and_by_the_method_outside_the_jdk_with_idle_time_apart)
{
    begin("wall", UNIT_MILLISECONDS, 1);
    add(SIDE_MAIN, "http-1;java.lang.Thread.run;Shop.buy;" PARK, 600, STATE_LOCK);
    add(SIDE_MAIN, "http-2;java.lang.Thread.run;Shop.buy;" PARK, 200, STATE_OTHER_WAIT);
    add(SIDE_MAIN, "http-2;java.lang.Thread.run;Shop.list", 200, STATE_RUNNING);
    add(SIDE_MAIN, "http-2;java.lang.Thread.run;" PARK, 1000, STATE_IDLE);
    add(SIDE_MAIN, "spare-1;java.lang.Thread.run;" PARK, 9000, STATE_IDLE);
    add(SIDE_MAIN, "spare-2;java.lang.Thread.run;" PARK, 9000, STATE_IDLE);
    summarize();
    assert_has("  100.0%           1000  http-*  (50% idle, 30% waiting for a lock, 10% running)\n\n"
               "Idle      spare-*\n");
    assert_has("outside the JDK\n   share   milliseconds\n"
               "   80.0%            800  Shop.buy  (75% waiting for a lock, 25% other waits)\n"
               "   20.0%            200  Shop.list  (100% running)\n\n");
    assert_lacks("futex");
    assert_lacks("spare-1");
    ck_assert_double_eq(figure("methods", "__futex_wait", "self"), 19800);
    ck_assert_double_eq(figure("methods", "Shop.buy", "own"), 800);
    ck_assert_double_eq(figure("pools", "spare-*", "total"), 18000);
}

TEST(idle_threads_do_not_hide_a_longer_wait_from_the_gate)
{
    begin("wall", UNIT_MILLISECONDS, 2);
    add(SIDE_BASE, "http;Shop.buy;" PARK, 1000, STATE_NETWORK);
    add(SIDE_MAIN, "http;Shop.buy;" PARK, 2000, STATE_NETWORK);
    add(SIDE_BASE, "http;" PARK, 99000, STATE_IDLE);
    add(SIDE_MAIN, "http;" PARK, 98000, STATE_IDLE);
    summarize();
    assert_has("grew by 100.0%, from 1000 to 2000 milliseconds per run, without idle time");
    assert_has("failed: the total and Shop.buy grew");
}

TEST(amounts_keep_all_of_their_digits_in_json)
{
    begin("alloc", UNIT_BYTES, 1);
    add(SIDE_MAIN, "main;App.load;byte[]", 123456789012345, STATE_RUNNING);
    summarize();
    ck_assert_int_eq(json_integer_value(json_object_get(json, "total")), 123456789012345);
    ck_assert_double_eq(figure("methods", "App.load", "own"), 123456789012345);
}

TEST(a_label_is_cut_only_at_a_pid)
{
    ck_assert_uint_eq(jvm_label_main_size("a.Shop (12)"), 6);
    ck_assert_uint_eq(jvm_label_main_size("my (old) app.jar (12) in pod (3)"), 16);
    ck_assert_uint_eq(jvm_label_main_size("Thread-1 (2nd)"), 0);
    ck_assert_uint_eq(jvm_label_main_size("Thread-1 ()"), 0);
}

TEST(jvms_are_matched_by_their_main_class)
{
    begin(NULL, UNIT_SAMPLES, 2);
    read_folded(SIDE_MAIN,
                "Shop (7) in b;main;A.f 1000\nShop (8) in c;main;A.f 1000\nBank (9);main;A.f 500\n");
    read_folded(SIDE_BASE, "Shop (1) in a;main;A.f 1000\nBank (2);main;A.f 500\n");
    summarize();
    assert_has("  +66.7%           1000           2000  Shop\n\nShrank, by JVM\n  Nothing");
    ck_assert_double_eq(figure("jvms", "Bank", "base_total"), 500);
}

static void compare_one_jvm_with_two(bool keeps_samples)
{
    begin("cpu-clock", UNIT_SAMPLES, 2);
    profile.keeps_samples = keeps_samples;
    about_add_jvm(&profile.abouts[SIDE_MAIN], &(struct about_jvm){ 7, "Shop" });
    add(SIDE_MAIN, "main;A.f", 1000, STATE_RUNNING);
    read_folded(SIDE_BASE, "Shop (1);main;A.f 900\nBank (2);main;A.f 500\n");
}

TEST(a_side_of_one_jvm_gets_its_root_if_the_other_has_several)
{
    compare_one_jvm_with_two(false);
    summarize();
    ck_assert_double_eq(figure("jvms", "Shop", "total"), 1000);
    ck_assert_double_eq(figure("jvms", "Shop", "base_total"), 900);
    ck_assert_double_eq(figure("threads", "main", "total"), 1000);
    ck_assert_double_eq(figure("methods", "A.f", "base_self"), 1400);
}

TEST(so_it_does_for_the_page)
{
    compare_one_jvm_with_two(true);
    profile_align_jvms(&profile);
    uint32_t node = profile.samples->node;
    for (const char *const *name = (const char *const[]){ "A.f", "main", "Shop", NULL }; *name; name++) {
        ck_assert_str_eq(profile.names[profile.nodes[node].frame.name].key, *name);
        ck_assert_uint_lt(profile.nodes[node].parent, node);
        node = profile.nodes[node].parent;
    }
    ck_assert_uint_eq(profile.nodes[node].frame.name, GROUP_HAS_JVM);
    profile_free(&profile);
}
