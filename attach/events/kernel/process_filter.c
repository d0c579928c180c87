#include "attach/events/kernel/process_filter.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/own_limits.h"

#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode, fixed in the kernel */

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

/* Each CPU holds back up to 128 free entries of such a map. */
#define NAMES_SHARED 2048
#define NAMES_PER_CPU 256

/* Where the programs keep these, from their frame pointer. The first two are a struct bpf_pidns_info. */
enum { TID = -8, PID = -4, NAME = -24, NAME_SIZE = 16, TIME = -32 };
_Static_assert(sizeof(struct thread_rename) == -TIME && offsetof(struct thread_rename, tid) == TID - TIME,
               "all four together are a rename");

static int bpf(int command, union bpf_attr *attr)
{
    long result = syscall(SYS_bpf, command, attr, sizeof(*attr));
    return result < 0 ? -errno : (int)result;
}

/* The kernel refuses an attr unless all that the command does not use is zero. */
static union bpf_attr *cleared(union bpf_attr *attr)
{
    return memset(attr, 0, sizeof(*attr));
}

static int create_map(uint32_t type, uint32_t value_size, size_t entries)
{
    union bpf_attr attr;
    cleared(&attr)->map_type = type;
    attr.key_size = type == BPF_MAP_TYPE_QUEUE ? 0 : sizeof(pid_t);
    attr.value_size = value_size;
    attr.max_entries = (uint32_t)entries;
    return bpf(BPF_MAP_CREATE, &attr);
}

static int on_entry(int command, int map, pid_t key, void *value)
{
    union bpf_attr attr;
    cleared(&attr)->map_fd = (uint32_t)map;
    attr.key = (uintptr_t)&key;
    attr.value = (uintptr_t)value;
    return bpf(command, &attr);
}

static void emit(struct bpf_insn **code, uint8_t operation, uint8_t to, uint8_t from, int16_t offset,
                 int32_t value)
{
    arrput(*code, ((struct bpf_insn){ operation, to, from, offset, value }));
}

static void set_number(struct bpf_insn **code, uint8_t to, uint8_t kind, uint64_t value)
{
    emit(code, BPF_LD | BPF_DW, to, kind, 0, (int32_t)value);
    emit(code, 0, 0, 0, 0, (int32_t)(value >> 32));
}

static void set_address(struct bpf_insn **code, uint8_t to, int32_t place)
{
    emit(code, BPF_ALU64 | BPF_MOV | BPF_X, to, BPF_REG_10, 0, 0);
    emit(code, BPF_ALU64 | BPF_ADD, to, 0, 0, place);
}

