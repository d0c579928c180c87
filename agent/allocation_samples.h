/* Turns the JVM's allocation events and its threads' counters into records, on the application's own threads.
 * Nothing here takes a lock or waits, and a sample that finds no room is counted. */
#pragma once

#include <stdint.h>

struct vm_allocation;

void allocation_samples_take(const struct vm_allocation *event, uint64_t size);
void allocation_samples_thread_started(const struct vm_allocation *event);
void allocation_samples_thread_ended(const struct vm_allocation *event);

/* The rest is for one thread at a time. Fails with -EAGAIN while an event of the last recording is running.
 */
int allocation_samples_open(uint64_t interval);

/* Reads the counters of all threads. */
void allocation_samples_poll_threads(void);

/* Sends the records that are ready, and a count of the samples that were lost since the last call. */
int allocation_samples_send(int fd);

/* Has each site described anew when a sample next meets it. */
void allocation_samples_forget_sites(void);

/* The memory goes back to the system as soon as no event is running. */
void allocation_samples_close(void);
