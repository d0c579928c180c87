/* Several copies of this library can be loaded in one JVM: one by -agentpath and one by perf-java, or two
 * versions. Only one of them ever follows the code. */
#pragma once

#include <stdbool.h>

/* How copies of any version talk to each other, so it may grow at its end only. */
struct agent_copy {
    const char *build;
    bool (*is_active)(void);
    int (*serve)(const char *option_list, bool at_startup);
    void (*retire)(char *handover);
};

__attribute__((visibility("default"))) const struct agent_copy *Agent_PerfJavaCopy(void);

/* Like requests_serve. An active copy of the same build serves the request itself; one of another build is
 * retired, and this one takes over its configuration. */
int copies_serve(const char *option_list, bool at_startup);
