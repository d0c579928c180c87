/* Lets the JVMs of two profiles be compared. They go by their main class, since each run has other pids. */
#pragma once

#include "attach/views/profile.h"

/* The size of MAIN in "MAIN (PID)" or "MAIN (PID) in CONTAINER"; 0 if label has neither form. */
size_t jvm_label_main_size(const char *label);

/* Once all samples are in, for each event: if only one side's stacks begin with a JVM, the other's get theirs
 * too. */
void profile_align_jvms(struct profile *profile);
