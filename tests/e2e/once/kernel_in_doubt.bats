#!/usr/bin/env bats
# Where reading a thread's file `syscall` could hang it. `make test-vm` has a kernel that really does.

load ../helpers
load ../threads

# in_doubt ARGUMENT...: perf-java, on a kernel that is old by its number and does not show its scheduler.
in_doubt() {
    unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms; exec "$@"' - \
        setarch --uname-2.6 strace -f -o opened -e trace=open,openat,openat2 "$PERF_JAVA" "$@" || return
    grep -q 'task/[0-9]*/schedstat' opened && refute grep '/syscall"' opened
}

@test "threads does without the file, and has the same Java stacks and locks" {
    need_root
    start_java -Xbatch Stuck 120 2
    take_dump in_doubt 2>notes
    [[ $(cat notes) = *"native frames of waiting threads are missing, because this kernel may hang a thread"* ]]
    assert_locks_of_stuck
    [[ $(stack_of compiled) = *'marker:[unknown native frames];stub:'*\;java:Stuck.inner\;java:Stuck.middle\;*native:thread_entry\;* ]]
    [[ $(stack_of 'VM Thread') = kernel:*'marker:[unknown native frames];' ]]
    diff <(stacks_by_jstack | grep -E '^(idle-|holds-)') <(stacks_in_dump | grep -E '^(idle-|holds-)')
}

@test "wall and lock do without the file, and give each sleeper its Java stack for the whole length" {
    need_root
    start_java Waits 120 timed
    in_doubt flame -e wall -d 1 -o out.folded "$PID"
    assert_near 0 "$(recorded_time)" "$(count '^order-service-worker-backend;.*;Waits\.backend;.*;\[unknown native frames\];' out.folded)"
    assert_near 0 "$(recorded_time)" "$(count '^order-service-worker-ledger;.*;Waits\.ledger;.*ReentrantLock ' out.folded)"
    [ "$(count '^order-service-worker-mixed;.*;Waits\.nap;' out.folded)" -gt 0 ]
    in_doubt flame -e lock -d 1 -o out.folded "$PID"
    assert_near 0 "$(recorded_time)" "$(count '^order-service-worker-ledger;.*;Waits\.ledger;.*ReentrantLock ' out.folded)"
}

@test "the native frames of waiting threads are missing only on a kernel in doubt" {
    start_idle
    take_dump
    knows_where_threads_wait || [ "$(printf '%s\n' 6.18 "$(uname -r)" | sort -V | head -n 1)" != 6.18 ]
}
