#include "attach/events/kernel/late_readers.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* Threads whose ids are equal modulo this take turns in the table. */
#define PLACES_SLOTS 65536

/* No more is read while the walks are this far behind. */
#define WAITING_BYTES_MAX ((size_t)64 << 20)

/* A thread with a higher real-time priority can keep a reader off its CPU for good. */
#define START_PATIENCE (100 * MILLISECOND)
#define END_PATIENCE (5 * MILLISECOND)

#define READER_STACK_SIZE ((size_t)256 << 10)

struct reader {
    struct late_readers *all;
    struct ring ring; /* its tail is the reader's own */
    pthread_t thread;
    _Atomic pid_t tid; /* 0 until it has run on that CPU */
    struct late_copier copier;
    uint64_t joined[RING_RECORD_WORDS];
};

struct late_readers {
    struct perf_header *header;
    struct reader **each; /* an stb array */
    sem_t started;
    int full_ring;
    _Atomic uint64_t since;
    atomic_bool must_end;

    /* A reader never waits for this lock, since the sampled thread would get the CPU back meanwhile. */
    pthread_rwlock_t places_lock;
    struct thread_places *places; /* each has a carrier reader of its own, or none */

    struct late_copy *_Atomic fresh; /* a list, newest first */
    atomic_size_t waiting_bytes;
    struct late_copy **collected; /* an stb array, in order of time */
    size_t passed;                /* how many of those are older than the last sample */
};

static uint64_t read_head(const struct reader *reader)
{
    return __atomic_load_n(&reader->ring.control->data_head, __ATOMIC_ACQUIRE);
}

/* The kernel writes to this ring only on our CPU, so nothing is overwritten while we run. */
static const struct perf_event_header *newest_sample(struct reader *reader)
{
    uint64_t head = read_head(reader), size = reader->ring.size, found = head;
    for (uint64_t at = reader->ring.tail; head - reader->ring.tail <= size && at < head;) {
        const struct perf_event_header *record = (const void *)(reader->ring.data + at % size);
        if (record->size == 0 || record->size % sizeof(uint64_t) != 0)
            break;
        if (record->type == PERF_RECORD_SAMPLE)
            found = at;
        at += record->size;
    }
    reader->ring.tail = head;
    return found == head ? NULL : ring_record(&reader->ring, found, reader->joined);
}

static struct late_copy *take_copy(struct reader *reader, const struct perf_sample *sample)
{
    struct late_readers *all = reader->all;
    struct thread_places places = { 0 };
    struct carrier_reader carrier;
    if (pthread_rwlock_tryrdlock(&all->places_lock) == 0) {
        places = all->places[(unsigned)sample->tid % PLACES_SLOTS];
        if (places.carrier) {
            carrier_reader_clone(&carrier, places.carrier, NULL);
            places.carrier = &carrier;
        }
        pthread_rwlock_unlock(&all->places_lock);
    }
    return late_copier_take(&reader->copier, sample, places.tid == sample->tid ? &places : NULL);
}

static void hand_over(struct late_readers *all, struct late_copy *copy)
{
    all->waiting_bytes += late_copy_total_size(copy);
    copy->next = all->fresh;
    while (!atomic_compare_exchange_weak(&all->fresh, &copy->next, copy))
        continue;
}

static void serve_sample(struct reader *reader)
{
    struct late_readers *all = reader->all;
    const struct perf_event_header *record =
        late_copier_is_bound(&reader->copier) ? newest_sample(reader) : NULL;
    struct perf_sample sample;
    struct late_copy *copy;
    if (record && perf_parse_sample(all->header, record, &sample) && sample.registers && sample.tid > 0 &&
        sample.time > all->since && all->waiting_bytes < WAITING_BYTES_MAX &&
        (copy = take_copy(reader, &sample)))
        hand_over(all, copy);
    if (read_head(reader) - __atomic_load_n(&reader->ring.control->data_tail, __ATOMIC_RELAXED) >
        reader->ring.size / 4)
        eventfd_write(all->full_ring, 1);
}

static void *run_reader(void *context)
{
    struct reader *reader = context;
    pthread_setname_np(pthread_self(), "late copies");
    reader->ring.tail = read_head(reader);
    if (late_copier_open(&reader->copier))
        reader->tid = (pid_t)syscall(SYS_gettid);
    sem_post(&reader->all->started);
    while (reader->tid && !reader->all->must_end) {
        late_copier_wait(&reader->copier);
        if (!reader->all->must_end)
            serve_sample(reader);
    }
    late_copier_close(&reader->copier);
    return NULL;
}

static cpu_set_t only_cpu(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return set;
}

/* The new thread starts with all signals blocked: it waits for SIGIO, and leaves the rest to this one. It
 * starts on its own CPU, since on another it could be stuck behind a real-time thread until it is too late.
 */
static void add_reader(struct late_readers *readers, const struct ring *ring)
{
    struct reader *reader = must_calloc(1, sizeof(*reader));
    reader->all = readers;
    reader->ring = *ring;
    reader->copier.cpu = ring->cpu;
    sigset_t all, before;
    pthread_attr_t attr;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, READER_STACK_SIZE);
    const cpu_set_t own = only_cpu(ring->cpu);
    pthread_attr_setaffinity_np(&attr, sizeof(own), &own);
    if (pthread_create(&reader->thread, &attr, run_reader, reader) == 0)
        arrput(readers->each, reader);
    else
        free(reader);
    pthread_attr_destroy(&attr);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Whoever has kept this process off a CPU, with taskset for one, wants none of its threads there. */
