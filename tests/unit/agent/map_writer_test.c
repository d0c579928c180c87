#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "agent/shared/options.h"
#include "tests/unit/support.h"

static struct symtab tab;
static const int32_t bcis[INLINE_DEPTH_MAX + 1];
static struct method_text methods[] = {
    { 0 },
    { "Lp/Root;", "run", "()V", "Root.java", 7 },
    { "Lp/Mid;", "call", "(Lp/X;)I", "Mid.java", 12 },
    { "Lp/Leaf;", "get", "()J" },
};

static void insert(uint64_t start, struct inlining *tree)
{
    struct symbol *symbols[COUNT_OF(methods)];
    for (uint32_t i = 0; i < tree->method_count; i++)
        symbols[i] = names_add_method(&tab.names, tree->methods[i], &methods[tree->methods[i]]);
    struct body *body = body_create(&tab.names, start, tree, symbols);
    ck_assert_int_eq(symtab_insert_body(&tab, tree->code_size, body), 0);
    body_release(&tab.names, body);
    for (uint32_t i = 0; i < tree->method_count; i++)
        names_release(&tab.names, symbols[i]);
    inlining_free(tree);
}

static void insert_sample(uint64_t start)
{
    struct inlining tree;
    ck_assert_int_eq(inlining_init(&tree, 1, 0x100, 6, 12), 0);
    inlining_add(&tree, 0x0f, (uint64_t[]){ 1 }, 1, bcis);
    inlining_add(&tree, 0x1f, (uint64_t[]){ 2, 1 }, 2, bcis);
    inlining_add(&tree, 0x2f, (uint64_t[]){ 2, 1 }, 2, bcis);
    inlining_add(&tree, 0x3f, (uint64_t[]){ 3, 2, 1 }, 3, bcis);
    inlining_add(&tree, 0x4f, (uint64_t[]){ 3, 1 }, 2, bcis);
    inlining_add(&tree, 0x5f, (uint64_t[]){ 1 }, 1, bcis);
    insert(start, &tree);
}

static const char *map_with(const char *list)
{
    struct options options;
    char error[OPTIONS_ERROR_MAX];
    ck_assert_int_eq(options_parse(list, &options, error), 0);
    return map_text(&tab, &options.style);
}

TEST(a_pc_is_the_end_of_its_range)
{
    symtab_init(&tab, SIZE_MAX);
    insert_sample(0x1000);
    ck_assert_str_eq(map_with("javanames,unfoldall"), "1000 10 p.Root.run\n"
                                                      "1010 20 p.Root.run->p.Mid.call\n"
                                                      "1030 10 p.Root.run->p.Mid.call->p.Leaf.get\n"
                                                      "1040 10 p.Root.run->p.Leaf.get\n"
                                                      "1050 b0 p.Root.run\n");
}

TEST(styles_are_those_of_perf_map_agent)
{
    symtab_init(&tab, SIZE_MAX);
    insert_sample(0x1000);
    ck_assert_str_eq(map_with(""), "1000 100 Lp/Root;::run\n");
    ck_assert_str_eq(map_with("dottedclass"), "1000 100 Lp.Root;::run\n");
    ck_assert_str_eq(map_with("cleanclass,msig"), "1000 100 p/Root::run()V\n");
    ck_assert_str_eq(map_with("javanames,cleanclass,dottedclass,sourcepos,msig,annotate_java_frames"),
                     "1000 100 p.Root::run()V(Root.java:7)_[j]\n");
    ck_assert_str_eq(map_with("unfold"), "1000 10 Lp/Root;::run\n1010 20 Lp/Mid;::call in Lp/Root;::run\n"
                                         "1030 20 Lp/Leaf;::get in Lp/Root;::run\n1050 b0 Lp/Root;::run\n");
    ck_assert_ptr_nonnull(strstr(map_with("unfoldsimple,sourcepos"), "\n1030 20 Lp/Leaf;::get\n"));
    ck_assert_ptr_nonnull(
        strstr(map_with("unfoldall,cleanclass,annotate_java_frames,use_semicolon_unfold_delimiter"),
               "\n1030 10 p/Root::run_[j];p/Mid::call_[i];p/Leaf::get_[i]\n"));
}

