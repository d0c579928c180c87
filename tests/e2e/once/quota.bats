#!/usr/bin/env bats
# `check` and the gauges tell of a cgroup's CPU quota.

load ../helpers
load cgroups
load remedies

@test "check and each recording tell the quota, and how often it ran out" {
    need_perf
    need_root
    start_java Quota 120
    make_cgroup cpu
    limit_cpu 5000 100000
    echo "$PID" >"$CGROUP/cgroup.procs"
    "$PERF_JAVA" record -d 1.5 "$PID"
    "$BUILD/tests/list_readings" perf.data | tee readings.log | jq -es '
        def sum(gauge): map(gauge) | add;
        all(.quota == 50) and .[0].periods == null and (sum(.periods) | . >= 10 and . <= 20) and
        sum(.throttled_periods) > sum(.periods) / 2 and
        (sum(.throttled_time) / sum(.interval) | . > 0.5 and . < 1.2)'
    [[ $(finding cpu-quota "$PERF_JAVA") =~ ^warning:.*quota\ of\ 0.05\ CPUs.*throttled\ it\ in\ [1-9][0-9]+\.[0-9]%.*raise\ the\ quota ]]
}
