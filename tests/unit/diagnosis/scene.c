#include "tests/unit/diagnosis/scene.h"

#include "agent/shared/clock.h"
#include "attach/diagnosis/phrases.h"
#include "tests/unit/support.h"

#define START (100 * SECOND)
#define POOL_SIZE 32

static struct stack_reader names;
static struct evidence evidence;
static struct verdict verdict;
static struct timed_observation last_call;
static struct {
    const char *key;
    int value;
} * numbers;

static int number_of(const char *text)
{
    const char *key = stack_reader_intern(&names, text);
    int next = (int)hmlen(numbers) + 1;
    if (hmgeti(numbers, key) < 0)
        hmput(numbers, key, next);
    return hmget(numbers, key);
}

static uint64_t time_of(double seconds)
{
    return START + (uint64_t)(seconds * SECOND);
}

void scene_begin(int seconds)
{
    evidence_free(&evidence);
    evidence = (struct evidence){ 1,
                                  bins_between(START, time_of(seconds)),
                                  &names,
                                  .has_event = { [EVENT_KERNEL] = true, [EVENT_WALL] = true },
                                  .has_wait_kinds = true,
                                  .has_timeline = true };
}

struct evidence *scene_evidence(void)
{
    return &evidence;
}

static struct frame *frames_of(const char *stack)
{
    struct frame *frames = NULL;
    char *words = must_format("%s", stack ? stack : ""), *rest = words;
    for (char *name; (name = strtok_r(rest, " ", &rest));) {
        const char *text = *name == '[' ? TEXT("[pinned by %s", name + 1) : name;
        arrins(frames, 0,
               ((struct frame){ stack_reader_intern(&names, text),
                                .kind = *name == '[' ? FRAME_OTHER : FRAME_C2, (uint32_t)number_of(text) }));
    }
    free(words);
    return frames;
}

static struct observation observe(const char *thread, enum sample_state state, const char *stack,
                                  bool is_virtual)
{
    struct frame *frames = frames_of(stack);
    struct observation seen = { number_of(thread) + (is_virtual ? SINGLE_VIRTUAL_THREAD_IDS : 0),
                                stack_reader_intern(&names, thread), state,
                                stack_reader_read(&names, frames, state, is_virtual) };
    arrfree(frames);
    return seen;
}

void scene_add(struct stint stint)
{
    int looks = stint.looks ? stint.looks : 8;
    uint64_t wait = (uint64_t)(stint.wait_ms * MILLISECOND);
    size_t stem = strcspn(stint.pool, "*");
    struct frame *frames = frames_of(stint.stack);
    const struct call_path path = stack_reader_read_path(&names, frames);
    arrfree(frames);
    for (int i = 0; i < (stint.to - stint.from) * looks; i++) {
        const char *thread =
            stint.pool[stem] ? TEXT("%.*s%d", (int)stem, stint.pool, i % POOL_SIZE) : stint.pool;
        uint64_t start = time_of(stint.from + (double)i / looks);
        struct timed_observation sample = { observe(thread, stint.state, stint.stack, stint.is_virtual),
                                            .time = start + wait,
                                            { start, SECOND / (uint64_t)looks },
                                            { start, wait },
                                            1000 * stint.threads / looks,
                                            path };
        if (stint.holder)
            sample.holder = observe(stint.holder, stint.holder_state, stint.holder_stack, false);
        if (place_calls_backend(&sample.own.place))
            last_call = sample;
        evidence_add(&evidence, &sample);
    }
}

struct timed_observation scene_last_call(void)
{
    return last_call;
}

void scene_serve(int from, int to, double load)
{
    STINT("exec-*", from, to, load, STATE_NETWORK, REQUEST "Shop.order Db.query", 5);
    STINT("exec-*", from, to, 0.08 * load, STATE_RUNNING, REQUEST "Shop.order Shop.render");
    STINT("exec-*", from, to, 0.04 * load, STATE_RUNNING, REQUEST "Shop.order");
    STINT("exec-*", from, to, 0.1 * load, STATE_CPU_QUEUE);
    STINT("exec-*", from, to, 10, STATE_IDLE, NULL, 50 / load);
}

void scene_block(int waiter, int holder, int from, int to)
{
    for (int second = from; second < to; second++)
        evidence_add(&evidence, &(struct timed_observation){
                                    observe(TEXT("t%d", waiter), STATE_LOCK, "Bank.run Bank.transfer", false),
                                    observe(TEXT("t%d", holder), STATE_LOCK, "Bank.run Bank.transfer", false),
                                    time_of(second + 0.9),
                                    { time_of(second), SECOND },
                                    { time_of(from), (uint64_t)(second + 1 - from) * SECOND },
                                    1000 });
}

void scene_pause(double at, double ms, double reach_ms, const char *cause, const char *late_stack)
{
    struct pause_note note = { { { time_of(at), (uint64_t)(ms * MILLISECOND) },
                                 (uint64_t)(reach_ms * MILLISECOND),
                                 *cause ? "G1CollectFull" : "ThreadDump",
                                 cause,
                                 .count = 1,
                                 *cause } };
    if (late_stack)
        note.late = observe("late", STATE_RUNNING, late_stack, false);
    arrput(evidence.pauses, note);
}

void scene_allocate(int second, double requests_megabytes, double cache_megabytes)
{
    struct gauge_reading reading = gauge_reading_unknown(1, time_of(second), time_of(second + 1));
    reading.pools[0] = (struct pool_allocation){ "exec-*", "exec-0", (uint64_t)(requests_megabytes * 1e6) };
    reading.pools[1] = (struct pool_allocation){ "cache", "cache", (uint64_t)(cache_megabytes * 1e6) };
    reading.pool_count = 2;
    evidence_add_reading(&evidence, &reading);
}

const struct verdict *scene_judge(void)
{
    verdict_free(&verdict);
    verdict = judge_evidence(&evidence);
    return &verdict;
}

const char *scene_findings(void)
{
    static char *text;
    const struct finding *findings = scene_judge()->findings;
    free(text);
    text = must_format("%s", "");
    for (size_t i = 0; i < arrlenu(findings); i++) {
        const struct finding *finding = &findings[i];
        phrase_add(&text, "%s %.0f-%.0f %s", finding_id_name(finding->id),
                   (double)(finding->from - START) / SECOND, (double)(finding->to - START) / SECOND,
                   finding->method ? finding->method : "-");
        if (finding->culprit_thread)
            phrase_add(&text, " by %s in %s", finding->culprit_thread,
                       finding->culprit_method ? finding->culprit_method : "-");
        phrase_add(&text, "; ");
    }
    return text;
}
