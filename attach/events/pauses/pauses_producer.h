/* Stores the safepoints of each JVM, in every recording. */
#pragma once

#include "attach/events/producer.h"

extern const struct producer_type pauses_producer;
