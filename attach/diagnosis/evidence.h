/* All that the rules know of one JVM: where each pool's time went and when, its pauses, and its gauges. */
#pragma once

#include "attach/base/index_table.h"
#include "attach/diagnosis/growth.h"
#include "attach/diagnosis/stack_reading.h"
#include "attach/diagnosis/time_series.h"
#include "attach/diagnosis/verdict.h"
#include "attach/store/timeline.h"

/* One thread's part of a sample. Names are interned. */
struct observation {
    pid_t tid;
    const char *thread;
    enum sample_state state;
    struct place place;
};

struct timed_observation {
    struct observation own, holder; /* the holder's tid is 0 if there is none */
    uint64_t time;                  /* when the stack was last seen */
    struct time_span span, wait;
    double weight;         /* milliseconds, or bytes */
    struct call_path path; /* needed only if place_calls_backend */
};

static inline bool place_calls_backend(const struct place *place)
{
    return place->activity == ACTIVITY_NETWORK && place->duty == DUTY_REQUEST;
}

/* The part of a spot's samples that had one method in their call path. Each counts at the time of its look,
 * since the span of a rare look reaches into times at which the method was not in use. */
struct caller {
    const char *key;
    size_t distance; /* from the innermost method, when it was first seen */
    struct time_series series;
    double total;
};

/* The samples of one pool that were in one place. */
struct spot {
    struct spot_key {
        struct pool *pool;
        const struct spot *waiter; /* for ACTIVITY_HOLDING: those who waited */
        struct place place;
        uint64_t state; /* as wide as this, so that the key has no padding */
    } key;
    struct time_series series;
    double total;
    const char *threads; /* the thread's name, or the pool's if there were several */
    bool task_has_ended; /* a thread that was here became idle later */
    struct long_wait longest;
    struct spot **holders;  /* an stb array */
    struct caller *callers; /* an stb map, for calls of a backend */
    struct caller any_caller;
};

struct pool {
    const char *name;
    size_t threads;
    const char *first_thread;
    struct former_thread {
        pid_t key;
    } * former_threads; /* an stb set of those that took another pool's name, and may come back */
    double ms[STATE_COUNT];
    bool serves_requests, is_virtual;
    bool runs_own_code;           /* outside the JDK */
    struct spot **spots;          /* an stb array */
    struct time_series allocated; /* bytes, from the gauges */
    const char *top_allocator;    /* its thread in the reading with the most bytes */
    uint64_t top_bytes;
};

/* A thread waited for a lock that one other thread held, from the first look to the last. */
struct lock_edge {
    pid_t holder;
    uint64_t wait_start, from, to;
    const struct spot *spot;
};

struct seen_thread {
    pid_t key;
    const char *name;
    struct pool *pool;
    struct spot *last_task;
    struct lock_edge edge, longest_edge;
};

struct pause_note {
    struct seen_pause seen;
    struct observation late;
};

struct evidence {
    pid_t pid;
    struct bins bins;
    struct stack_reader *names;
    uint64_t first_time, last_time; /* of the samples */
    bool has_event[EVENT_TYPE_COUNT];
    bool has_wait_kinds; /* and the lengths of single waits, as from version 5 */
    bool has_timeline;
    bool serves_requests;
    bool is_partial; /* a selection leaves out some threads or stacks */
    uint64_t quota;  /* in thousandths of a CPU; 0 if unknown */

    /* These two are stb maps. */
    struct {
        const char *key;
        struct pool *value;
    } * pools;
    struct seen_thread *threads;

    struct spot **spots; /* an stb array */
    struct index_table spot_index;

    struct time_series gauged;     /* the milliseconds for which the gauges tell who allocated */
    struct pause_note *pauses;     /* an stb array, in order of time */
    struct memory_reading *memory; /* likewise */
};

void evidence_add(struct evidence *evidence, const struct timed_observation *sample);
void evidence_add_reading(struct evidence *evidence, const struct gauge_reading *reading);

/* Forgets the time of all threads, but not what they allocated. */
void evidence_drop_time(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

/* The pool's time in one activity. A pool of NULL stands for all. */
double evidence_ms(const struct evidence *evidence, const struct pool *pool, enum activity activity,
                   struct window window);

/* Whether time in this spot can be a loss. It cannot if the spot is a rest, or a wait of a timer or of a
 * background thread, which may well be how that thread spends its life. */
bool spot_can_lose_time(const struct spot *spot);

/* The pool's time in such spots. */
double pool_busy_ms(const struct pool *pool, struct window window);

/* The pool whose delays matter most in window, or NULL: the busiest of those that serve requests, or else of
 * all that run code of their own. It avoids the pool except. */
const struct pool *evidence_main_pool(const struct evidence *evidence, struct window window,
                                      const struct pool *except);
