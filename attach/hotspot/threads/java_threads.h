/* A JVM's threads as Java sees them: their objects and names. */
#pragma once

#include "attach/hotspot/heap/java_strings.h"
#include "attach/hotspot/jvm.h"
#include "attach/hotspot/threads/thread_list.h"

struct java_threads {
    const struct jvm_memory *memory;
    struct thread_layout layout;
    struct thread_list list;
    struct java_heap heap;
    struct java_strings strings;
    uint64_t thread_class;
    int64_t name, native_thread, java_id; /* fields of java.lang.Thread */
};

/* memory must outlive the result. NULL early in the JVM's start. */
struct java_threads *java_threads_create(const struct jvm_memory *memory, const struct thread_layout *layout);
struct java_threads *java_threads_open(struct jvm *jvm); /* likewise, and NULL before jvm_structs */
void java_threads_free(struct java_threads *threads);    /* accepts NULL */

/* For a java_heap_reader: the java.lang.Thread of a JavaThread, if that points back to it; otherwise 0. */
uint64_t java_threads_object(const struct java_threads *threads, uint64_t thread);

/* The other way round. A virtual thread has no JavaThread. */
uint64_t java_threads_of_object(const struct java_threads *threads, uint64_t object);

#define VIRTUAL_THREAD_CLASS "java/lang/VirtualThread"

/* For a java_heap_reader: the Java id of this object if it is a virtual thread, and otherwise 0. */
uint64_t java_threads_virtual_id(const struct java_threads *threads, uint64_t object);

/* For a java_heap_reader: the object that Thread.currentThread gives on this JavaThread; 0 before JDK 19. */
uint64_t java_threads_current(const struct java_threads *threads, uint64_t thread);

/* For a java_heap_reader: the Java id of the virtual thread that this JavaThread carries, or 0. */
uint64_t java_threads_mounted_id(const struct java_threads *threads, uint64_t thread);

/* Where a name was read. */
struct name_source {
    uint64_t root; /* holds the thread's object */
    uint64_t string;
};

struct java_thread_name {
    char text[JAVA_TEXT_MAX + 1]; /* never empty */
    struct name_source source;
};

/* id is as in the list. False if there is no such Java thread, or its name cannot be proved at the moment. */
bool java_threads_name(struct java_threads *threads, pid_t id, struct java_thread_name *name);

/* Takes two reads, where a name takes twenty. False if the thread has another name or has ended, and also if
 * the string has only moved. */
bool java_threads_keeps_name(const struct java_threads *threads, struct name_source source);
