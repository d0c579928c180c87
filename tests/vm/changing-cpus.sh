# shellcheck shell=dash
# CPUs that leave and come during a recording, on a machine with three.
WORKER="Steady 600 1"
# With whole copies of the stack, a busy host makes the emulator lose samples.
RECORD="perf-java record -F 99 --stack-size 4096 --timeout 200"

# set_cpu NUMBER 0|1
set_cpu() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# work_on CPU: moves the worker there for a while, and notes when.
work_on() {
    taskset -p $((1 << $1)) "$worker" >/dev/null
    read -r began _ </proc/uptime
    sleep 3
    read -r ended _ </proc/uptime
    echo "$1 $began $ended" >>stays
}

has_begun() {
    [ -n "$(find . -maxdepth 1 -name '*perf.data*' -type f -size +4)" ]
}

# CPU 1 is away too briefly for any look at the list of CPUs to see it. CPU 2 is new to the recording.
change_cpus() {
    await 200 has_begun || return
    worker=$(grep -l worker /proc/"$jvm"/task/*/comm | cut -d/ -f5)
    set_cpu 1 0 && set_cpu 1 1 && work_on 1
    set_cpu 2 1 && work_on 2
}

# The worker never rests, so each of its stays must be sampled from its first second to its end.
has_sampled_each_stay() {
    cat record.log
    ! grep -q 'was not sampled' record.log || return
    perf script -i perf.data -f -F tid,time -G | tr -d : >moments
    awk -v worker="$worker" '
        NR == FNR { began[$1] = last[$1] = $2; ended[$1] = $3; next }
        $1 == worker { for (cpu in began) if ($2 > began[cpu] && $2 < ended[cpu]) note(cpu, $2) }
        function note(cpu, time) { if (time - last[cpu] > gap[cpu]) gap[cpu] = time - last[cpu]; last[cpu] = time }
        END {
            for (cpu in began) {
                note(cpu, ended[cpu])
                printf "CPU %d: at most %.2f s without a sample\n", cpu, gap[cpu]
                good += gap[cpu] < 1
            }
            exit good != 2
        }' stays moments
}

# The two CPUs can account for two seconds. If more is missing, a busy host has really held the emulator's CPUs.
blames_no_hypervisor_falsely() {
    awk '/CPU ms sampled/ { missing = $NF - $4 } /hypervisor/ && missing < 2000 { exit 1 }' record.log
}

# start_recorder RUNNER COMMAND: with CPU 2 offline. Sets recorder.
start_recorder() {
    rm -rf perf.data* stays recorder.pid
    set_cpu 2 0
    "$1" "echo \$\$ >recorder.pid; exec $2" 2>record.log &
    runner=$!
}

stop_recorder() {
    kill -TERM "$(cat recorder.pid)"
    wait "$runner"
}

# follows_attached RUNNER OPTION...
follows_attached() {
    start_recorder "$1" "$RECORD --no-agent ${2:-} $jvm"
    change_cpus
    stop_recorder
    has_sampled_each_stay && blames_no_hypervisor_falsely
}

# The JVM is a child of the command, as under any start script.
follows_launched() {
    stop_java
    start_recorder "$1" "$RECORD -- sh -c '$JAVA $WORKER & echo \$! >&3; wait' >jvm.log 3>&1"
    await 200 grep -qs ready jvm.log
    jvm=$(head -n 1 jvm.log)
    change_cpus
    stop_java
    wait "$runner"
    has_sampled_each_stay && blames_no_hypervisor_falsely
}

# While the recorder is stopped, the kernel reports neither the process nor its libraries from the new CPU.
follows_a_jvm_born_on_the_new_cpu() {
    stop_java
    start_recorder as_root "perf-java record -F 19 --no-agent -- sh -c 'echo waiting; until [ -e go ]; do sleep 0.1; done
        taskset -p 4 \$\$; $JAVA Steady 12 1; true' >jvm.log"
    await 200 grep -qs waiting jvm.log
    kill -STOP "$(cat recorder.pid)"
    set_cpu 2 1
    touch go
    await 200 grep -qs ready jvm.log
    kill -CONT "$(cat recorder.pid)"
    wait "$runner"
    rm go
    perf-java flame -i perf.data -o out.folded
    cat record.log
    whole=$(count '^worker-1;.*call_helper;call_stub;.*Steady\.down')
    echo "whole: $whole of $(count '^worker-1;')"
    [ "$whole" -ge 20 ]
}

has_a_clock_for_each_thread() {
    "$@" as_nobody && grep -q 'its own clock' record.log
}

has_a_clock_for_each_cpu() {
    "$@" as_root && ! grep -q 'its own clock' record.log
}

tells_that_perf_misses_a_cpu() {
    ! follows_attached as_root --event=cpu-clock && grep -q 'a CPU that came online meanwhile was not sampled' record.log
}

echo 2 >/proc/sys/kernel/perf_event_paranoid
start_java as_nobody "$WORKER"
check "CPUs that return or are added get a clock" has_a_clock_for_each_cpu follows_attached
check "CPUs that return or are added get each thread's clock" has_a_clock_for_each_thread follows_attached
check "CPUs that are added while perf samples are named as missing" tells_that_perf_misses_a_cpu
check "CPUs that return or are added get a clock for a launched JVM" has_a_clock_for_each_cpu follows_launched
check "CPUs that return or are added get the clocks of a launched JVM's threads" has_a_clock_for_each_thread follows_launched
check "CPUs that are added show a JVM that started there unseen" follows_a_jvm_born_on_the_new_cpu
stop_java
