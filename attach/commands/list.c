#include <jansson.h>
#include <pwd.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/hotspot/discovery.h"

/* Reads the file itself: getpwuid needs shared libraries that a static program cannot count on. */
static char *user_name(uid_t uid)
{
    FILE *users = fopen("/etc/passwd", "re");
    const struct passwd *user = NULL;
    while (users && (user = fgetpwent(users)) && user->pw_uid != uid)
        continue;
    char *name = user ? printable(user->pw_name) : must_format("%u", uid);
    if (users)
        fclose(users);
    return name;
}

static int run(struct arguments *arguments)
{
    struct jvm_entry *entries = discovery_list();
    json_t *rows = arguments->values[OPTION_JSON] ? json_array() : NULL;
    if (!rows)
        printf("%7s %7s %-12s %-18s %s\n", "PID", "INNER", "USER", "JDK", "MAIN");
    for (size_t i = 0; i < arrlenu(entries); i++) {
        const struct jvm_entry *entry = &entries[i];
        char *user = user_name(entry->uid), *jdk = printable(entry->version.text),
             *main = printable(entry->main);
        if (rows)
            json_array_append_new(
                rows, json_pack("{si si sI ss ss? ss ss? sb}", "pid", entry->pid, "inner_pid",
                                entry->inner_pid, "uid", (json_int_t)entry->uid, "user", user, "jdk",
                                *jdk ? jdk : NULL, "vm", entry->openj9 ? "OpenJ9" : "HotSpot", "main",
                                *main ? main : NULL, "container", entry->in_container));
        else
            printf("%7d %7d %-12s %-18s %s%s\n", entry->pid, entry->inner_pid, user, *jdk ? jdk : "?",
                   *main ? main : "?", entry->openj9 ? " (OpenJ9, unsupported)" : "");
        free(user);
        free(jdk);
        free(main);
    }
    if (rows)
        print_json(rows);
    else if (!entries && geteuid() != 0)
        say("only root sees the JVMs of other users");
    discovery_free(entries);
    return EXIT_SUCCESS;
}

const struct command list_command = {
    .name = "list",
    .run = run,
    .summary = "List the JVMs in sight, containers included",
    .usage = "[--json]",
    .examples = "perf-java list\nperf-java list --json | jq '.[] | select(.container) | .pid'",
    .options = TAKES(OPTION_JSON),
};
