/* The text in /proc/PID, and the words of a JVM's options. */
#include "attach/os/proc_text.h"

#include "attach/hotspot/command_line.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    add_text_seed(
        "Name:\tjava\nState:\tS (sleeping)\nTgid:\t42\nPPid:\t1\nUid:\t1\t2\t3\t4\nGid:\t5\t6\t7\t8\n"
        "NStgid:\t42\t7\nThreads:\t19\nShdPnd:\t0004\nSigIgn:\t0000\nSigCgt:\t2000000181005ccf\n");
    add_text_seed("42 (a) b) S 1 42 42 0 -1 4194304 1 2 3 4 5 6 7 8 20 0 19 0 123456 7 8\n");
    add_text_seed("7f0000001000-7f0000002000 r-xp 00001000 08:01 1234    /jdk/lib/libjvm.so (deleted)");
    add_text_seed("202 0x1 0x89 0x0 0x0 0x0 0xffffffff 0x7ffd10 0x7f1234\n");
    add_text_seed("[<0>] nfs_wait+0x8c/0x110 [nfs]");
    add_text_seed("7:freezer:/a\n0::/b/c\n");
    add_text_seed("-Xrs \"-Da=b c\" '' # a comment\n-XX:+Use'G1'GC");
}

static void check_mapping(const char *text)
{
    size_t size = strcspn(text, "\n");
    char *line = copy_text(text, size);
    struct proc_mapping mapping;
    if (proc_parse_mapping(line, &mapping))
        require(lies_within(mapping.path, strlen(mapping.path), line, size));
    free(line);
}

static void check_cgroup(const char *text, const char *controller)
{
    char *group = proc_parse_cgroup(text, controller);
    require(!group || (strstr(text, group) && !strchr(group, '\n')));
    free(group);
}

/* Words that are quoted and split again come out the same. */
static void check_words(const char *text, bool comments)
{
    char **words = NULL, **again = NULL, *quoted = NULL;
    command_line_split(text, comments, &words);
    for (size_t i = 0; i < arrlenu(words); i++) {
        append_bytes(&quoted, " \"", 2);
        for (const char *at = words[i]; *at; at++)
            append_bytes(&quoted, *at == '"' ? "\"'\"'\"" : at, *at == '"' ? 5 : 1);
        append_bytes(&quoted, "\"", 1);
    }
    append_bytes(&quoted, "", 1);
    command_line_split(quoted, comments, &again);
    require(arrlenu(again) == arrlenu(words));
    for (size_t i = 0; i < arrlenu(words); i++)
        require(strcmp(words[i], again[i]) == 0);
    free_strings(words);
    free_strings(again);
    arrfree(quoted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_text(data, strnlen((const char *)data, size));
    struct proc_status status;
    /* A signal to 0 or less would go to a whole group of processes. */
    require(!proc_parse_status(text, &status) || (status.pid > 0 && status.inner_pid > 0));
    require(proc_parse_stat(text).start_time == 0 || strchr(text, ')'));
    check_mapping(text);
    check_cgroup(text, "");
    check_cgroup(text, "freezer");
    check_words(text, false);
    check_words(text, true);
    struct system_call call;
    require(!proc_parse_syscall(text, &call) || strchr(text, ' '));
    const char *function = proc_parse_kernel_frame(text);
    require(!function || lies_within(function, strlen(function), text, size));
    free(text);
    return 0;
}