TEST(legacy_names_keep_a_lambdas_suffix)
{
    symtab_init(&tab, SIZE_MAX);
    methods[1].class_signature = "Lp/W$$Lambda$1.0x00007f0cd4000a08;";
    methods[2].class_signature = "Lp/W$$Lambda$2/1418481495;";
    insert_sample(0x1000);
    ck_assert_ptr_nonnull(
        strstr(map_with("unfoldall"),
               " Lp/W$$Lambda$1.0x00007f0cd4000a08;::run->Lp/W$$Lambda$2/1418481495;::call\n"));
    ck_assert_ptr_nonnull(strstr(map_with("unfoldall,javanames"), " p.W$$Lambda.run->p.W$$Lambda.call\n"));
}

TEST(a_name_cannot_fake_the_word_in)
{
    symtab_init(&tab, SIZE_MAX);
    methods[2].name = "runs in inner in";
    insert_sample(0x1000);
    ck_assert_ptr_nonnull(
        strstr(map_with("javanames,unfold"), " p.Mid.runs\\x20in inner\\x20in in p.Root.run\n"));
    ck_assert_ptr_nonnull(strstr(map_with("javanames,unfoldall"), "->p.Mid.runs in inner in\n"));
}

TEST(what_is_left_of_freed_code_keeps_its_inline_ranges)
{
    symtab_init(&tab, SIZE_MAX);
    insert_sample(0x1000);
    symtab_insert_stub(&tab, 0x1018, 0x20, "stub", 4, 0);
    symtab_erase(&tab, 0x1048, 0x1000);
    ck_assert_str_eq(map_with("javanames,unfoldsimple"),
                     "1000 10 p.Root.run\n1010 8 p.Mid.call\n1018 20 stub\n1038 10 p.Leaf.get\n");
    ck_assert_uint_eq(symtab_drop_inlining(&tab), 2);
    ck_assert_str_eq(map_with("javanames,unfoldsimple"),
                     "1000 18 p.Root.run\n1018 20 stub\n1038 10 p.Root.run\n");
}

TEST(records_out_of_order_or_bounds_are_harmless)
{
    symtab_init(&tab, SIZE_MAX);
    struct inlining tree;
    inlining_init(&tree, 1, 0x20, 4, 8);
    inlining_add(&tree, -5, (uint64_t[]){ 3, 1 }, 2, bcis);
    inlining_add(&tree, 0x0f, (uint64_t[]){ 1 }, 1, bcis);
    inlining_add(&tree, 0x03, (uint64_t[]){ 3, 1 }, 2, bcis);
    inlining_add(&tree, 0x99, (uint64_t[]){ 2, 1 }, 2, bcis);
    insert(0x1000, &tree);
    ck_assert_str_eq(map_with("javanames,unfoldsimple"), "1000 10 p.Root.run\n1010 10 p.Mid.call\n");
}

TEST(a_chain_past_the_limit_is_shortened_visibly)
{
    static char long_name[NAME_PART_MAX];
    static uint64_t frames[INLINE_DEPTH_MAX + 1] = { 3 };
    methods[2].name = memset(long_name, 'x', sizeof(long_name) - 1);
    for (size_t i = 1; i < COUNT_OF(frames); i++)
        frames[i] = 2;
    symtab_init(&tab, SIZE_MAX);
    struct inlining tree;
    inlining_init(&tree, 1, 0x10, 2, 2 * COUNT_OF(frames));
    ck_assert_int_eq(inlining_add(&tree, 0x0f, frames, INLINE_DEPTH_MAX + 1, bcis), -E2BIG);
    ck_assert_int_eq(inlining_add(&tree, 0x0f, frames, INLINE_DEPTH_MAX, bcis), 0);
    insert(0x1000, &tree);
    const char *text = map_with("javanames,unfoldall");
    ck_assert_uint_lt(strlen(text), INLINE_CHAIN_MAX + 100);
    ck_assert_ptr_nonnull(strstr(text, "xxx->…->p.Leaf.get\n"));
}

static int change_table_and_collect(void *context, const char *bytes, size_t size)
{
    for (int i = 0; i < 2000; i++)
        insert_sample(0x1000 + random_below(0x400000));
    return collect_text(context, bytes, size);
}

