# shellcheck shell=dash
# shellcheck disable=SC2154 # checks.sh sets jvm
# A JVM over its CPU quota, on a kernel that hangs a throttled thread for good when its file `syscall` is read.
GROUP=/sys/fs/cgroup/quota

# The kernel delays the dequeue only of a thread that has had more than its share of a contended CPU.
on_one_cpu() {
    taskset 1 sh -c "$*"
}

reports() {
    grep -c stuck= jvm.log
}

has_reports() {
    [ "$(reports)" -ge "$1" ]
}

throttlings() {
    sed -n 's/^nr_throttled //p' $GROUP/cpu.stat
}

# leaves_none_stuck COMMAND...: runs it on a new JVM. The second report after it is of a time without it.
leaves_none_stuck() {
    start_java on_one_cpu Quota 600
    echo "$jvm" >$GROUP/cgroup.procs
    before=$(throttlings)
    "$@"
    local has_stacks=$? throttled=$(($(throttlings) - before))
    await 60 has_reports $(($(reports) + 2)) || return
    echo "throttled $throttled times, then $(tail -n 1 jvm.log)"
    [ "$(tail -n 1 jvm.log)" = stuck=0 ] && [ $throttled -ge 20 ] && [ $has_stacks = 0 ]
}

record() {
    rm -rf perf.data* out.folded
    perf-java flame -e "$1" -d 15 --timeout 200 -o out.folded "$jvm"
}

wall_has_the_workers() {
    record wall || return
    whole=$(count '^worker-.;.*Thread\.run;.*Quota\.work') all=$(count '^worker-')
    echo "in Quota.work: $whole of $all"
    echo "throttled: $(count '^worker-.;.*\[throttled\] ')"
    [ $(($(count '^worker-.;.*\[throttled\] ') * 100)) -ge $((all * 20)) ] &&
        [ "$(count '^worker-.;.*Quota\.work;.*Thread\.sleep')" -gt 0 ] && [ $((whole * 100)) -ge $((all * 90)) ]
}

lock_has_the_waiters() {
    record lock && [ "$(count '^blocked;.*Thread\.run;.*Quota\.enter')" -gt 0 ]
}

threads_has_the_workers() {
    for _ in $(seq 20); do
        perf-java threads "$jvm" >dump 2>&1 && grep -q 'at Quota\.work' dump && grep -q 'at Quota\.enter' dump && continue
        cat dump
        return 1
    done
}

mountpoint -q /sys/fs/cgroup || mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir $GROUP
# Only once, and while the machine is idle: the first quota patches the scheduler's code, which can crash qemu 7.2's other CPUs.
echo 50000 100000 >$GROUP/cpu.max
check "over its quota, no worker is stuck after -e wall" leaves_none_stuck wall_has_the_workers
check "over its quota, no worker is stuck after -e lock" leaves_none_stuck lock_has_the_waiters
check "over its quota, no worker is stuck after threads" leaves_none_stuck threads_has_the_workers
stop_java
