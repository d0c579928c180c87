#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/files.h"
#include "tests/unit/support.h"

static const char *text_in_root(const char *path)
{
    static char *text;
    int root = open("root", O_PATH);
    free(text);
    int rc = files_read(files_open_located(files_locate(root, path)), 8, &text, NULL);
    close(root);
    return rc < 0 ? strerrorname_np(-rc) : text;
}

TEST(links_resolve_inside_the_root)
{
    ck_assert(mkdir("root", 0700) == 0 && mkdir("root/a", 0700) == 0);
    write_file("secret", "outside", 7);
    write_file("root/secret", "inside", 6);
    char *outside = realpath("secret", NULL);
    ck_assert(symlink("../../../secret", "root/a/up") == 0 && symlink("/a", "root/absolute") == 0 &&
              symlink(outside, "root/out") == 0 && symlink("loop", "root/loop") == 0);
    free(outside);
    ck_assert_str_eq(text_in_root("/absolute/./up"), "inside");
    ck_assert_str_eq(text_in_root("../secret"), "inside");
    ck_assert_str_eq(text_in_root("/out"), "ENOENT");
    ck_assert_str_eq(text_in_root("/loop"), "ELOOP");
}

TEST(special_and_oversized_files_are_refused)
{
    ck_assert(mkdir("root", 0700) == 0 && mkfifo("root/fifo", 0600) == 0);
    write_file("root/long", "123456789", 9);
    ck_assert_str_eq(text_in_root("/fifo"), "EINVAL");
    ck_assert_str_eq(text_in_root("/"), "EINVAL");
    ck_assert_str_eq(text_in_root("/long"), "EFBIG");
}
