/* Turns the JVM's allocation events and its threads' counters into records, on the application's own threads.
 * Nothing here takes a lock of ours or waits, and a sample that finds no room is counted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct vm_allocation;

/* The bytes between two samples of each event; 0 for one that is not recorded. */
struct sample_intervals {
    uint64_t alloc;
    uint64_t live; /* or LIVE_INTERVAL_ADAPTS */
};

/* The one that the JVM begins with. */
uint64_t allocation_samples_jvm_interval(struct sample_intervals intervals);

void allocation_samples_take(const struct vm_allocation *event, uint64_t size);
void allocation_samples_thread_started(const struct vm_allocation *event);
void allocation_samples_thread_ended(const struct vm_allocation *event);

/* The rest is for one thread at a time. Fails with -EAGAIN while an event of the last recording is running.
 */
int allocation_samples_open(struct sample_intervals intervals);

/* Reads the counters of all threads. */
void allocation_samples_poll_threads(void);

/* Sends the records that are ready, and a count of the samples that were lost since the last call. */
int allocation_samples_send(int fd);

/* After that, in each round: sends what has become of the objects of `live`, if it is time to look. */
int allocation_samples_send_fates(int fd, bool is_last);

/* Has each site described anew when a sample next meets it. */
void allocation_samples_forget_sites(void);

/* The weak references are deleted, and the memory goes back to the system, as soon as no event is running. */
void allocation_samples_close(void);
