#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SAFE_JDK8_UPDATE 382
#define KNOWN_CRASH "JDK 8 before 8u382 can crash while it reports compiled code (JDK-8173361, JDK-8305165)"
#define KNOWN_CRASH_REMEDY "upgrade it, or pass --force to take the risk"

/* vm_version is java.vm.version, which on JDK 8 is 25.UPDATE-bBUILD; JDK 25's is 25+36 or 25.0.1+8.
 * Returns -1 for any other JDK. */
static inline long jdk8_update(const char *vm_version)
{
    if (strncmp(vm_version, "25.", 3) != 0)
        return -1;
    char *end;
    long update = strtol(vm_version + 3, &end, 10);
    return strncmp(end, "-b", 2) == 0 ? update : -1;
}

static inline bool has_known_crashes(const char *vm_version)
{
    return jdk8_update(vm_version) >= 0 && jdk8_update(vm_version) < FIRST_SAFE_JDK8_UPDATE;
}