TEST(a_map_stays_disjoint_while_the_table_changes_under_it)
{
    symtab_init(&tab, SIZE_MAX);
    for (uint64_t i = 0; i < 0x4000; i++)
        insert_sample(0x1000 + i * 0x100);
    char *text = NULL;
    ck_assert_int_eq(map_write(&tab, NULL, &(struct style){ UNFOLD_ALL }, MAP_ALIGNED_PARTS,
                               change_table_and_collect, &text),
                     0);
    arrput(text, '\0');
    uint64_t end = 0x1000;
    for (char *line = text; *line; line = rawmemchr(line, '\n'), line++) {
        if (strtoull(line, &line, 16) != end)
            ck_abort_msg("a gap or an overlap at %llx", (unsigned long long)end);
        end += strtoull(line, &line, 16);
    }
    ck_assert_uint_ge(end, 0x401000);
    arrfree(text);
}

static int save(const char *path)
{
    struct atomic_file file;
    int rc = atomic_file_open(&file, AT_FDCWD, path, 0600);
    return rc < 0 ? rc
                  : atomic_file_finish(&file, map_write(&tab, NULL, &(struct style){ 0 }, MAP_ALIGNED_PARTS,
                                                        map_sink_fd, &file.fd));
}

TEST(a_failed_write_keeps_the_old_map_and_leaves_nothing)
{
    symtab_init(&tab, SIZE_MAX);
    for (uint64_t i = 0; i < 20000; i++)
        insert_sample(i * 0x100);
    write_file("map", "old\n", 4);
    for (long failing = 0; failing < 3; failing++) {
        writes_until_failure = failing;
        int rc = save("map");
        ck_assert_int_eq(rc, -ENOSPC);
        ck_assert_str_eq(file_text("map"), "old\n");
        ck_assert_int_eq(count_entries("."), 1);
    }
}

TEST(a_link_at_the_path_is_replaced_and_a_directory_is_kept)
{
    symtab_init(&tab, SIZE_MAX);
    insert_sample(0x1000);
    write_file("victim", "safe", 4);
    ck_assert(symlink("victim", "map") == 0 && mkdir("directory", 0700) == 0);
    ck_assert_int_eq(save("map"), 0);
    ck_assert_str_eq(file_text("victim"), "safe");
    ck_assert_str_eq(file_text("map"), "1000 100 Lp/Root;::run\n");
    ck_assert_int_eq(save("directory"), -EISDIR);
    ck_assert_int_eq(count_entries("directory"), 0);
    ck_assert_int_eq(count_entries("."), 3);
}

TEST(numbers_of_every_length_are_written_as_printf_writes_them)
{
    char expected[64];
    for (int shift = 0; shift < 64; shift++) {
        uint64_t start = 0xf0e1d2c3b4a59687 >> shift, size = 0x0123456789abcdef >> (shift < 56 ? shift : 0);
        symtab_init(&tab, SIZE_MAX);
        ck_assert_int_eq(symtab_insert_stub(&tab, start, size, "stub", 4, 0), 0);
        snprintf(expected, sizeof(expected), "%llx %llx stub\n", (unsigned long long)start,
                 (unsigned long long)size);
        ck_assert_str_eq(map_text(&tab, &(struct style){ 0 }), expected);
        symtab_clear(&tab);
    }
}

static int collect_whole_lines(void *context, const char *bytes, size_t size)
{
    ck_assert_int_eq(bytes[size - 1], '\n');
    return collect_text(context, bytes, size);
}

TEST(parts_end_with_whole_lines_if_that_is_asked_for)
{
    const struct style style = { UNFOLD_ALL };
    char *text = NULL;
    symtab_init(&tab, SIZE_MAX);
    for (uint64_t i = 1; i <= 2000; i++)
        insert_sample(i * 0x1000);
    ck_assert_int_eq(map_write(&tab, NULL, &style, MAP_WHOLE_LINES, collect_whole_lines, &text), 0);
    ck_assert_uint_gt(arrlenu(text), (size_t)256 << 10); /* so it has come in several parts */
    arrput(text, '\0');
    ck_assert(strcmp(text, map_text(&tab, &style)) == 0);
    arrfree(text);
    symtab_clear(&tab);
}
