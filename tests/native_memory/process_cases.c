/* The hooks among libraries, other processes and other recordings. */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "tests/native_memory/cases.h"

#define CONSTRUCTOR_SIZE 3000001

/* musl has no such thing, and never unloads a library. */
#ifdef RTLD_DEEPBIND
#define UNLOADS true
#else
#define RTLD_DEEPBIND 0
#define UNLOADS false
#endif

typedef void *allocate_function(size_t size);
typedef void free_function(void *block);

static void *open_plugin(const char *name, int flags)
{
    void *plugin = dlopen(beside(name), RTLD_LAZY | flags);
    REQUIRE(plugin);
    return plugin;
}

/* Of the plugin's four blocks, the first is leaked. */
static void check_plugin(const char *name, int flags, bool is_loaded_first)
{
    static const char *const ways[] = { NULL, "plugin_free", "plugin_free_by_table",
                                        "plugin_free_by_variable" };
    struct recording recording;
    void *plugin = is_loaded_first ? open_plugin(name, flags) : NULL, *blocks[4];
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    if (!plugin)
        plugin = open_plugin(name, flags);
    for (int i = 0; i < 4; i++)
        blocks[i] = ((allocate_function *)function_of(plugin, "plugin_allocate"))(SIZE(i));
    recording_await_round(&recording);
    REQUIRE(!recording_leak(&recording, CONSTRUCTOR_SIZE) == is_loaded_first);
    for (int i = 1; i < 4; i++) {
        REQUIRE(recording_leak(&recording, SIZE(i)));
        ((free_function *)function_of(plugin, ways[i]))(blocks[i]);
    }
    dlclose(plugin);
    recording_stop(&recording);
    REQUIRE(recording_leaked_bytes(&recording, SIZE(0)) == SIZE(0));
    for (int i = 1; i < 4; i++)
        REQUIRE(!recording_leak(&recording, SIZE(i)));
    REQUIRE(!UNLOADS || !recording_leak(&recording, CONSTRUCTOR_SIZE));
}

/* With RTLD_DEEPBIND the plugin uses libc's allocator, whichever one the program has. */
void check_libraries(void)
{
    check_plugin("libplugin_lazy.so", 0, true);
    check_plugin("libplugin_now.so", 0, false);
    if (!UNLOADS)
        return;
    check_plugin("libplugin_lazy.so", 0, false);
    check_plugin("libplugin_now.so", 0, true);
    check_plugin("libplugin_lazy.so", RTLD_DEEPBIND, true);
    check_plugin("libplugin_now.so", RTLD_DEEPBIND, false);
}

/* These pointers are on the stack, where no patching finds them. */
void check_kept_pointers(void)
{
    struct recording recording;
    free_function *volatile real_free = function_of(RTLD_DEFAULT, "free");
    REQUIRE(recording_start(&recording, agent_path(), "1k") == 0);
    allocate_function *volatile hooked_malloc = function_of(RTLD_DEFAULT, "malloc");
    free_function *volatile hooked_free = function_of(RTLD_DEFAULT, "free");
    REQUIRE(hooked_free != real_free);

    /* A free that no hook sees is made up for when the address comes back. */
    void *block = hooked_malloc(1030);
    uintptr_t address = (uintptr_t)block;
    recording_await_round(&recording);
    REQUIRE(recording_leak(&recording, 1030));
    real_free(block);
    for (int tries = 0; (uintptr_t)hooked_malloc(1029) != address; tries++)
        REQUIRE(tries < 10000);
    recording_stop(&recording);
    REQUIRE(!recording_leak(&recording, 1030));

    REQUIRE((block = hooked_malloc(SIZE(0))));
    hooked_free(block);
}

/* The lines of /proc/self/maps for files, less the inode and the path. Mappings that were split are joined.
 */
static void describe_protections(char *out, size_t room)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    REQUIRE(maps);
    char line[4352], last[32] = "";
    for (*out = '\0'; fgets(line, sizeof(line), maps);) {
        char *end = strchr(line, '-') + 1, *protection = strchr(line, ' ') + 1;
        if (!strchr(line, '/'))
            continue;
        end[-1] = protection[-1] = protection[4] = '\0';
        char start[32];
        snprintf(start, sizeof(start), "%.16s %.4s", line, protection);
        if (strcmp(start, last) != 0)
            snprintf(out + strlen(out), room - strlen(out), "%s\n", start);
        snprintf(last, sizeof(last), "%.16s %.4s", end, protection);
    }
    fclose(maps);
}

