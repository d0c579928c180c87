#include <jansson.h>
#include <pwd.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/hotspot/discovery.h"

#define MEASURING_TIME (SECOND / 2)

struct shown_entry {
    char *user, *jdk, *main, *container;
};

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

static json_t *json_of(const struct jvm_entry *entry, const struct shown_entry *shown, bool with_cpu)
{
    json_t *row = json_pack("{si si sI ss ss? ss ss? sb ss?}", "pid", entry->pid, "inner_pid",
                            entry->inner_pid, "uid", (json_int_t)entry->uid, "user", shown->user, "jdk",
                            *shown->jdk ? shown->jdk : NULL, "vm", entry->openj9 ? "OpenJ9" : "HotSpot",
                            "main", *shown->main ? shown->main : NULL, "container", entry->in_container,
                            "container_name", *shown->container ? shown->container : NULL);
    if (with_cpu)
        json_object_set_new(row, "cpu", json_real(entry->cpu));
    return row;
}

static void print_row(const struct jvm_entry *entry, const struct shown_entry *shown, bool with_cpu)
{
    printf("%7d %7d %-12s %-18s ", entry->pid, entry->inner_pid, shown->user, *shown->jdk ? shown->jdk : "?");
    if (with_cpu)
        printf("%6.1f %-16s ", entry->cpu, *shown->container ? shown->container : "-");
    printf("%s%s\n", *shown->main ? shown->main : "?", entry->openj9 ? " (OpenJ9, unsupported)" : "");
}

static int run(struct arguments *arguments)
{
    struct jvm_entry *entries = discovery_list();
    json_t *rows = arguments->values[OPTION_JSON] ? json_array() : NULL;
    bool with_cpu = arguments->values[OPTION_CPU];
    if (with_cpu)
        discovery_measure(entries, MEASURING_TIME);
    if (!rows)
        printf("%7s %7s %-12s %-18s %sMAIN\n", "PID", "INNER", "USER", "JDK",
               with_cpu ? TEXT("%6s %-16s ", "CPU%", "CONTAINER") : "");
    for (size_t i = 0; i < arrlenu(entries); i++) {
        const struct jvm_entry *entry = &entries[i];
        struct shown_entry shown = { user_name(entry->uid), printable(entry->version.text),
                                     printable(entry->main), printable(entry->container) };
        if (rows)
            json_array_append_new(rows, json_of(entry, &shown, with_cpu));
        else
            print_row(entry, &shown, with_cpu);
        free(shown.user);
        free(shown.jdk);
        free(shown.main);
        free(shown.container);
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
    .summary = "List the running JVMs, including those in containers",
    .usage = "[--cpu] [--json]",
    .examples = "perf-java list --cpu\nperf-java list --json | jq '.[] | select(.container) | .pid'",
    .options = TAKES(OPTION_CPU) | TAKES(OPTION_JSON),
};
