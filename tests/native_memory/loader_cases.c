/* What other threads and processes do with the loader while the hooks go in or come out. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "tests/native_memory/cases.h"

#define FORK_RECORDINGS 25
#define CHILD_SECONDS_MAX 20

#define CHILD_BLOCKS 100
#define CHILD_FRAME_SIZE ((size_t)200 << 10)

#define COPY_COUNT 200

typedef void free_function(void *block);

static void run_in_child(void (*run)(void))
{
    pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS_MAX);
        run();
        _exit(0);
    }
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static int stop_at_first(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library;
    (void)size;
    (void)unused;
    return 1;
}

/* dlopen takes the same lock, and so does a C++ exception. */
static void take_loader_lock(void)
{
    dl_iterate_phdr(stop_at_first, NULL);
}

/* Were these blocks sampled, each would cost a copy of the frame. */
static void allocate_with_deep_stack(void)
{
    volatile char frame[CHILD_FRAME_SIZE];
    struct rusage before, after;
    frame[0] = 0;
    getrusage(RUSAGE_SELF, &before);
    for (int i = 0; i < CHILD_BLOCKS; i++)
        REQUIRE(malloc(SIZE(0))); // NOLINT(clang-analyzer-unix.Malloc): a free would give the buffer back
    getrusage(RUSAGE_SELF, &after);
    size_t grown = (size_t)(after.ru_minflt - before.ru_minflt) * 4096;
    REQUIRE(grown < CHILD_BLOCKS * sizeof(frame) / 4 && !frame[0]);
}

void check_forks(void)
{
    free_function *volatile real_free = function_of(RTLD_DEFAULT, "free");
    for (int round = 0; round < FORK_RECORDINGS; round++) {
        struct recording recording;
        REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
        if (round == 0)
            run_in_child(allocate_with_deep_stack);
        shutdown(recording.socket, SHUT_WR);
        while (function_of(RTLD_DEFAULT, "free") != real_free)
            run_in_child(take_loader_lock);
        recording_stop(&recording);
    }
}

static struct {
    int fd;
    void *plugin;
} copies[COPY_COUNT];
static atomic_int copy_count;

/* musl loads a file only once, so each library is a new file. */
static void *load_copies(void *unused)
{
    int original = open(beside("libplugin_now.so"), O_RDONLY | O_CLOEXEC);
    for (; copy_count < COPY_COUNT; copy_count++) {
        int fd = copies[copy_count].fd = memfd_create("plugin", MFD_CLOEXEC);
        REQUIRE(sendfile(fd, original, &(off_t){ 0 }, 1 << 20) > 0);
        char path[32];
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        REQUIRE((copies[copy_count].plugin = dlopen(path, RTLD_NOW)));
        clock_sleep(MILLISECOND);
    }
    close(original);
    return unused;
}

/* Counts those of the first copies that have this function in their read-only table. */
static int count_copies_with(free_function *function, int count)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        found += *(free_function *const volatile *)function_of(copies[i].plugin, "plugin_table") == function;
    return found;
}

void check_new_libraries(void)
{
    free_function *volatile real_free = function_of(RTLD_DEFAULT, "free");
    pthread_t loader;
    REQUIRE(pthread_create(&loader, NULL, load_copies, NULL) == 0);
    while (copy_count < COPY_COUNT) {
        struct recording recording;
        REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
        REQUIRE(count_copies_with(real_free, copy_count) == 0);
        recording_stop(&recording);
        int count = copy_count;
        REQUIRE(count_copies_with(real_free, count) == count);
    }
    pthread_join(loader, NULL);
    for (int i = 0; i < COPY_COUNT; i++) {
        dlclose(copies[i].plugin);
        close(copies[i].fd);
    }
}
