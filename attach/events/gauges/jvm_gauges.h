/* The gauges that come from a JVM's memory: its heap, its allocations and its compilers. */
#pragma once

#include "attach/hotspot/jvm.h"
#include "attach/store/timeline.h"

/* Call it before jvm_end_setup, for a JVM whose memory can be read. jvm must outlive the result. */
struct jvm_gauges *jvm_gauges_create(struct jvm *jvm);
void jvm_gauges_free(struct jvm_gauges *gauges); /* accepts NULL */

/* Fills in those that can be proved, and the pools, whose texts last until the next call. In a collector's
 * pause, the heap and the names cannot be read: with can_wait, it then does nothing and returns false. */
bool jvm_gauges_read(struct jvm_gauges *gauges, struct gauge_reading *reading, bool can_wait);
