/* The parsers for what a JVM, or /proc on its behalf, says. */
#include "attach/client/attach_protocol.h"
#include "attach/hotspot/command_line.h"
#include "attach/maps/jcmd_parser.h"
#include "tests/unit/support.h"

TEST(status_gives_the_process_of_a_thread_and_its_innermost_pid)
{
    struct proc_status status;
    ck_assert(proc_parse_status(
        "Name:\tx\\nTgid:\t9\nState:\tT (stopped)\nTgid:\t400\nPid:\t407\nPPid:\t3\nUid:\t1\t2\t3\t4\n"
        "Gid:\t5\t6\t7\t8\nNStgid:\t400\t20\t1\nThreads:\t12\nSigIgn:\t0000000000000002\nSigCgt:"
        "\t2000000101005ccd\n",
        &status));
    ck_assert(status.pid == 400 && status.inner_pid == 1 && status.uid == 2 && status.gid == 6);
    ck_assert(status.state == 'T' && status.threads == 12 && status.catches_sigquit);
    ck_assert(proc_parse_status("\nState:\tS\nTgid:\t7\nUid:\t0\t0\nSigIgn:\t4\nSigCgt:\t4\n", &status));
    ck_assert(status.inner_pid == 7 && !status.catches_sigquit);
    ck_assert(!proc_parse_status("", &status));
}

TEST(groups_end_with_their_line)
{
    gid_t *groups = proc_parse_groups("\nGroups:\t4 1000000 \n7\n");
    ck_assert(arrlen(groups) == 2 && groups[0] == 4 && groups[1] == 1000000);
    ck_assert_ptr_null(proc_parse_groups("\nGroups:\t \nNStgid:\t7\n"));
    arrfree(groups);
}

TEST(a_process_name_cannot_shift_the_fields_of_stat)
{
    ck_assert_uint_eq(
        proc_parse_stat("1 (a) S 1 2) S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 4242 23").start_time,
        4242);
}

TEST(mappings_keep_spaces_in_paths)
{
    struct proc_mapping mapping;
    char line[] = "7f00-7f10 r-xp 00001000 fe:00 1234      /opt/my jdk/libjvm.so (deleted)",
         cut[] = "7f00-7f10 r";
    ck_assert(proc_parse_mapping(line, &mapping));
    ck_assert(mapping.start == 0x7f00 && mapping.offset == 0x1000 && mapping.executable && mapping.deleted);
    ck_assert_str_eq(mapping.path, "/opt/my jdk/libjvm.so");
    ck_assert(!proc_parse_mapping(cut, &mapping));
}

static bool succeeds(const char *command, const char *argument, const char *text)
{
    struct attach_reply reply = { .bytes = (char *)text };
    return attach_parse_reply(&reply, strlen(text)) &&
           attach_succeeded(&(struct attach_request){ command, { argument } }, &reply);
}

TEST(load_succeeds_only_when_the_agent_returned_zero)
{
    ck_assert(succeeds("load", "", "0\n0\n") && succeeds("load", "", "0\nreturn code: 0\n"));
    const char *failures[] = { "0\n7\n",
                               "0\nreturn code: -1\n",
                               "-1\n",
                               "0\n/0.so was not loaded.\n",
                               "0\n0.so was not loaded.\n",
                               "0\nDynamic agent loading is not enabled.\n",
                               "0\n",
                               "0",
                               "" };
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        ck_assert_msg(!succeeds("load", "", failures[i]), "%s", failures[i]);
    ck_assert(!succeeds("jcmd", "JVMTI.agent_load /a.so", "0\nreturn code: 3\n"));
}

TEST(counters_are_found_and_damage_is_survived)
{
    char bytes[64] = "\xca\xfe\xc0\xc0\1\2";
    memcpy(bytes + 24, (uint32_t[]){ 32, 1, 32, 20, 4, 'B', 28 }, 28);
    memcpy(bytes + 52, "a.name\0\0abc", 12);
    struct hsperfdata data = { bytes, sizeof(bytes) };
    ck_assert_str_eq(hsperfdata_text(&data, "a.name"), "abc");
    ck_assert_ptr_null(hsperfdata_text(&data, "a"));
    ck_assert_int_eq(hsperfdata_number(&data, "a.name"), 0);
    bytes[63] = 'd';
    ck_assert_ptr_null(hsperfdata_text(&data, "a.name"));
    bytes[63] = '\0';
    data.size--;
    ck_assert_ptr_null(hsperfdata_text(&data, "a.name"));
}

TEST(option_files_split_as_the_launcher_splits_them)
{
    struct command_line line = { 0 };
    command_line_split("-XX:+A # -XX:-A\r\n\"-Dx=a b\" -XX:+B '-XX:-B' -Xrs", true, &line.options);
    ck_assert_int_eq(arrlen(line.options), 5);
    ck_assert_str_eq(line.options[1], "-Dx=a b");
    ck_assert(command_line_flag(&line, "A", 7) == 1 && command_line_flag(&line, "B", 7) == 0);
    ck_assert(command_line_flag(&line, "C", 7) == 7 && command_line_flag(&line, "ReduceSignalUsage", 0) == 1);
    command_line_free(&line);
}

TEST(the_jvms_own_listings_get_our_names)
{
    static struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    jcmd_parse_perfmap(
        &tab, "0x0000000000001000 0x0000000000000010 I2C/C2I adapters(0xbb)\n"
              "0x0000000000001010 0x0000000000000010 LLI\n0x0000000000001020 0x0000000000000010 \n"
              "0x0000000000002000 0x0000000000000020 p.R[] p.W$$Lambda/0x00007f855c000a08.run(int, p.A)\n"
              "0x0000000000003000 0x0000000000000030 long a\nffff 10 b.m0(long)\n");
    jcmd_parse_codelist(
        &tab, "7 4 0 p.C.with space(Lp/X;)V [0x0000000000004000, 0x0000000000004100 - 0x0000000000004140]\n"
              "8 1 0 p.CutShort\n");
    ck_assert_str_eq(map_text(&tab, &(struct style){ .java_names = true }),
                     "1000 10 I2C/C2I adapters(0xbb)\n1010 10 I2C/C2I adapters\n1020 10 I2C/C2I adapters\n"
                     "2000 20 p.W$$Lambda.run\n3000 30 a\\x0affff 10 "
                     "b.m0\n4100 40 p.C.with space\n");
}
