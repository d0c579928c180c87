/* What the agent needs from the JVM. agent/jvmti implements it; the unit tests have a stand-in.
 * No lock on the table is held during any of these calls. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/names.h"

struct vm_line {
    int64_t first_bci;
    int32_t line;
};

/* A class file may list its lines in any order. */
static inline uint16_t vm_line_at(const struct vm_line *lines, int count, int64_t bci)
{
    const struct vm_line *best = NULL;
    for (int i = 0; i < count; i++)
        if (lines[i].first_bci <= bci && (!best || lines[i].first_bci > best->first_bci))
            best = &lines[i];
    return best ? (uint16_t)best->line : 0;
}

/* From now on the JVM tells of its start and its end. Fails like vm_listen, which includes it. */
int vm_prepare(void);

/* Whether that has ever asked the JVM for JVMTI. */
bool vm_has_environment(void);

/* Sets which events arrive. A callback may still be running after its event was turned off.
 * Returns -EAGAIN while the JVM is starting, and -ESHUTDOWN when it has ended. */
int vm_listen(bool code, bool unloads);

/* Announces all blobs, then all compiled methods, on the calling thread. */
int vm_replay(void);

bool vm_has_known_crashes(void);

/* These three work only inside an event. Release text with vm_free_method, even after a failure. */
int vm_describe_method(uint64_t method_id, bool with_details, struct method_text *text);
/* Returns the number of lines, 0 if there are none. A line is 0 where it is not known to be of the class's
 * source file. Release them with vm_free. */
int vm_line_table(uint64_t method_id, struct vm_line **lines);
/* The ranges of inline_evidence.h. Without with_calls they serve only a map: see inlining_merge_calls. Call
 * inlining_free in any case. */
int vm_read_inlining(const void *compile_info, uint64_t method_id, uint64_t start, uint32_t size,
                     bool with_calls, struct inlining *tree);

void vm_free_method(struct method_text *text);
void vm_free(void *memory);

/* After vm_prepare: makes the calling thread a daemon of the running JVM, as the next two calls need. */
int vm_join(const char *name);
void vm_leave(void);

/* As in "JDK 17". Before JDK 9 it is 1. */
int vm_feature_version(void);

/* Has allocation_samples_take called, on average once in interval bytes; and, if the threads' counters can be
 * read, allocation_samples_thread_started and _ended. Returns -ENOTSUP before JDK 11, and -EBUSY if another
 * agent has the capability. A callback may still be running after the stop. */
int vm_start_sampling(uint64_t interval);
void vm_stop_sampling(void);

/* Inside an event. It takes no lock, and does nothing after the stop. */
void vm_change_interval(uint64_t interval);

struct vm_allocation; /* lasts for its event; the start and the end of a thread have one without an object */

struct vm_frame {
    uint64_t method_id;
    int64_t bci;
};

struct vm_thread {
    bool is_virtual;
    bool is_carrier; /* also true of a virtual thread */
    char name[1024]; /* in modified UTF-8; empty if it has none */
};

/* Leaf first, inlined frames included. Returns their number, or a negative errno. */
int vm_stack_of(const struct vm_allocation *event, struct vm_frame *frames, int room);
void vm_thread_of(const struct vm_allocation *event, struct vm_thread *thread);
bool vm_is_carrier(const struct vm_allocation *event); /* as in struct vm_thread, but faster */
/* Returns the signature, for vm_free, or NULL. */
char *vm_class_of(const struct vm_allocation *event);

/* All that the calling platform thread has allocated in its life; 0 if that cannot be read. */
uint64_t vm_allocated_bytes(const struct vm_allocation *event);
uint32_t vm_sampler_seed(const struct vm_allocation *event);

/* After vm_join: tells that of each platform thread, without a safepoint. Returns 0 or a negative errno. */
int vm_poll_threads(void (*take)(const struct vm_thread *thread, int32_t tid, uint64_t allocated));

struct vm_collector {
    /* A young collection moves each object that survives it, and vm_weak_address shows that. */
    bool moves_survivors;
    bool has_young_cycles; /* otherwise: whether a cycle that clears weak references may spare old objects */
    uint64_t kept_from;    /* a weak reference keeps an object of this size from young collections */
    uint64_t heap_max;
};

/* How many have begun. They stay 0 where the JVM does not count them. */
struct vm_old_collections {
    uint32_t full, concurrent_pauses;
};

/* After vm_join, and before any of the calls below. Those are for events, or for a thread that has joined. */
struct vm_collector vm_collector(void);
struct vm_old_collections vm_old_collections(void);
void vm_await_end_of_pause(void);

/* A weak reference to the event's object, or to a new object that nothing refers to. NULL on failure. */
void *vm_weak_new(const struct vm_allocation *event);
void *vm_weak_new_garbage(void);

/* Neither keeps the object alive. The first is only for a collector that moves_survivors, and gives 0 once
 * the reference is cleared. */
uint64_t vm_weak_address(void *weak);
bool vm_weak_is_cleared(void *weak);

void vm_weak_delete(void *weak);
