/* A busy thread can release a lock and take it again within microseconds, so that it is the owner before and
 * after a sample proves little. But the interrupt that takes the sample stops the thread for a moment, and
 * this reads the owner in that moment. */
#include "attach/events/waits/causes/holder_sample.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>

#include "agent/shared/clock.h"
#include "attach/os/threads.h"

/* A thread on another CPU has its sample by then. One that we have displaced needs us to sleep. */
#define SPIN_TIME (80 * MICROSECOND)
#define SLEEP_TIME (500 * MICROSECOND)

/* About as long as the interrupt takes, and as it takes until we run in the thread's place on its CPU. */
#define INTERRUPT_TIME (20 * MICROSECOND)
#define TAKEOVER_TIME (50 * MICROSECOND)

#define READINGS_MAX 256

/* The kernel takes milliseconds to open an event on a thread if it has had no such event for a second. So the
 * last one stays open until the next is needed. It turns itself off with its one sample. */
static bool open_sample(struct holder_sampler *sampler, pid_t tid)
{
    single_sample_close(&sampler->last);
    while (!sampler->is_refused) {
        if (!sampler->is_ready) {
            single_sampler_init(&sampler->sampler, sampler->is_without_kernel);
            sampler->sampler.header.events[0].attr.wakeup_events = 1;
            sampler->is_ready = true;
        }
        int rc = single_sample_open(&sampler->last, &sampler->sampler, tid);
        if (rc != -EACCES && rc != -EPERM)
            return rc == 0;
        holder_sampler_free(sampler);
        sampler->is_refused = sampler->is_without_kernel;
        sampler->is_without_kernel = true;
    }
    return false;
}

static bool shares_our_cpu(const struct jvm *jvm, pid_t tid)
{
    struct thread thread;
    return threads_read(&jvm->process, tid, &thread) && thread.stat.cpu == (uint64_t)sched_getcpu();
}

enum holder_sighting holder_sample_take(struct holder_sampler *sampler, const struct jvm *jvm, pid_t tid,
                                        struct lock_word word, struct perf_sample *sample)
{
    if (!open_sample(sampler, tid))
        return HOLDER_UNSEEN;
    uint64_t ends[READINGS_MAX], start = sample_clock_now(), now = start;
    size_t count = 0;
    bool has_come = false, has_slept = false;
    while (!has_come && !has_slept) {
        has_slept = now >= start + SPIN_TIME || count == READINGS_MAX - 1;
        if (has_slept)
            ppoll(&(struct pollfd){ sampler->last.fd, POLLIN }, 1, &(struct timespec){ 0, SLEEP_TIME }, NULL);
        has_come = single_sample_read(&sampler->last, &sampler->sampler, sample);
        if (jvm_read_number(jvm->memory, word.address, 0, word.size) != word.value)
            return HOLDER_UNSEEN;
        now = ends[count++] = sample_clock_now();
    }
    if (!has_come)
        return HOLDER_OFF_CPU;
    /* A reading has begun after the sample's instant if the one before it had not ended by then, or if it is
     * the last. */
    size_t first = count - 1;
    while (first > 0 && (first > 1 ? ends[first - 2] : start) >= sample->time)
        first--;
    uint64_t stopped = has_slept && shares_our_cpu(jvm, tid) ? TAKEOVER_TIME : INTERRUPT_TIME;
    return sample->registers && ends[first] <= sample->time + stopped ? HOLDER_SAMPLED : HOLDER_UNSEEN;
}

void holder_sampler_free(struct holder_sampler *sampler)
{
    single_sample_close(&sampler->last);
    if (sampler->is_ready)
        single_sampler_free(&sampler->sampler);
    sampler->is_ready = false;
}