/* The reader hangs up without a word, as when it is killed. */
void check_removal(void)
{
    static char before[65536], during[65536], after[65536];
    void *plugin = open_plugin("libplugin_now.so", 0);
    free_function *const volatile *table = function_of(plugin, "plugin_table");
    free_function *real_free = *table;
    REQUIRE(dlopen(agent_path(), RTLD_NOW));
    describe_protections(before, sizeof(before));

    struct recording recording;
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    REQUIRE(*table != real_free);
    do /* a page is writable for a moment whenever it is patched */
        describe_protections(during, sizeof(during));
    while (strcmp(before, during) != 0);
    shutdown(recording.socket, SHUT_RDWR);
    pthread_join(recording.reader, NULL);
    close(recording.socket);
    while (*table != real_free)
        clock_sleep(MILLISECOND);
    REQUIRE(function_of(RTLD_DEFAULT, "free") == real_free);

    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    recording_stop(&recording);
    describe_protections(after, sizeof(after));
    REQUIRE(*table == real_free && strcmp(before, after) == 0);
    dlclose(plugin);
}

void check_second_recording(void)
{
    struct recording first, second;
    REQUIRE(recording_start(&first, agent_path(), INTERVAL) == 0);
    REQUIRE(recording_start(&second, agent_path(), INTERVAL) == EBUSY);
    REQUIRE(strstr(second.status.message, "is running already"));
    REQUIRE(recording_start(&second, beside("../other/libperfmap.so"), INTERVAL) == EBUSY);
    REQUIRE(strstr(second.status.message, "another version"));
    void *block = malloc(SIZE(0));
    recording_stop(&first);

    REQUIRE(recording_start(&second, beside("../other/libperfmap.so"), INTERVAL) == 0);
    free(block);
    block = malloc(SIZE(1));
    recording_stop(&second);
    REQUIRE(recording_leak(&first, SIZE(0)) && recording_leak(&second, SIZE(1)));
    free(block);
}

#define TURMOIL_RECORDINGS 25
#define CHURN_SIZE 40000

static atomic_bool is_over;

static void *load_and_unload(void *name)
{
    while (!is_over) {
        void *plugin = open_plugin(name, 0);
        void *block = ((allocate_function *)function_of(plugin, "plugin_allocate"))(CHURN_SIZE);
        ((free_function *)function_of(plugin, "plugin_free_by_table"))(block);
        dlclose(plugin);
        clock_sleep(MILLISECOND / 4);
    }
    return NULL;
}

static void *churn(void *unused)
{
    while (!is_over)
        free(realloc(malloc(CHURN_SIZE), CHURN_SIZE + 1));
    return unused;
}

static void await_success(pid_t child)
{
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void start_children(void)
{
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 300; i++)
            free(malloc(CHURN_SIZE));
        _exit(0);
    }
    await_success(child);
    REQUIRE(posix_spawnp(&child, "true", NULL, NULL, (char *[]){ "true", NULL }, (char *[]){ NULL }) == 0);
    await_success(child);
}

/* Each of the three threads holds at most one block when a recording ends. */
void check_turmoil(void)
{
    pthread_t threads[3];
    pthread_create(&threads[0], NULL, load_and_unload, "libplugin_now.so");
    pthread_create(&threads[1], NULL, load_and_unload, "libplugin_lazy.so");
    pthread_create(&threads[2], NULL, churn, NULL);
    for (int round = 0; round < TURMOIL_RECORDINGS; round++) {
        struct recording recording;
        REQUIRE(recording_start(&recording, agent_path(), "1k") == 0);
        start_children();
        recording_stop(&recording);
        int held = 0;
        for (size_t i = 0; i < recording.count; i++)
            held += recording.samples[i].size - CHURN_SIZE <= 1 && !recording.samples[i].is_freed;
        REQUIRE(held <= 3);
    }
    is_over = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}
