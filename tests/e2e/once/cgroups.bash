# shellcheck shell=bash
# A cgroup for one test, which goes with all that is in it.

# make_cgroup_in MOUNT: sets CGROUP.
make_cgroup_in() {
    mkdir "${1:-/proc}/perf-java-test-$$" || skip "cannot make a cgroup"
    CGROUP=$1/perf-java-test-$$
}

unified_hierarchy() {
    findmnt -n -f -t cgroup2 -o TARGET
}

# make_cgroup CONTROLLER: it is of version 2, unless a version 1 hierarchy has that controller.
make_cgroup() {
    make_cgroup_in "$(findmnt -n -f -t cgroup -O "$1" -o TARGET || unified_hierarchy)"
}

freeze_jvm() {
    make_cgroup_in "$(unified_hierarchy)"
    echo "$PID" >"$CGROUP/cgroup.procs"
    echo 1 >"$CGROUP/cgroup.freeze"
    await grep -q 'frozen 1' "$CGROUP/cgroup.events"
}

# limit_cpu MICROSECONDS [PERIOD]: in each second, or in each period of that many microseconds.
limit_cpu() {
    if [ -e "$CGROUP/cpu.cfs_quota_us" ]; then
        echo "${2:-1000000}" >"$CGROUP/cpu.cfs_period_us"
        echo "$1" >"$CGROUP/cpu.cfs_quota_us"
    else
        echo "$1 ${2:-1000000}" >"$CGROUP/cpu.max" || skip "needs the cpu controller"
    fi
}

before_teardown() {
    [ -n "${CGROUP:-}" ] || return 0
    xargs -r kill -KILL <"$CGROUP/cgroup.procs"
    await rmdir "$CGROUP"
}
