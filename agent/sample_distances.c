#include "agent/sample_distances.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "agent/random_bits.h"
#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/vm.h"

/* The interval is random once this many threads have started, and until none has for QUIET_TIME. A few starts
 * do no harm, since HotSpot's generator is sound between two of them. */
#define RANDOM_STARTS 8
#define QUIET_TIME (10 * SECOND)

/* An interval of 0 or 1 has the JVM sample every object. */
#define RANDOM_INTERVAL_MIN 16

/* HotSpot makes its factor from 26 random bits. */
#define FACTOR_BITS 26
#define LN_2 0.6931471805599453
#define FACTOR_MAX (FACTOR_BITS * LN_2)

#define RECORDING_NUMBERS 63

#define START_BITS 29
#define START_MASK ((1U << START_BITS) - 1)

/* What the JVM draws distances with. */
union setting {
    struct {
        unsigned interval : 24;
        unsigned is_random : 1;
        unsigned halvings : 3; /* of the recording's interval; that gives the mean */
    };
    uint32_t word;
};

/* What a thread knows of the distance to its next sample. It is kept in place of a pointer under a pthread
 * key, so there is nothing to free. */
union distance {
    struct {
        unsigned start : START_BITS; /* the thread's counter in words, which may wrap around */
        unsigned halvings : 3;
        unsigned interval : 24; /* what the JVM drew it with if is_random, and otherwise its mean */
        unsigned is_random : 1;
        unsigned is_unannounced : 1;
        unsigned recording : 6; /* 0 if no recording has seen the thread */
    };
    void *pointer;
};

_Static_assert(sizeof(union distance) == sizeof(void *) && 19 * USUAL_INTERVAL < 1 << 24, "it all fits");

/* Set while no event runs. */
static pthread_key_t key, last_size_key; /* the second has the size of the thread's last sample */
static unsigned recording;
static uint32_t mean_interval;
static int jdk_feature;

static _Atomic uint32_t jvm_interval; /* the word of a setting */
static atomic_uint wanted_halvings;
static _Atomic uint64_t last_start, starts;

int distances_begin(uint64_t interval, int jdk)
{
    if (!recording && pthread_key_create(&key, NULL) != 0)
        return -ENOMEM;
    if (!recording && pthread_key_create(&last_size_key, NULL) != 0) {
        pthread_key_delete(key);
        return -ENOMEM;
    }
    recording = recording % RECORDING_NUMBERS + 1;
    mean_interval = (uint32_t)interval;
    jvm_interval = (union setting){ { mean_interval } }.word;
    wanted_halvings = 0;
    jdk_feature = jdk;
    starts = 0;
    return 0;
}

void distances_shorten(unsigned halvings)
{
    wanted_halvings = halvings;
}

static unsigned start_at(uint64_t allocated)
{
    return (unsigned)(allocated / 8) & START_MASK;
}

static union distance own_distance(void)
{
    return (union distance){ .pointer = pthread_getspecific(key) };
}

/* Turns FACTOR_BITS uniform bits into an exponential number with a mean of 1. The agent has no libm, so the
 * logarithm is a series, which is good to five digits. */
static double exponential_of(uint32_t bits)
{
    int power = 31 - __builtin_clz(bits + 1);
    double mantissa = (double)(bits + 1) / (1U << power), z = (mantissa - 1) / (mantissa + 1), z2 = z * z;
    return (FACTOR_BITS - power) * LN_2 - 2 * z * (1 + z2 * (1. / 3 + z2 * (1. / 5 + z2 / 7)));
}

static double draw_exponential(void)
{
    static _Atomic uint64_t state;
    return exponential_of((uint32_t)(random_bits(&state) >> (64 - FACTOR_BITS)));
}

/* The factor of a new thread's first distance is one step of lrand48 from its seed. */
static double first_factor(uint32_t seed)
{
    uint64_t state = (seed * (uint64_t)0x5deece66d + 0xb) & (((uint64_t)1 << 48) - 1);
    return exponential_of((uint32_t)(state >> (48 - FACTOR_BITS)));
}

/* Returns the interval that the JVM had. Two threads that do this at once can leave jvm_interval wrong until
 * the next call, which gives one sample, of any stack, a wrong mean. So each call sets the JVM's interval,
 * even if jvm_interval says that it has not changed. */
static union setting renew_interval(void)
{
    unsigned halvings = wanted_halvings, mean = mean_interval >> halvings;
    union setting next = { { mean, starts >= RANDOM_STARTS && clock_now() < last_start + QUIET_TIME,
                             halvings } };
    if (next.is_random)
        next.interval = RANDOM_INTERVAL_MIN + (unsigned)(draw_exponential() * (mean - RANDOM_INTERVAL_MIN));
    union setting before = { .word = atomic_exchange(&jvm_interval, next.word) };
    vm_change_interval(next.interval);
    return before;
}

