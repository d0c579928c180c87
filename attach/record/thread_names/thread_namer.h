/* The table of thread names of a recording. It decides which name each sampled thread has from which time on:
 * the Java name where a reading proves it, and otherwise the kernel's. Times are on the clock of the samples.
 */
#pragma once

#include "attach/os/sample_clock.h"
#include "attach/record/thread_names/name_readings.h"

struct thread_namer_ports {
    const struct sample_clock *clock;
    bool (*read_kernel_name)(const struct process *process, pid_t tid, char name[16]);
    enum reading (*read_java_name)(struct read_name *name, struct named_jvm *named, pid_t tid, uint64_t seen,
                                   uint64_t now);

    /* The kernel's name at the time of the sample that is being noted, if the sample's source knows it.
     * is_first if the namer has never had a name for the thread. */
    bool (*sampled_name)(void *context, pid_t tid, bool is_first, char name[16]);

    /* With a clock for each CPU, most renames are reported only at the thread's next sample. This is at least
     * how many wait for that now. */
    size_t (*unreported_renames)(void *context, pid_t tid);

    /* The thread has this name from time on. Of two names with one time, the later one counts. */
    void (*write)(void *context, pid_t pid, pid_t tid, const char *name, uint64_t time);
    void *context;
};

struct thread_namer *thread_namer_create(struct thread_namer_ports ports);
void thread_namer_free(struct thread_namer *namer); /* accepts NULL */

/* Before sampling begins, for a JVM that is running. Here and below, jvm must last until it is forgotten. */
void thread_namer_note_jvm(struct thread_namer *namer, struct jvm *jvm);

void thread_namer_forget_jvm(struct thread_namer *namer, const struct jvm *jvm);

/* The recorder has gone on to a new file, which has none of the names. */
void thread_namer_begin_anew(struct thread_namer *namer);

/* Before the sample is written. */
void thread_namer_note_sample(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time);

/* Has the next sample ask sampled_name, however recently that was done. */
void thread_namer_renew_kernel_name(struct thread_namer *namer, pid_t tid);

/* In place of thread_namer_note_sample, where the name is known; that has at most JAVA_TEXT_MAX bytes.
 * Returns the time to give the sample, which is later if it has come too late for its own. */
uint64_t thread_namer_tell(struct thread_namer *namer, pid_t pid, pid_t tid, const char *name, uint64_t time);

/* Around the look at a thread that has run since it was seen at rest at last_rest. The second is for a thread
 * that was found at rest, and names its samples from time on, which is now. It returns false if they are left
 * to thread_namer_note_sample. has_run, unless NULL, tells whether the thread has run since its stack was
 * read; it is asked only where the name is in doubt. */
void thread_namer_prepare_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t last_rest);
bool thread_namer_note_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time,
                            bool (*has_run)(void *context), void *context);

/* The kernel's reports, which the caller has already written to the file. */
void thread_namer_note_rename(struct thread_namer *namer, pid_t tid, const char *name, uint64_t time);
void thread_namer_note_fork(struct thread_namer *namer, pid_t pid, pid_t tid, pid_t parent_tid,
                            uint64_t time);

/* In each round: reads the names that a collector's pause has kept from being read, if it is over. */
void thread_namer_read_after_pause(struct thread_namer *namer);

/* No rename after this time will be reported in this file. A round has yet to end. */
void thread_namer_end_reports(struct thread_namer *namer, uint64_t time);

/* Before each PERF_RECORD_FINISHED_ROUND, and at the end: reads the names that samples still wait for. */
void thread_namer_end_round(struct thread_namer *namer);

/* Whether threads with names too long for the kernel are ending before we have read them. Samples should then
 * not wait long. */
bool thread_namer_is_urgent(const struct thread_namer *namer);