static void call(struct bpf_insn **code, int32_t helper)
{
    emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

static void finish(struct bpf_insn **code, bool keeps_sample)
{
    emit(code, BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, keeps_sample);
    emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* condition compares the last call's result with 0. */
static void drop_unless(struct bpf_insn **code, uint8_t condition)
{
    emit(code, BPF_JMP | condition, BPF_REG_0, 0, 2, 0);
    finish(code, false);
}

/* The plain helper gives the first namespace's numbers, which we cannot learn from inside another. The other
 * one needs Linux 5.7, and fails for a thread that is not directly in this namespace. */
static void find_ids(struct bpf_insn **code, const struct stat *namespace)
{
    if (!namespace) {
        call(code, BPF_FUNC_get_current_pid_tgid);
        emit(code, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, TID, 0);
        return;
    }
    set_number(code, BPF_REG_1, 0, namespace->st_dev);
    set_number(code, BPF_REG_2, 0, namespace->st_ino);
    set_address(code, BPF_REG_3, TID);
    set_number(code, BPF_REG_4, 0, 2 * sizeof(pid_t));
    call(code, BPF_FUNC_get_ns_current_pid_tgid);
    drop_unless(code, BPF_JEQ);
}

/* The start of both programs. It ends them for other processes, and leaves the ids and the name in place. */
static struct bpf_insn *begin_program(const struct process_filter *filter, const struct stat *namespace)
{
    struct bpf_insn *code = NULL;
    find_ids(&code, namespace);

    set_number(&code, BPF_REG_1, BPF_PSEUDO_MAP_FD, (uint64_t)filter->pids);
    set_address(&code, BPF_REG_2, PID);
    call(&code, BPF_FUNC_map_lookup_elem);
    drop_unless(&code, BPF_JNE);

    set_address(&code, BPF_REG_1, NAME);
    set_number(&code, BPF_REG_2, 0, NAME_SIZE);
    call(&code, BPF_FUNC_get_current_comm);
    return code;
}

/* Frees code. */
static int load(uint32_t type, struct bpf_insn *code)
{
    union bpf_attr attr;
    cleared(&attr)->prog_type = type;
    attr.insns = (uintptr_t)code;
    attr.insn_cnt = (uint32_t)arrlen(code);
    attr.license = (uintptr_t) ""; /* none of these helpers asks for one, from Linux 5.8 on for the time */
    int program = bpf(BPF_PROG_LOAD, &attr);
    arrfree(code);
    return program;
}

static int load_program(const struct process_filter *filter, const struct stat *namespace)
{
    struct bpf_insn *code = begin_program(filter, namespace);
    set_number(&code, BPF_REG_1, BPF_PSEUDO_MAP_FD, (uint64_t)filter->names);
    set_address(&code, BPF_REG_2, TID);
    set_address(&code, BPF_REG_3, NAME);
    set_number(&code, BPF_REG_4, 0, BPF_ANY);
    call(&code, BPF_FUNC_map_update_elem);
    finish(&code, true);
    return load(BPF_PROG_TYPE_PERF_EVENT, code);
}

/* The tracepoint comes just before the name changes. */
static int load_rename_program(const struct process_filter *filter, const struct stat *namespace)
{
    struct bpf_insn *code = begin_program(filter, namespace);
    call(&code, BPF_FUNC_ktime_get_ns);
    emit(&code, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, TIME, 0);
    set_number(&code, BPF_REG_1, BPF_PSEUDO_MAP_FD, (uint64_t)filter->renames);
    set_address(&code, BPF_REG_2, TIME);
    set_number(&code, BPF_REG_3, 0, 0);
    call(&code, BPF_FUNC_map_push_elem);
    finish(&code, false);
    return load(BPF_PROG_TYPE_RAW_TRACEPOINT, code);
}

static uint64_t own_namespace(void)
{
    struct stat ours;
    return stat("/proc/self/ns/pid", &ours) == 0 ? ours.st_ino : 0;
}

uint64_t process_filter_namespace(const struct process *process)
{
    struct stat theirs;
    if (own_namespace() == FIRST_PID_NAMESPACE)
        return FIRST_PID_NAMESPACE;
    return fstatat(process->proc, "ns/pid", &theirs, 0) == 0 ? theirs.st_ino : 0;
}

static int open_filter(struct process_filter *filter, const struct process *process, size_t cpu_count)
{
    *filter = (struct process_filter){ -1, -1, -1, -1, -1, process_filter_namespace(process) };
    struct stat theirs;
    if (fstatat(process->proc, "ns/pid", &theirs, 0) < 0)
        return -errno;
    filter->has_our_ids = filter->namespace == own_namespace();
    if ((filter->pids = create_map(BPF_MAP_TYPE_HASH, 1, FILTERED_PROCESSES_MAX)) < 0)
        return filter->pids;
    if ((filter->names =
             create_map(BPF_MAP_TYPE_LRU_HASH, NAME_SIZE, NAMES_SHARED + NAMES_PER_CPU * cpu_count)) < 0)
        return filter->names;
    filter->program = load_program(filter, filter->namespace == FIRST_PID_NAMESPACE ? NULL : &theirs);
    return filter->program < 0 ? filter->program : 0;
}

/* Before Linux 5.11, maps and programs count as locked memory, even with CAP_IPC_LOCK. The kernel refuses
 * them with EPERM, as it does for lack of a capability. There it checks the right to a map before the map's
 * size, so asking for an empty one tells the two apart. */
static bool has_met_memlock_limit(void)
{
    struct utsname kernel;
    struct rlimit limit;
    return uname(&kernel) == 0 && strverscmp(kernel.release, "5.11") < 0 &&
           getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           (own_has_capability(CAP_PERFMON) || own_has_capability(CAP_SYS_ADMIN)) &&
           create_map(BPF_MAP_TYPE_LRU_HASH, NAME_SIZE, 0) == -EINVAL;
}

int process_filter_open(struct process_filter *filter, const struct process *process, size_t cpu_count)
{
    int rc = open_filter(filter, process, cpu_count);
    return rc == -EPERM && has_met_memlock_limit() ? -ENOBUFS : rc;
}

void process_filter_close(struct process_filter *filter)
{
    close_fd(&filter->rename_hook);
    close_fd(&filter->renames);
    close_fd(&filter->program);
    close_fd(&filter->pids);
    close_fd(&filter->names);
}

pid_t process_filter_id(const struct process_filter *filter, const struct process *process)
{
    return filter->has_our_ids ? process->status.pid : process->status.inner_pid;
}

int process_filter_add(const struct process_filter *filter, pid_t id)
{
    return on_entry(BPF_MAP_UPDATE_ELEM, filter->pids, id, &(char){ 1 });
}

void process_filter_remove(const struct process_filter *filter, pid_t id)
{
    on_entry(BPF_MAP_DELETE_ELEM, filter->pids, id, NULL);
}

bool process_filter_thread_name(const struct process_filter *filter, pid_t tid, char name[16])
{
    return filter->has_our_ids && on_entry(BPF_MAP_LOOKUP_ELEM, filter->names, tid, name) == 0;
}

/* A raw tracepoint is found by its name, so tracefs need not be mounted. */
void process_filter_follow_renames(struct process_filter *filter)
{
    struct stat ours;
    if (filter->renames >= 0 || !filter->has_our_ids || stat("/proc/self/ns/pid", &ours) < 0 ||
        (filter->renames = create_map(BPF_MAP_TYPE_QUEUE, sizeof(struct thread_rename), RENAMES_MAX)) < 0)
        return;
    int program = load_rename_program(filter, filter->namespace == FIRST_PID_NAMESPACE ? NULL : &ours);
    union bpf_attr attr;
    cleared(&attr)->raw_tracepoint.name = (uintptr_t) "task_rename";
    attr.raw_tracepoint.prog_fd = (uint32_t)program;
    filter->rename_hook = program < 0 ? program : bpf(BPF_RAW_TRACEPOINT_OPEN, &attr);
    close_fd(&program);
    if (filter->rename_hook < 0)
        close_fd(&filter->renames);
}

bool process_filter_next_rename(const struct process_filter *filter, struct thread_rename *rename)
{
    union bpf_attr attr;
    cleared(&attr)->map_fd = (uint32_t)filter->renames;
    attr.value = (uintptr_t)rename;
    return bpf(BPF_MAP_LOOKUP_AND_DELETE_ELEM, &attr) == 0;
}
