/* The stack that lock shows of a sample of wall. */
#pragma once

#include "attach/query/samples.h"

/* A wait for a lock has the lock's class if that is known, then the frames of the kernel and the JVM, and
 * then those of Java. This takes those in the middle out of the sample's record itself, since perf gets
 * copies of it. fields are the record's. Afterwards they, and the sample's sites, are void. */
void lock_stack_trim(const struct sample *sample, const struct perf_sample *fields);
