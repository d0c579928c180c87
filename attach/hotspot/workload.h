/* What a JVM is running, as far as it decides the cost of an agent. Found out without attaching. */
#pragma once

#include "attach/hotspot/jvm.h"

#define FIRST_JDK_WITH_VIRTUAL_THREADS 19

/* At least as many as it has compiled methods; 0 if it has no counters. */
size_t workload_count_methods(struct jvm *jvm);

/* Whether it has ever made a virtual thread. */
bool workload_has_virtual_threads(struct jvm *jvm);
