#include "attach/events/gauges/gauges_producer.h"

#include <fcntl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/events/gauges/jvm_gauges.h"
#include "attach/os/cpu_quota.h"
#include "attach/os/threads.h"

#define INTERVAL_MIN SECOND
#define INTERVAL_MAX (30 * SECOND)

/* All readings together take at most one part in this many of a core's time. */
#define ALWAYS_ON_SHARE 1000
#define USUAL_SHARE 200

/* A reading's cost counts for one part in this many of its JVM's average. */
#define COST_MEMORY 4

/* No samples are taken meanwhile, so further JVMs wait for the next round. */
#define ROUND_TIME_MAX (5 * MILLISECOND)

/* For the end of a collector's pause. */
#define PATIENCE (SECOND / 2)

/* A last interval that is shorter than this would only give a noisy rate. */
#define LAST_INTERVAL_MIN (100 * MILLISECOND)

#define QUOTA_SEARCH_INTERVAL (15 * SECOND)

struct gauged_jvm {
    struct sampled_jvm *jvm;
    struct jvm_gauges *inner; /* NULL if its memory cannot be read */
    int statm;
    struct cpu_quota quota;
    uint64_t last_reading, due; /* 0 before the first */
    uint64_t cost;              /* of a reading, in CPU time */
};

struct gauges_producer {
    struct producer producer;
    const struct producer_setup *setup;
    struct gauged_jvm *jvms; /* an stb array */
    uint64_t cost;           /* the sum of theirs */
    size_t next;             /* the one that was left out first when a round ran out of time */
    bool is_stopped;
};

static struct gauges_producer *self_of(struct producer *producer)
{
    return (struct gauges_producer *)producer;
}

uint64_t gauges_interval(uint64_t cost, bool is_low_overhead)
{
    uint64_t interval = cost * (is_low_overhead ? ALWAYS_ON_SHARE : USUAL_SHARE);
    return MIN(MAX(interval, INTERVAL_MIN), INTERVAL_MAX);
}

static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    (void)agent, (void)err;
    const struct process *process = &jvm->jvm->process;
    const struct gauged_jvm gauged = { jvm,
                                       jvm->java ? jvm_gauges_create(jvm->jvm) : NULL,
                                       openat(process->proc, "statm", O_RDONLY | O_CLOEXEC),
                                       { process, QUOTA_SEARCH_INTERVAL } };
    arrput(self_of(producer)->jvms, gauged);
    return 0;
}

static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct gauges_producer *self = self_of(producer);
    for (size_t i = arrlenu(self->jvms); i-- > 0;) {
        struct gauged_jvm *gauged = &self->jvms[i];
        if (gauged->jvm != jvm)
            continue;
        self->cost -= gauged->cost;
        jvm_gauges_free(gauged->inner);
        close_fd(&gauged->statm);
        cpu_quota_free(&gauged->quota);
        arrdelswap(self->jvms, i);
    }
}

/* Unlike `status` and `smaps`, this file costs the same for any number of threads and mappings. Its second
 * number is the resident pages, and is 0 once the process is ending. */
static uint64_t read_rss(int statm)
{
    char text[128];
    ssize_t size = pread(statm, text, sizeof(text) - 1, 0);
    text[MAX(size, 0)] = '\0';
    uint64_t pages = strtoull(text + strcspn(text, " "), NULL, 10);
    return pages ? pages * (uint64_t)sysconf(_SC_PAGESIZE) : GAUGE_UNKNOWN;
}

static void read_quota(struct cpu_quota *quota, struct gauge_reading *reading)
{
    struct quota_use use = cpu_quota_take_use(quota, reading->time);
    if (quota->limits)
        reading->values[GAUGE_QUOTA] = cpu_limit_millicpus(cpu_quota_tightest(quota));
    if (!use.is_known)
        return;
    reading->values[GAUGE_PERIODS] = use.periods;
    reading->values[GAUGE_THROTTLED_PERIODS] = use.throttled_periods;
    reading->values[GAUGE_THROTTLED_TIME] = use.stalled_time;
}

/* False if it waits for the end of a pause, or if the JVM has gone. */
static bool take_reading(struct gauges_producer *self, struct gauged_jvm *gauged, uint64_t time,
                         bool can_wait)
{
    struct jvm *jvm = gauged->jvm->jvm;
    struct gauge_reading reading =
        gauge_reading_unknown(jvm->pid, gauged->last_reading ? gauged->last_reading : time, time);
    if (gauged->inner && !jvm_gauges_read(gauged->inner, &reading, can_wait))
        return false;
    size_t threads = threads_count(&jvm->process);
    if (threads == 0)
        return false;
    reading.values[GAUGE_THREADS] = threads;
    reading.values[GAUGE_RSS] = read_rss(gauged->statm);
    reading.values[GAUGE_AGE] = process_age(&jvm->process);
    read_quota(&gauged->quota, &reading);
    self->setup->sink->take_reading(self->setup->sink, &reading);
    gauged->last_reading = time;
    return true;
}

/* Unlike the time of day, this stands still while a busy machine keeps us waiting. */
static uint64_t own_cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* The first reading finds the JVM's structures, and tells nothing of what later ones cost. It does not wait,
 * since all allocation before it is lost. Returns the CPU time that it took. */
static uint64_t read_when_due(struct gauges_producer *self, struct gauged_jvm *gauged, uint64_t now)
{
    if (now < gauged->due || gauged->jvm->has_exited)
        return 0;
    uint64_t before = own_cpu_time();
    bool is_first = !gauged->last_reading,
         is_read = take_reading(self, gauged, sample_clock_now(), !is_first && now < gauged->due + PATIENCE);
    uint64_t cost = own_cpu_time() - before;
    if (is_read && !is_first) {
        self->cost -= gauged->cost;
        gauged->cost += cost / COST_MEMORY - gauged->cost / COST_MEMORY;
        self->cost += gauged->cost;
    }
    if (is_read)
        gauged->due = now + gauges_interval(self->cost, self->setup->sampling.pace->is_low_overhead);
    return cost;
}

static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    (void)err;
    struct gauges_producer *self = self_of(producer);
    if (self->is_stopped)
        return 0;
    uint64_t spent = 0;
    for (size_t i = 0; i < arrlenu(self->jvms) && spent < ROUND_TIME_MAX; i++) {
        self->next %= arrlenu(self->jvms);
        spent += read_when_due(self, &self->jvms[self->next++], now);
    }
    return 1;
}

static void stop(struct producer *producer, uint64_t time)
{
    struct gauges_producer *self = self_of(producer);
    uint64_t until = own_cpu_time() + ROUND_TIME_MAX;
    self->is_stopped = true;
    for (size_t i = 0; i < arrlenu(self->jvms) && own_cpu_time() < until; i++) {
        struct gauged_jvm *gauged = &self->jvms[i];
        if (gauged->last_reading && time >= gauged->last_reading + LAST_INTERVAL_MIN &&
            !gauged->jvm->has_exited)
            take_reading(self, gauged, time, false);
    }
}

static void close_producer(struct producer *producer)
{
    arrfree(self_of(producer)->jvms);
    free(producer);
}

static struct producer *create(const struct producer_setup *setup)
{
    struct gauges_producer *self = must_calloc(1, sizeof(*self));
    *self = (struct gauges_producer){ { .add_jvm = add_jvm,
                                        .remove_jvm = remove_jvm,
                                        .produce = produce,
                                        .stop = stop,
                                        .close = close_producer },
                                      setup };
    return &self->producer;
}

const struct producer_type gauges_producer = { create };
