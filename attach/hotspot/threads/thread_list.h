/* A JVM's list of its Java threads. */
#pragma once

#include "attach/hotspot/thread_layout.h"

/* Thread ids are those that the JVM sees, in its own pid namespace. */
struct listed_thread {
    pid_t key;
    uint64_t value; /* its JavaThread */
};

/* Set the first two members, and leave the rest zero. */
struct thread_list {
    const struct jvm_memory *memory;
    const struct thread_layout *layout;
    struct listed_thread *by_id; /* an stb map; some may have ended */
};

/* Adds the threads that have started since the last call, and reads no others. False if the list changed so
 * that it could not be followed. */
bool thread_list_update(struct thread_list *list);

/* Fills the stb array *threads with each JavaThread that there is now, and leaves by_id alone. before is NULL
 * or an earlier result, which saves system calls. False as for thread_list_update. */
bool thread_list_read_all(const struct thread_list *list, const uint64_t *before, uint64_t **threads);

/* The JavaThread of this id, or 0 if there is none by now. */
uint64_t thread_list_find(struct thread_list *list, pid_t id);

/* The same, after an update if the id is not known. */
uint64_t thread_list_look_up(struct thread_list *list, pid_t id);

/* The id of a JavaThread, or 0. */
pid_t thread_list_id_of(const struct thread_list *list, uint64_t thread);

/* The addresses that a JavaThread's stack may take. */
struct thread_stack {
    uint64_t low, high;
};

struct thread_stack thread_list_stack(const struct thread_list *list, uint64_t thread);

void thread_list_free(struct thread_list *list);
