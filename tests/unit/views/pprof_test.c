#include "attach/views/pprof/pprof.h"

#include <fcntl.h>
#include <unistd.h>

#include "attach/views/pprof/uploads.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"
#include "tests/unit/views/pprof_rules.h"

static struct read_pprof write_and_read(const struct pprof_tables *tables, const struct pprof_file *file)
{
    int fd = open("out.pb.gz", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ck_assert_int_eq(pprof_encode(tables, file, fd), 0);
    close(fd);
    struct read_pprof read = pprof_read_valid("out.pb.gz");
    ck_assert_uint_eq(read.size, pprof_encoded_size(tables, file));
    return read;
}

static struct read_pprof export(struct recording *recording)
{
    struct pprof pprof = { 0 };
    const struct sample_sink sink = pprof_sink(&pprof);
    struct error err;
    sink.begin(&pprof, recording);
    ck_assert_int_eq(samples_pass_to(recording, &sink, &err), 0);
    sink.end(&pprof, recording);
    struct read_pprof read = write_and_read(&pprof.tables, &(struct pprof_file){ pprof.samples });
    pprof_free(&pprof);
    return read;
}

static struct recording *record_inlined_calls(void)
{
    fake_recording_begin();
    fake_method(0, 0x1000, "A.root", "A.callee");
    fake_method(0, 0x2000, "B.root", "B.bad\xff");
    fake_sample(10, FAKE_PID, 0x1018, 0x2018);
    fake_sample(11, FAKE_PID, 0x1018, 0x2018);
    fake_sample(12, FAKE_PID, 0x2004);
    return fake_recording_open();
}

TEST(inlined_frames_leave_no_gaps_in_the_numbers_of_locations)
{
    struct read_pprof read = export(record_inlined_calls());
    ck_assert_int_eq(arrlen(read.samples), 2);
    ck_assert_str_eq(read.samples[0].stack, "B.root;B.bad\\xff;A.root;A.callee");
    ck_assert_str_eq(read.samples[0].labels, "thread=main,pid=4242");
    ck_assert_uint_eq(read.samples[0].value, 2);
    ck_assert_str_eq(read.samples[1].stack, "B.root");
    read_pprof_free(&read);
}

TEST(the_type_of_a_perf_event_has_only_letters_digits_and_underscores)
{
    static const char *const events[][2] = { { "page-faults:u", "page_faults_u/count" },
                                             { "syscalls:sys_enter_read", "syscalls_sys_enter_read/count" },
                                             { "cpu/event=0x3c,umask=1/", "cpu_event_0x3c_umask_1_/count" } };
    struct recording *recording = record_inlined_calls();
    recording->about.unit = UNIT_EVENTS;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        free(recording->about.event);
        recording->about.event = must_format("%s", events[i][0]);
        struct read_pprof read = export(recording);
        ck_assert_str_eq(read.types[0], events[i][1]);
        read_pprof_free(&read);
    }
}

TEST(each_event_of_real_recordings_passes)
{
    static const char *const cases[][3] = {
        { "v2/perf.data", NULL, "samples/count" },
        { "v5/combined.data", "cpu", "samples/count" },
        { "v5/combined.data", "wall", "wall/nanoseconds" },
        { "v5/combined.data", "lock", "delay/nanoseconds" },
        { "v5/combined.data", "alloc", "alloc_space/bytes" },
        { "v5/virtual.data", "wall", "wall/nanoseconds" },
        { "v5/leaks.data", "live", "inuse_space/bytes" },
        { "v5/leaks.data", "nativemem", "inuse_space/bytes" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct recording recording;
        struct error err;
        char *path = must_format("%s/tests/recordings/%s", source_directory, cases[i][0]);
        ck_assert_int_eq(recording_open(&recording, path, &err), 0);
        ck_assert(recorded_events_choose(&recording, cases[i][1]));
        struct read_pprof read = export(&recording);
        ck_assert_str_eq(read.types[0], cases[i][2]);
        ck_assert_uint_gt(read.total, 0);
        read_pprof_free(&read);
        recording_close(&recording);
        free(path);
    }
}

static struct pprof made_up = { .tables = { .unit = UNIT_EVENTS,
                                            .value_type = { "faults", "count" },
                                            .period_type = { "faults", "count" },
                                            .program = "java" } };

static uint64_t call_at(uint64_t chain, const char *method, uint32_t line)
{
    struct pprof_function_key function = { pprof_tables_text(&made_up.tables, method, false), "" };
    return pprof_tables_chain(&made_up.tables, chain,
                              pprof_tables_location(&made_up.tables, 0, function, line));
}

static uint64_t call(uint64_t chain, const char *method)
{
    return call_at(chain, method, 1);
}

static void add(pid_t pid, const char *thread, uint64_t chain, uint64_t weight)
{
    struct pprof_tables *tables = &made_up.tables;
    struct pprof_stack stack = { { pprof_tables_text(tables, "Shop", true),
                                   pprof_tables_text(tables, "", true), pid },
                                 pprof_tables_text(tables, thread, true),
                                 chain };
    pprof_samples_add(&made_up.samples, (struct pprof_sample){ stack, weight });
}

/* An stb array, in the order in which the processes were added. */
static struct read_pprof *read_uploads(void)
{
    struct pprof_upload *uploads = pprof_uploads_make(&made_up.tables, made_up.samples);
    struct read_pprof *all = NULL;
    for (size_t i = 0; i < hmlenu(uploads); i++) {
        struct read_pprof read = write_and_read(&made_up.tables, &uploads[i].file);
        pprof_assert_within_limits(&read);
        arrput(all, read);
    }
    pprof_uploads_free(uploads);
    pprof_free(&made_up);
    return all;
}

static void free_all(struct read_pprof *all)
{
    for (size_t i = 0; i < arrlenu(all); i++)
        read_pprof_free(&all[i]);
    arrfree(all);
}

/* Of the samples with this stack, or with these labels. */
static uint64_t weight_of(const struct read_pprof *read, const char *text)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < arrlenu(read->samples); i++)
        if (strcmp(read->samples[i].stack, text) == 0 || strcmp(read->samples[i].labels, text) == 0)
            sum += read->samples[i].value;
    return sum;
}

