#include "attach/base/waiting.h"
#include "attach/query/sample_counts.h"
#include "attach/query/samples.h"
#include "tests/unit/fake_recording.h"
#include "tests/unit/support.h"

/* A line for each sample: its thread and weight, then NAME(FILE:LINE,KIND) from the leaf up. */
static void describe(void *out, const struct sample *sample)
{
    static const char *const kinds[FRAME_KIND_COUNT] = { [FRAME_C2] = "c2",
                                                         [FRAME_INLINED] = "inlined",
                                                         [FRAME_JVM] = "jvm",
                                                         [FRAME_NATIVE] = "native",
                                                         [FRAME_OTHER] = "other" };
    fprintf(out, "%s %u", sample->thread, (unsigned)sample->weight);
    for (const struct frame *frame = sample->frames; frame < sample->frames + arrlen(sample->frames); frame++)
        fprintf(out, " %s(%s:%u,%s)", frame->name, frame->file, frame->line, kinds[frame->kind]);
    fputc('\n', out);
}

static const char *describe_samples(void)
{
    static char text[1024];
    struct error err;
    FILE *out = fmemopen(text, sizeof(text), "w");
    ck_assert_int_eq(samples_pass_named(fake_recording_open(), describe, out, &err), 0);
    fclose(out);
    return text;
}

TEST(a_sample_has_its_inlined_frames_with_their_files_and_lines)
{
    fake_recording_begin();
    fake_method(0, 0x1000, "Cart.total", "Item.price");
    fake_replayed_stub(0x2000, 0x100, "call_stub");
    fake_sample(1, FAKE_PID, 0x1018, 0x2008);
    fake_sample(2, FAKE_PID, 0x1008, 0x1020, 0x8000);
    ck_assert_str_eq(
        describe_samples(),
        "main 1 Item.price(Callee.java:7,inlined) Cart.total(Root.java:0,c2) call_stub(:0,jvm)\n"
        "main 1 Cart.total(Root.java:3,c2) Cart.total(Root.java:0,c2) [unknown Java code](:0,other)\n");
}

TEST(code_and_threads_have_the_names_of_the_samples_time_whatever_the_order_of_the_file)
{
    fake_recording_begin();
    fake_method(0, 0x1000, "Old.run", NULL);
    fake_unload(500, 0x1000);
    fake_method(600, 0x1000, "New.run", NULL);
    fake_sample(400, 7, 0x1080);
    fake_sample(700, 7, 0x1080);
    fake_sample(200, 7, 0x1080);
    fake_sample(200, 8, 0x1080);
    fake_thread_name(300, 7, "worker");
    fake_thread_start(100, 7);
    ck_assert_str_eq(describe_samples(), "worker 1 Old.run(Root.java:0,c2)\n"
                                         "worker 1 New.run(Root.java:0,c2)\n"
                                         "main 1 Old.run(Root.java:0,c2)\n"
                                         "[unknown thread] 1 Old.run(Root.java:0,c2)\n");
}

TEST(native_frames_have_the_stored_names_of_their_time)
{
    fake_recording_begin();
    fake_native(1, 0x10000, "inflate", "/lib/libz.so");
    fake_native(1, 0x20000, "", "/lib/libjvm.so");
    fake_native(5, 0x10080, "encrypt", "/lib/libssl.so");
    fake_sample(1, FAKE_PID, 0x10090, 0x20100);
    fake_sample(5, FAKE_PID, 0x10090, 0x30000);
    ck_assert_str_eq(describe_samples(),
                     "main 1 inflate(/lib/libz.so:0,native) [libjvm.so](/lib/libjvm.so:0,jvm)\n"
                     "main 1 encrypt(/lib/libssl.so:0,native) [unknown](:0,native)\n");
}

TEST(the_counts_tell_named_broken_lost_and_misnamed_samples_apart)
{
    fake_recording_begin();
    uint64_t broken = fake_marker(BROKEN_STACK), truncated = fake_marker(TRUNCATED_STACK);
    fake_method(0, 0x1000, "Old.run", NULL);
    fake_unload(500, 0x1000);
    fake_method(600, 0x1000, "New.run", NULL);
    for (unsigned i = 0; i < 4; i++)
        fake_sample(100 + i, FAKE_PID, 0x1080, truncated);
    fake_sample(700, FAKE_PID, 0x1080, broken);
    fake_sample(701, FAKE_PID, 0x1080);
    fake_sample(702, FAKE_PID, 0x8000);
    fake_sample(703, FAKE_PID, FAKE_CODE_CACHE_END);
    fake_loss(5);
    struct sample_counts counts = sample_counts_take(fake_recording_open(), 0);
    struct sample_counts expected = { .samples = 8,
                                      .lost = 5,
                                      .misnamed = 2,
                                      .of[EVENT_KERNEL] = { .weight = 8,
                                                            .samples = 8,
                                                            .generated = 7,
                                                            .named = 6,
                                                            .broken = 1,
                                                            .truncated = 4,
                                                            .by_state[STATE_RUNNING] = 8 } };
    ck_assert_mem_eq(&counts, &expected, sizeof(counts));
}

TEST(an_interrupt_ends_the_naming)
{
    struct error err;
    fake_recording_begin();
    fake_sample(1, FAKE_PID, 0x1018);
    interrupt_signal = SIGTERM;
    ck_assert_int_eq(samples_pass_named(fake_recording_open(), NULL, NULL, &err), -EINTR);
    ck_assert_ptr_nonnull(strstr(err.remedy, "flame -i"));
}