struct late_readers *late_readers_start(const struct rings *rings, struct perf_header *header)
{
    cpu_set_t allowed;
    int full_ring =
        sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (full_ring < 0)
        return NULL;
    struct late_readers *readers = must_calloc(1, sizeof(*readers));
    *readers = (struct late_readers){ header, .full_ring = full_ring, .since = UINT64_MAX,
                                      .places = must_calloc(PLACES_SLOTS, sizeof(*readers->places)) };
    pthread_rwlock_init(&readers->places_lock, NULL);
    sem_init(&readers->started, 0, 0);
    for (size_t i = 0; i < arrlenu(rings->each); i++)
        if (CPU_ISSET(rings->each[i].cpu, &allowed))
            add_reader(readers, &rings->each[i]);
    const struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + START_PATIENCE);
    for (size_t left = arrlenu(readers->each); left > 0;) {
        if (sem_timedwait(&readers->started, &deadline) == 0)
            left--;
        else if (errno != EINTR)
            break;
    }
    return readers;
}

/* 0 if that CPU has none. */
static pid_t reader_on(const struct late_readers *readers, int cpu)
{
    for (size_t i = 0; readers && i < arrlenu(readers->each); i++)
        if (readers->each[i]->ring.cpu == cpu)
            return readers->each[i]->tid;
    return 0;
}

bool late_readers_have_cpu(const struct late_readers *readers, int cpu)
{
    return reader_on(readers, cpu) != 0;
}

void late_readers_listen(struct late_readers *readers, int event, int cpu)
{
    const struct f_owner_ex owner = { F_OWNER_TID, reader_on(readers, cpu) };
    fcntl(event, F_SETFL, owner.pid && fcntl(event, F_SETOWN_EX, &owner) == 0 ? O_ASYNC : 0);
}

void late_readers_begin(struct late_readers *readers)
{
    readers->since = sample_clock_now();
}

/* One that does not get its own CPU is moved to ours, again and again, since it may be just binding itself.
 */
static void await_end(const struct reader *reader)
{
    for (;;) {
        const struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + END_PATIENCE);
        if (pthread_timedjoin_np(reader->thread, NULL, &deadline) != ETIMEDOUT)
            return;
        const cpu_set_t ours = only_cpu(sched_getcpu());
        pthread_setaffinity_np(reader->thread, sizeof(ours), &ours);
    }
}

void late_readers_stop(struct late_readers *readers)
{
    if (!readers)
        return;
    readers->must_end = true;
    for (size_t i = 0; i < arrlenu(readers->each); i++)
        pthread_kill(readers->each[i]->thread, SIGIO);
    for (size_t i = 0; i < arrlenu(readers->each); i++) {
        await_end(readers->each[i]);
        free(readers->each[i]);
    }
    late_readers_collect(readers);
    for (size_t i = 0; i < arrlenu(readers->collected); i++)
        late_copy_free(readers->collected[i]);
    arrfree(readers->collected);
    arrfree(readers->each);
    close(readers->full_ring);
    sem_destroy(&readers->started);
    pthread_rwlock_destroy(&readers->places_lock);
    for (size_t i = 0; i < PLACES_SLOTS; i++)
        free(readers->places[i].carrier);
    free(readers->places);
    free(readers);
}

int late_readers_fd(const struct late_readers *readers)
{
    return readers->full_ring;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE((*(struct late_copy *const *)a)->time, (*(struct late_copy *const *)b)->time);
}

void late_readers_collect(struct late_readers *readers)
{
    eventfd_t ignored;
    eventfd_read(readers->full_ring, &ignored);
    for (size_t i = 0; i < readers->passed; i++) {
        readers->waiting_bytes -= late_copy_total_size(readers->collected[i]);
        late_copy_free(readers->collected[i]);
    }
    if (readers->passed)
        arrdeln(readers->collected, 0, readers->passed);
    readers->passed = 0;
    for (struct late_copy *copy = atomic_exchange(&readers->fresh, NULL); copy; copy = copy->next)
        arrput(readers->collected, copy);
    arrsort(readers->collected, compare_times);
}

const struct late_copy *late_readers_find(struct late_readers *readers, const struct perf_sample *sample)
{
    size_t count = arrlenu(readers->collected);
    while (readers->passed < count && readers->collected[readers->passed]->time < sample->time)
        readers->passed++;
    for (size_t i = readers->passed; i < count && readers->collected[i]->time == sample->time; i++)
        if (readers->collected[i]->tid == sample->tid)
            return readers->collected[i];
    return NULL;
}

void late_readers_describe(struct late_readers *readers, const struct thread_places *places)
{
    struct thread_places *slot = &readers->places[(unsigned)places->tid % PLACES_SLOTS];
    if (slot->tid == places->tid && slot->stack_high == places->stack_high &&
        slot->anchor_sp == places->anchor_sp && (slot->carrier || !places->carrier))
        return;
    struct carrier_reader *former = slot->carrier,
                          *own = places->carrier ? must_realloc(NULL, sizeof(*own)) : NULL;
    if (own)
        carrier_reader_clone(own, places->carrier, NULL);
    pthread_rwlock_wrlock(&readers->places_lock);
    *slot = *places;
    slot->carrier = own;
    pthread_rwlock_unlock(&readers->places_lock);
    free(former);
}
