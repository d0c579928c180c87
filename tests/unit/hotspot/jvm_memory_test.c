#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/hotspot/jvm_memory.h"
#include "tests/unit/support.h"

static const uint64_t known = 42;

static struct jvm_memory *open_memory(pid_t pid)
{
    struct process process;
    struct error err;
    ck_assert_int_eq(process_open(&process, pid, &err), 0);
    struct jvm_memory *memory = jvm_memory_open(&process);
    process_close(&process);
    return memory;
}

static uint64_t number_at(const struct jvm_memory *memory, const void *address)
{
    return jvm_read_number(memory, (uintptr_t)address, 0, sizeof(uint64_t));
}

TEST(a_read_that_runs_into_a_hole_fails)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), out[16];
    struct jvm_memory *memory = open_memory(getpid());
    ck_assert(jvm_read(memory, (uintptr_t)pages + page - 8, out, 16));
    munmap(pages + page, page);
    ck_assert(jvm_read(memory, (uintptr_t)pages + page - 8, out, 8));
    ck_assert(!jvm_read(memory, (uintptr_t)pages + page - 8, out, 16));
    jvm_memory_close(memory);
}

TEST(a_range_that_cannot_be_read_costs_no_other)
{
    uint64_t values[600] = { 0 };
    struct jvm_range ranges[COUNT_OF(values)];
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        ranges[i] = (struct jvm_range){ i % 280 == 1 ? 8 : (uintptr_t)&known, &values[i], sizeof(known) };
    struct jvm_memory *memory = open_memory(getpid());
    jvm_read_many(memory, ranges, COUNT_OF(ranges));
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        ck_assert(i % 280 == 1 ? !ranges[i].is_read : ranges[i].is_read && values[i] == 42);
    jvm_memory_close(memory);
}

TEST(memory_is_read_where_seccomp_forbids_process_vm_readv)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* qemu-user takes no filter, and has no such call. */
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ COUNT_OF(code), code });
    ck_assert_int_lt(syscall(SYS_process_vm_readv, getpid(), NULL, 0, NULL, 0, 0), 0);
    struct jvm_memory *memory = open_memory(getpid());
    ck_assert_uint_eq(number_at(memory, &known), 42);
    jvm_memory_close(memory);
}

TEST(another_program_under_the_same_pid_is_not_read)
{
    int go[2], started[2];
    char byte, maps[32] = "";
    ck_assert(pipe(go) == 0 && pipe2(started, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (child == 0 && dup2(started[1], STDOUT_FILENO) >= 0 && read(go[0], &byte, 1) == 1)
        execl("/bin/sh", "sh", "-c", "echo; kill -STOP $$", NULL);
    struct jvm_memory *before = open_memory(child);
    ck_assert_uint_eq(number_at(before, &known), 42);
    ck_assert(write(go[1], "", 1) == 1 && read(started[0], &byte, 1) == 1);

    int fd = open(TEXT("/proc/%d/maps", child), O_RDONLY);
    ck_assert_int_gt(read(fd, maps, sizeof(maps) - 1), 0);
    struct jvm_memory *after = open_memory(child);
    bool is_read_before = jvm_read(before, strtoull(maps, NULL, 16), &byte, 1),
         is_read_after = jvm_read(after, strtoull(maps, NULL, 16), &byte, 1);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    ck_assert(is_read_after && !is_read_before);
    jvm_memory_close(before);
    jvm_memory_close(after);
}
