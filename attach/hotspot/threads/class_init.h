/* Finds the class whose initialisation by another thread a thread waits for. The JVM exports no field for
 * that, so this tries the words of the thread and of its stack, and takes a class only with proof. */
#pragma once

#include "attach/hotspot/threads/vm_wait.h"

/* A Klass*, or 0. It reads nothing in the heap, but JDK 8 does not note the class. */
uint64_t class_init_find_noted(const struct java_threads *threads, uint64_t thread, struct vm_wait wait);

/* For a java_heap_reader, where that has failed. It can take hundreds of reads, unless guess is right. */
uint64_t class_init_find_on_stack(const struct java_threads *threads, uint64_t thread, struct vm_wait wait,
                                  uint64_t guess);
