/* Reads what tells the real lines of a Kotlin class; see agent/shared/kotlin_lines.h. */
#pragma once

#include "agent/shared/kotlin_lines.h"
#include "attach/hotspot/code/code_reader.h"

/* For the class with this constant pool and source file. Valid until the next call. */
const struct kotlin_lines *kotlin_class_lines(const struct code_reader *reader, uint64_t pool,
                                              const char *file);