TEST(each_process_has_an_upload_of_its_own_with_only_its_own_names)
{
    add(1, "main", call(0, "First.run"), 5);
    add(2, "main", call(0, "Second.run"), 7);
    struct read_pprof *all = read_uploads();
    ck_assert_int_eq(arrlen(all), 2);
    ck_assert_uint_eq(weight_of(&all[0], "First.run"), all[0].total);
    ck_assert_uint_eq(weight_of(&all[1], "thread=main,pid=2,process=Shop"), 7);
    for (size_t i = 0; i < arrlenu(all[1].strings); i++)
        ck_assert_str_ne(all[1].strings[i], "First.run");
    free_all(all);
}

TEST(an_upload_has_pools_and_few_of_them)
{
    uint64_t chain = call(0, "A.run");
    for (int i = 0; i < 500; i++) {
        add(1, TEXT("http-8080-exec-%d", i), chain, 10);
        add(1, TEXT("http-8443-exec-%d", i), chain, 20);
        add(1, TEXT("pool-%d-thread-1", i), chain, 3);
        add(1, TEXT("user %c%c", 'a' + i / 26, 'a' + i % 26), chain, 1);
    }
    struct read_pprof *all = read_uploads();
    ck_assert_int_eq(arrlen(all->samples), UPLOAD_POOLS_MAX);
    ck_assert_uint_eq(weight_of(all, "thread=http-8080-exec-*,pid=1,process=Shop"), 5000);
    ck_assert_uint_eq(weight_of(all, "thread=http-8443-exec-*,pid=1,process=Shop"), 10000);
    ck_assert_uint_eq(weight_of(all, "thread=pool-*-thread-*,pid=1,process=Shop"), 1500);
    ck_assert_uint_eq(weight_of(all, "thread=[other threads],pid=1,process=Shop"),
                      500 - (UPLOAD_POOLS_MAX - 4));
    free_all(all);
}

/* Main.run has time of its own, a heavy callee, and this many light ones. */
static void assert_cuts_light_callees(int count, int name_size)
{
    uint64_t run = call(0, "Main.run");
    add(1, "main", run, 100);
    add(1, "main", call(run, "Main.hot"), 50);
    for (int i = 0; i < count; i++)
        add(1, "main", call(run, TEXT("Light.m%0*d", name_size, i)), 1);
    struct read_pprof *all = read_uploads();
    ck_assert_uint_eq(weight_of(all, "Main.run"), 100);
    ck_assert_uint_eq(weight_of(all, "Main.run;Main.hot"), 50);
    ck_assert_uint_gt(weight_of(all, "Main.run;[rare callees]"), 0);
    ck_assert_uint_lt(weight_of(all, "Main.run;[rare callees]"), (uint64_t)count / 4);
    ck_assert_uint_eq(all->total, 150 + (uint64_t)count);
    free_all(all);
}

TEST(too_many_stacks_lose_as_few_rare_callees_as_will_do_and_no_weight)
{
    assert_cuts_light_callees(UPLOAD_SAMPLES_MAX - 1, 5);
}

TEST(so_do_too_many_bytes)
{
    assert_cuts_light_callees(8000, 250);
}

TEST(lines_go_before_any_call_does)
{
    for (uint32_t i = 0; i <= UPLOAD_SAMPLES_MAX; i++)
        add(1, "main", call(call_at(0, "Main.run", i), i ? "Main.often" : "Main.once"), 1);
    struct read_pprof *all = read_uploads();
    ck_assert_uint_eq(weight_of(all, "Main.run;Main.often"), UPLOAD_SAMPLES_MAX);
    ck_assert_uint_eq(weight_of(all, "Main.run;Main.once"), 1);
    free_all(all);
}

TEST(an_upload_at_the_limit_stays_whole)
{
    for (int i = 0; i < UPLOAD_SAMPLES_MAX; i++)
        add(1, "main", call(0, TEXT("Light.m%d", i)), 1);
    struct read_pprof *all = read_uploads();
    ck_assert_int_eq(arrlen(all->samples), UPLOAD_SAMPLES_MAX);
    free_all(all);
}

TEST(a_long_label_loses_its_middle)
{
    char name[3000] = "";
    add(1, memset(name, 'x', sizeof(name) - 1), call(0, "A.run"), 1);
    struct read_pprof *all = read_uploads();
    ck_assert_uint_eq(all->total, 1);
    free_all(all);
}
