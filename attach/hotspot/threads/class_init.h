/* Finds the class whose initialisation by another thread a thread waits for. The JVM exports no field for
 * that, so this tries the words of the thread and of its stack, and takes a class only with proof. */
#pragma once

#include "attach/hotspot/threads/vm_wait.h"

/* A Klass*, or 0. It reads nothing in the heap, but JDK 8 does not note the class. */
uint64_t class_init_find_noted(const struct java_threads *threads, uint64_t thread, struct vm_wait wait);

/* For a java_heap_reader, where that has failed. It can take hundreds of reads, unless guess is right. */
uint64_t class_init_find_on_stack(const struct java_threads *threads, uint64_t thread, struct vm_wait wait,
                                  uint64_t guess);

/* From JDK 26 a virtual thread can unmount while it waits for a class, and then only the lock tells which.
 * This gives an stb array of the classes that threads note as being initialised. It reads every thread. */
uint64_t *class_init_find_all(const struct java_threads *threads);

/* For a java_heap_reader: whether class is still being initialised, and this object is its lock. */
bool class_init_has_lock(const struct java_threads *threads, uint64_t class, uint64_t lock);
