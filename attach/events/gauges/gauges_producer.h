/* Stores a reading of each JVM's gauges about once a second, in every recording. */
#pragma once

#include "attach/events/producer.h"

extern const struct producer_type gauges_producer;

/* The time between two readings of a JVM, if one reading of each JVM takes that much CPU time in all. */
uint64_t gauges_interval(uint64_t cost, bool is_low_overhead);