void distances_thread_started(uint32_t seed, uint64_t allocated)
{
    uint64_t now = clock_now();
    if (now >= atomic_exchange(&last_start, now) + QUIET_TIME)
        starts = 0;
    starts++;
    union setting drawn = renew_interval();
    double factor = drawn.is_random ? first_factor(seed) : 1;
    /* A native thread allocates while it joins the JVM, and can have had its first sample. */
    if (own_distance().recording == recording)
        return;
    union distance first = { { start_at(allocated), drawn.halvings,
                               1 + (unsigned)(factor * (mean_interval >> drawn.halvings)),
                               .recording = recording } };
    pthread_setspecific(key, first.pointer);
}

void distances_thread_ended(void)
{
    pthread_setspecific(key, NULL);
    pthread_setspecific(last_size_key, NULL);
}

/* Between the start of the distance and the object that has ended it. */
static double bytes_before(union distance ended, uint64_t size, uint64_t allocated)
{
    uint32_t words = (start_at(allocated - size) - (unsigned)ended.start) & START_MASK;
    return words > START_MASK / 2 ? 0 : 8.0 * words;
}

/* The factor is the distance over the interval. Where in the object the distance ended is unknown, and
 * matters if the object is large. So that place is drawn as HotSpot would have drawn it. */
static double measure_factor(union distance ended, uint64_t size, uint64_t allocated)
{
    double before = bytes_before(ended, size, allocated) / ended.interval;
    double width = (double)size / ended.interval, within = draw_exponential();
    double factor = before + within - width * (double)(uint64_t)(within / width);
    return factor < FACTOR_MAX ? factor : FACTOR_MAX;
}

/* e to the power of -x, for an x that is not negative. */
static double decay(double x)
{
    double result = 1 / (1 + x / 1024);
    for (int i = 0; i < 10; i++)
        result *= result;
    return result;
}

/* JDK 11 subtracts the size of a sampled object from the next distance, unless that is shorter. So for as
 * many bytes after it, samples come more densely: a leak behind a growing array showed a fifth too large.
 * Returns the mean distance that gives this object the chance that it really had. */
static uint32_t mean_after_shortening(union distance ended, uint64_t size, uint64_t allocated)
{
    double mean = ended.interval, last_size = (double)(uintptr_t)pthread_getspecific(last_size_key);
    double dense = last_size - bytes_before(ended, size, allocated);
    if (dense <= 0)
        return ended.interval;
    double covered = MIN(dense, (double)size);
    double density = 1 / (1 - decay((dense - covered / 2) / mean) / (1 + decay(last_size / mean)));
    return 1 + (uint32_t)(mean / (1 + (density - 1) * covered / (double)size));
}

/* On JDK 11 a thread's first distance is 0. From JDK 25 on, the bytes from before the recording count toward
 * the distance, which is therefore over for nearly all threads that were there. */
static uint32_t mean_of(union distance ended, uint64_t size, uint64_t allocated)
{
    bool starts_at_zero = jdk_feature <= 11;
    if (ended.recording != recording)
        return jdk_feature >= 25 || (starts_at_zero && !ended.recording) ? 0
                                                                         : USUAL_INTERVAL >> ended.halvings;
    if (starts_at_zero && allocated == size)
        return 0;
    if (ended.is_random)
        return 1 + (uint32_t)(measure_factor(ended, size, allocated) * (mean_interval >> ended.halvings));
    return jdk_feature <= 11 ? mean_after_shortening(ended, size, allocated) : ended.interval;
}

/* The JVM has drawn the thread's next distance just before the event. */
uint32_t distances_take_sample(uint64_t size, uint64_t allocated, bool is_carrier)
{
    if (!allocated)
        return mean_interval;
    union setting drawn = renew_interval();
    union distance ended = own_distance();
    union distance next = { { start_at(allocated), drawn.halvings, drawn.interval, drawn.is_random,
                              distances_is_unannounced(), recording } };
    pthread_setspecific(key, next.pointer);
    /* The JVM keeps quiet about the samples that fall into a switch of virtual threads. So a carrier may have
     * gone several distances since its last event, and its factor cannot be measured. */
    if (is_carrier)
        ended.is_random = false;
    uint32_t mean = mean_of(ended, size, allocated);
    pthread_setspecific(last_size_key, (void *)(uintptr_t)size);
    return mean;
}

void distances_set_unannounced(bool is_unannounced)
{
    union distance distance = own_distance();
    distance.is_unannounced = is_unannounced;
    pthread_setspecific(key, distance.pointer);
}

bool distances_is_unannounced(void)
{
    union distance distance = own_distance();
    return distance.is_unannounced && distance.recording == recording;
}
