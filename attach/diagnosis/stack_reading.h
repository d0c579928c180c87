/* What the names in a stack say: whose code it is, why the thread runs it, and what it waits for. */
#pragma once

#include <stddef.h>

#include "attach/query/frame.h"
#include "attach/store/event_types.h"

/* Finer than a sample's state. The order matters: see the two predicates below. */
enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_CPU_QUEUE,
    ACTIVITY_THROTTLED,
    ACTIVITY_CARRIER_QUEUE,
    ACTIVITY_PAUSED,
    ACTIVITY_PINNED,
    ACTIVITY_LOCK,
    ACTIVITY_PERMIT, /* of a semaphore, a pool of connections, or a full queue */
    ACTIVITY_NETWORK,
    ACTIVITY_DISK,
    ACTIVITY_SLEEP,
    ACTIVITY_RESULT, /* of another thread: a future, a latch, or any other wait */
    ACTIVITY_REST,   /* idle, or a wait at the base of a thread's own loop */
    ACTIVITY_COUNT,

    /* These two are not the thread's own time. */
    ACTIVITY_HOLDING = ACTIVITY_COUNT, /* the time that others waited for its lock */
    ACTIVITY_ALLOCATING,               /* bytes */
};

/* The thread would run if it were let. Where it was stopped says nothing about the cause. */
static inline bool activity_is_held_back(enum activity activity)
{
    return activity >= ACTIVITY_CPU_QUEUE && activity <= ACTIVITY_PAUSED;
}

static inline bool activity_is_wait(enum activity activity)
{
    return activity >= ACTIVITY_LOCK && activity <= ACTIVITY_RESULT;
}

enum duty {
    DUTY_LOOP,    /* the thread runs code of its own, as far as the stack shows */
    DUTY_TASK,    /* an executor's task, or a virtual thread */
    DUTY_TIMER,   /* a scheduled task */
    DUTY_REQUEST, /* called by a server */
};

/* Names are interned, and NULL if the stack has none. It has no padding, since it is part of a key. */
struct place {
    const char *method; /* the innermost one outside the JDK */
    const char *own;    /* the innermost one that is no library's either; or else method */
    const char *caller; /* the next such method */
    const char *lock_class, *pinned_by;
    uint32_t activity;
    uint8_t duty;
    bool is_deep;       /* at least two methods lie between the thread's entry and the JDK */
    bool collects;      /* it is in System.gc */
    bool loads_classes; /* or initialises one */
};

/* All zero is an empty one. */
struct stack_reader {
    struct known_name {
        char *key;
        uint32_t value; /* its traits, or 0 if they have not been needed */
    } * names;
    struct known_name *by_number; /* an stb array */
};

/* Equal texts get one address, which lasts as long as reader. NULL stays NULL. */
const char *stack_reader_intern(struct stack_reader *reader, const char *text);

/* frames is an stb array, leaf first. */
struct place stack_reader_read(struct stack_reader *reader, const struct frame *frames,
                               enum sample_state state, bool is_virtual);

#define CALL_PATH_MAX 16

/* The application's own methods in a stack, each once, the innermost first. The rest are NULL. */
struct call_path {
    const char *methods[CALL_PATH_MAX];
};

struct call_path stack_reader_read_path(struct stack_reader *reader, const struct frame *frames);

/* Call it when the numbers of frames become void. */
void stack_reader_forget(struct stack_reader *reader);
void stack_reader_free(struct stack_reader *reader);
