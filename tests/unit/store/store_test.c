#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "attach/record/output.h"
#include "tests/unit/support.h"

static void put(const struct store *store, const char *file, const char *text)
{
    int fd = store_create_file(store, file);
    ck_assert(write_all(fd, text, strlen(text)) == 0 && close(fd) == 0);
}

/* Both of its files hold text. */
static struct output *record(const char *text)
{
    struct output *output;
    struct error err;
    ck_assert_msg(single_output_open(&output, "x", &err) == 0, "%s", err.cause);
    put(output->store, SAMPLES_FILE, text);
    put(output->store, "7.history", text);
    output->end(output, &(struct about){ .all_samples = 1 });
    return output;
}

static int finish(struct output *output)
{
    struct error err;
    int rc = output->finish(output, &err);
    output->close(output);
    return rc;
}

static void assert_holds(const char *path, const char *text)
{
    ck_assert_str_eq(file_text(path), text);
    ck_assert_str_eq(file_text(TEXT("%s.java/7.history", path)), text);
}

TEST(two_recorders_with_one_pid_keep_to_their_own_files)
{
    struct output *first = record("first"), *second = record("second");
    ck_assert_int_eq(finish(second), 0);
    put(first->store, NAMES_FILE, "late");
    ck_assert_int_eq(finish(first), 0);
    assert_holds("x", "first");
    assert_holds("x.old", "second");
    ck_assert_str_eq(file_text("x.java/" NAMES_FILE), "late");
    ck_assert_int_eq(count_entries("."), 4);
}

TEST(recorders_that_end_at_once_leave_whole_pairs)
{
    enum { RECORDERS = 6 };
    for (int round = 0; round < 20; round++) {
        struct output *outputs[RECORDERS];
        int gate[2], status;
        ck_assert_int_eq(pipe(gate), 0);
        for (int i = 0; i < RECORDERS; i++) {
            outputs[i] = record(TEXT("%d", i));
            if (fork() == 0)
                _exit(close(gate[1]) || read(gate[0], &status, 1) || finish(outputs[i]));
        }
        ck_assert(close(gate[0]) == 0 && close(gate[1]) == 0);
        while (wait(&status) > 0)
            ck_assert_int_eq(status, 0);
        for (int i = 0; i < RECORDERS; i++) {
            store_close(outputs[i]->store);
            free(outputs[i]);
        }
        assert_holds("x", TEXT("%s", file_text("x")));
        assert_holds("x.old", TEXT("%s", file_text("x.old")));
        ck_assert_int_eq(count_entries("."), 4);
    }
}

TEST(a_recording_is_refused_where_it_would_displace_files_that_are_not_ours)
{
    static const char *const others[] = {
        "x.java/notes.history.txt", "x.java/jit/Main.java", "x.java/.history",
        "x.java/about.json.bak",    "x.java/...",           "x.old.java/my-about.json"
    };
    ck_assert(finish(record("old")) == 0 && finish(record("new")) == 0 && mkdir("x.java/jit", 0700) == 0);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct output *output;
        struct error err;
        write_file(others[i], "mine", 4);
        ck_assert_msg(single_output_open(&output, "x", &err) == -EEXIST, "%s", others[i]);
        output->close(output);
        ck_assert_int_eq(unlink(others[i]), 0);
    }
    static const char *const ours[] = { "jit/jitted-7-12.so", "jit/jit-9.dump", "7-2.history",
                                        "7.history.1f.tmp", "about.json.1f.tmp" };
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        write_file(TEXT("x.java/%s", ours[i]), "", 0);
    ck_assert(finish(record("newer")) == 0 && finish(record("newest")) == 0);
    ck_assert_int_eq(count_entries("x.old.java"), 2);
}

TEST(files_that_the_user_adds_during_a_recording_stay_and_so_does_the_new_recording)
{
    ck_assert(finish(record("old")) == 0 && finish(record("new")) == 0);
    struct output *output = record("newer");
    ck_assert_int_eq(mkdir("x.old.java/jit", 0700), 0);
    write_file("x.old.java/jit/Main.java", "mine", 4);
    ck_assert_int_lt(finish(output), 0);
    ck_assert_str_eq(file_text("x.old.java/jit/Main.java"), "mine");
    assert_holds("x", "new");
    assert_holds(TEXT("x.%d.new", getpid()), "newer");
}

static void make_elsewhere(void)
{
    ck_assert_int_eq(mkdir("elsewhere", 0700), 0);
    write_file("elsewhere/" ABOUT_FILE, "mine", 4);
    write_file("elsewhere/7.history", "mine", 4);
    write_file("elsewhere/jitted-7-1.so", "mine", 4);
}

static void assert_elsewhere_untouched(void)
{
    ck_assert_int_eq(count_entries("elsewhere"), 3);
    ck_assert_str_eq(file_text("elsewhere/" ABOUT_FILE), "mine");
    ck_assert_str_eq(file_text("elsewhere/7.history"), "mine");
}

TEST(a_link_in_the_place_of_a_directory_or_a_part_is_not_followed)
{
    make_elsewhere();
    ck_assert(symlink("elsewhere", "a.java") == 0 && mkdir("b.java", 0700) == 0 &&
              symlink("../elsewhere", "b.java/jit") == 0 && symlink("elsewhere/7.history", "b") == 0 &&
              symlink("../elsewhere/" ABOUT_FILE, "b.java/" ABOUT_FILE) == 0 &&
              link("elsewhere/7.history", "b.java/7.history") == 0);
    for (const char *const *name = (const char *[]){ "a", "b", NULL }; *name; name++) {
        struct store *store = store_open(*name, false);
        ck_assert_int_lt(store_open_file(store, SAMPLES_FILE, O_RDWR), 0);
        ck_assert_int_lt(store_open_file(store, "7.history", O_RDWR), 0);
        ck_assert_int_lt(store_create_jit(store), 0);
        ck_assert(!store_is_replaceable(store));
        store_write_json(store, ABOUT_FILE, "{}");
        store_remove(store);
        store_close(store);
    }
    assert_elsewhere_untouched();
}

TEST(a_link_that_takes_the_place_of_an_open_directory_is_not_followed)
{
    make_elsewhere();
    struct output *output = record("new");
    const char *parts = TEXT("%s.java", output->store->name);
    ck_assert(rename(parts, "moved") == 0 && symlink("elsewhere", parts) == 0);
    ck_assert_int_eq(store_write_json(output->store, ABOUT_FILE, "{}"), 0);
    put(output->store, NAMES_FILE, "names");
    ck_assert_str_eq(file_text("moved/" ABOUT_FILE), "{}");
    output->close(output);
    ck_assert_int_eq(count_entries("moved"), 0);
    assert_elsewhere_untouched();
}

TEST(a_reader_can_tell_that_another_recording_has_taken_the_name)
{
    ck_assert_int_eq(finish(record("old")), 0);
    struct store *store = store_open("x", true);
    ck_assert(!store_is_displaced(store));
    ck_assert_int_eq(finish(record("new")), 0);
    ck_assert(store_is_displaced(store));
    store_close(store);
}
