/* Gives the sampled threads of a recording their Java names, as further PERF_RECORD_COMMs. The kernel's own
 * stay in the file, and count wherever no Java name was proved. */
#pragma once

#include "attach/hotspot/jvm.h"
#include "attach/perf/record_parser.h"
#include "attach/perf/writer.h"

struct thread_namer *thread_namer_create(void);
void thread_namer_free(struct thread_namer *namer); /* accepts NULL */

/* Before sampling begins, for a JVM that is running. Here and below, jvm must last until it is forgotten. */
void thread_namer_note_jvm(struct thread_namer *namer, struct jvm *jvm);

void thread_namer_forget_jvm(struct thread_namer *namer, const struct jvm *jvm);

void thread_namer_begin(struct thread_namer *namer, struct perf_header *header, struct perf_writer *writer);

/* The writer has gone on to a new file, which has none of the names. */
void thread_namer_begin_anew(struct thread_namer *namer);

/* Before the sample is written. */
void thread_namer_note_sample(struct thread_namer *namer, struct jvm *jvm, const struct perf_sample *sample);

/* In its place, where the name is known; that has at most JAVA_TEXT_MAX bytes. Returns the time to give the
 * sample, which is later if it has come too late for its own. */
uint64_t thread_namer_tell(struct thread_namer *namer, pid_t pid, pid_t tid, const char *name, uint64_t time);

/* Around the look at a thread that has run since it was seen at rest at last_rest. The second is for a thread
 * that was found at rest, and names its samples from time on, which is now. It returns false if they are left
 * to thread_namer_note_sample. */
void thread_namer_prepare_rest(struct thread_namer *namer, pid_t tid, uint64_t last_rest);
bool thread_namer_note_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time);

/* After a record is written that only tells what /proc has, and so is no sign of a rename. */
void thread_namer_note_looked_up_name(struct thread_namer *namer, pid_t tid, const char *name, uint64_t time);

/* After any other record is written. */
void thread_namer_note_record(struct thread_namer *namer, const struct perf_event_header *record);

/* Before each PERF_RECORD_FINISHED_ROUND, and at the end: reads the names that samples still wait for. */
void thread_namer_end_round(struct thread_namer *namer);

/* Whether threads with names too long for the kernel are ending before we have read them. Samples should then
 * not wait long. */
bool thread_namer_is_urgent(const struct thread_namer *namer);
