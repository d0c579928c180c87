#include "attach/os/syscall_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* Some vendors give 0 for the last number, whatever they have merged. Their 6.12 stays in doubt. */
static bool has_fix(const char *release)
{
    unsigned long numbers[3] = { 0 };
    char *end;
    for (size_t i = 0; i < 3 && isdigit((unsigned char)*release); i++, release = end + (*end == '.'))
        numbers[i] = strtoul(release, &end, 10);
    return numbers[0] > 6 ||
           (numbers[0] == 6 && (numbers[1] >= 18 || (numbers[1] == 12 && numbers[2] >= 54)));
}

/* CFS, which EEVDF replaced in Linux 6.6, delays no dequeue. The kernel lists the names of its functions even
 * where it hides their addresses. */
static bool has_older_scheduler(FILE *symbols)
{
    bool has_fair_class = false;
    for (char line[1024]; fgets(line, sizeof(line), symbols);) {
        if (strstr(line, " avg_vruntime") || strstr(line, " entity_eligible") || strstr(line, "eevdf"))
            return false;
        has_fair_class |= strstr(line, " task_tick_fair") != NULL;
    }
    return has_fair_class && !ferror(symbols);
}

bool syscall_file_is_safe_on(const char *release, FILE *symbols)
{
    return has_fix(release) || (symbols && has_older_scheduler(symbols));
}

bool syscall_file_is_safe(void)
{
    static bool is_known, is_safe;
    if (is_known)
        return is_safe;
    struct utsname kernel;
    FILE *symbols = fopen("/proc/kallsyms", "re");
    is_safe = uname(&kernel) == 0 && syscall_file_is_safe_on(kernel.release, symbols);
    is_known = true;
    if (symbols)
        fclose(symbols);
    return is_safe;
}
