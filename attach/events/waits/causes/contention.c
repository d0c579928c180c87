#include "attach/events/waits/causes/contention.h"

#include <string.h>

#define LOCKS_PACKAGE "java.util.concurrent.locks."

bool contention_names_lock(const char *class, bool has_owner, char name[NAME_PART_MAX + 1])
{
    bool is_jdks = strncmp(class, LOCKS_PACKAGE, strlen(LOCKS_PACKAGE)) == 0;
    /* A thread parks on the lock's Sync. */
    escape_name(name, NAME_PART_MAX, class, is_jdks ? strcspn(class, "$") : strlen(class), ESCAPE_TEXT);
    /* A synchronizer of the application's own is a lock if a thread holds it. */
    return is_jdks ? !strstr(class, "$ConditionObject") : has_owner;
}
