/* Turns the line numbers of Kotlin's inlined code into real ones; see agent/shared/kotlin_lines.h. */
#pragma once

#include "agent/jvmti/environment.h"

/* Changes entries in place, to 0 where no line is known. It takes no lock of ours. */
void kotlin_correct_lines(jclass owner, jmethodID method, jvmtiLineNumberEntry *entries, jint count);
