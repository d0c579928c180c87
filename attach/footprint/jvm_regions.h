/* The regions that a JVM's own structures lead to. */
#pragma once

#include "attach/footprint/regions.h"
#include "attach/hotspot/threads/java_threads.h"

/* Claims the Java heap, the code cache, the threads' stacks, and metaspace if libjvm.so has its symbols. */
void jvm_regions_claim(struct region **regions, struct jvm *jvm, const struct java_threads *threads);

/* For a libjvm.so without symbols: gives metaspace each region that is still unexplained, and holds one of
 * the stb array of classes or its constants. */
void jvm_regions_claim_classes(struct region *regions, const struct java_threads *threads,
                               const uint64_t *classes);
