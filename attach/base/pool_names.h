/* The names that threads share once their numbers and ids are taken out. */
#pragma once

/* Stands for threads that have no name in common. */
#define OTHER_THREADS "[other threads]"

/* The name of a thread's pool has * for its last number, and for each UUID or long hexadecimal id:
 * pool-1-thread-*, http-nio-8080-exec-*, C2 CompilerThread*. It is its own pool. The caller frees it. */
char *thread_pool_name(const char *thread);

/* Likewise, but with * for every number: pool-*-thread-*. */
char *thread_family_name(const char *thread);
