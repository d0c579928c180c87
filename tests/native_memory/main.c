/* Tests the hooks of the real agent, without a JVM. Usage: hooked AGENT CASE...
 * The libraries lie beside it. It makes a socket in the working directory. */
#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "tests/native_memory/cases.h"

#define CASE_SECONDS_MAX 120

#define COST_ROUNDS 9
#define COST_PAIRS 2000000
#define COST_LIVE_BLOCKS 64

static char **arguments;

const char *beside(const char *name)
{
    static _Thread_local char path[PATH_MAX];
    snprintf(path, sizeof(path), "%.*s/%s", (int)(strrchr(arguments[0], '/') - arguments[0]), arguments[0],
             name);
    return path;
}

const char *agent_path(void)
{
    return arguments[1];
}

void *function_of(void *library, const char *name)
{
    void *function = dlsym(library, name);
    REQUIRE(function);
    return function;
}

static double nanoseconds_for_a_pair(void)
{
    static void *blocks[COST_LIVE_BLOCKS];
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < COST_PAIRS; i++) {
        free(blocks[i % COST_LIVE_BLOCKS]);
        blocks[i % COST_LIVE_BLOCKS] = malloc(16 + i % 16 * 16);
    }
    return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / COST_PAIRS;
}

void measure_cost(void)
{
    char interval[32];
    snprintf(interval, sizeof(interval), "%llu", (unsigned long long)NATIVE_DEFAULT_INTERVAL);
    for (int round = 0; round < COST_ROUNDS; round++) {
        struct recording recording;
        REQUIRE(recording_start(&recording, agent_path(), interval) == 0);
        double hooked = nanoseconds_for_a_pair();
        recording_stop(&recording);
        double plain = nanoseconds_for_a_pair();
        printf("%.1f %.1f %.1f\n", plain, hooked, hooked - plain);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        { "family", check_family },
        { "realloc", check_realloc },
        { "operators", check_operators },
        { "own-entry-points", check_own_entry_points },
        { "small-blocks", check_small_blocks },
        { "stacks", check_stacks },
        { "libraries", check_libraries },
        { "kept-pointers", check_kept_pointers },
        { "removal", check_removal },
        { "second-recording", check_second_recording },
        { "turmoil", check_turmoil },
        { "forks", check_forks },
        { "new-libraries", check_new_libraries },
        { "cost", measure_cost },
        { NULL },
    };
    REQUIRE(count > 2 && strchr(words[0], '/'));
    arguments = words;
    for (int i = 2; i < count; i++) {
        int found = 0;
        while (cases[found].name && strcmp(cases[found].name, words[i]) != 0)
            found++;
        REQUIRE(cases[found].name);
        alarm(CASE_SECONDS_MAX);
        cases[found].run();
    }
    return 0;
}
