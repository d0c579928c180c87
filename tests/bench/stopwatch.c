/* Runs a command without its output, and prints its milliseconds, its peak memory in KiB, and the
 * microseconds of CPU that it and its children used. STOPWATCH_LOG can name a file for the output. A shell's
 * own fork would be a large part of the shortest runs here. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/clock.h"

int main(int count, char **words)
{
    const char *log = getenv("STOPWATCH_LOG");
    posix_spawn_file_actions_t silence;
    posix_spawn_file_actions_init(&silence);
    posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, log ? log : "/dev/null",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&silence, STDOUT_FILENO, STDERR_FILENO);
    pid_t pid;
    int status;
    struct rusage usage;
    uint64_t start = clock_now();
    if (count < 2 || posix_spawnp(&pid, words[1], &silence, NULL, words + 1, environ) != 0 ||
        wait4(pid, &status, 0, &usage) < 0 || status != 0) {
        fprintf(stderr, "stopwatch: %s failed\n", count < 2 ? "nothing" : words[1]);
        return 1;
    }
    long cpu = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
               usage.ru_stime.tv_usec;
    printf("%.3f %ld %ld\n", (double)(clock_now() - start) / 1e6, usage.ru_maxrss, cpu);
    return 0;
}
