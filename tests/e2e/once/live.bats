#!/usr/bin/env bats
# -e live beside other events, in each view, and when it has nothing to judge by or is killed.

load ../helpers
load ../alloc
load remedies

weak_references() {
    "$PERF_JAVA" attach "$PID" threaddump | sed -n 's/^JNI global refs: .*weak refs: //p'
}

has_more_weak_references() {
    [ "$(weak_references)" -gt "$1" ]
}

@test "-e live shares a recording with alloc and cpu, and goes through each view" {
    need_jdk 11
    touch go
    "$PERF_JAVA" record -e live,alloc,cpu -- "$JAVA" -XX:+UseSerialGC -Xmx256m Lifetimes full
    "$PERF_JAVA" flame -i perf.data -o live.folded
    share_at_least 80 Lifetimes.keep . live.folded
    refute grep Lifetimes.huge live.folded
    "$PERF_JAVA" flame -i perf.data -e alloc -o alloc.folded
    assert_near 10 352000000 "$(count '^main;' alloc.folded)"
    share_at_least 60 Lifetimes.litter . alloc.folded

    says "bytes of live, at every 32768 bytes or more*Lifetimes.keep" "$PERF_JAVA" summary -i perf.data
    says "event 'live'*Lifetimes.keep" "$PERF_JAVA" report -e live -- --stdio --children --sort sym
    run perf script -F comm,event,period
    [[ $status = 0 && $output != *"out of order"* ]]
    [ "$(awk '$NF == "live:" { sum += $(NF - 1) } END { print sum }' <<<"$output")" = "$(count . live.folded)" ]
    "$PERF_JAVA" flame -i perf.data -o live.pb.gz
    zgrep -qa inuse_space live.pb.gz
    "$PERF_JAVA" flame -i perf.data -o live.html
    grep -q '"live"' live.html
}

@test "-e live says when there was no collection, and leaves no weak reference when it is killed" {
    need_jdk 11
    local before
    start_java -XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC -Xmx1g Lifetimes full
    start_recording "$PERF_JAVA" record -e live "$PID"
    touch go
    end_recording
    [[ $status = 0 && $output = *"had no collection that could have freed"*"0 samples"* ]]

    start_java -Xmx256m HeapLeak 100
    before=$(weak_references)
    start_recording "$PERF_JAVA" record -e live "$PID"
    await has_more_weak_references $((before + 500))
    kill -KILL "$RECORDER"
    await has_no_agent_thread
    refute has_more_weak_references $((before + 50)) # the JVM makes a few for its compilers
    assert_unharmed

    run "$PERF_JAVA" record -e live --keep 1m -o kept "$PID"
    [[ $status = 2 && $output = *"record that of one JVM, for a time"* ]]
}

@test "-e live keeps no garbage alive under -Xcheck:jni, however long a concurrent marking takes" {
    need_jdk 17
    start_java -Xcheck:jni -XX:+UseZGC -Xmx1g -Dballast=4000000 Lifetimes full
    start_recording "$PERF_JAVA" flame -e live --interval 32k -o out.folded "$PID"
    touch go
    end_recording
    share_at_least 95 Lifetimes.keep . out.folded
}

@test "-e live does not keep G1 from freeing an array that fills much of the heap" {
    need_jdk 11
    # The second array finds room only when the first has been freed, and no marking starts that could do so.
    start_java -XX:+UseG1GC -Xms192m -Xmx192m -XX:-G1UseAdaptiveIHOP -XX:InitiatingHeapOccupancyPercent=100 \
        -Dballast=3000000 -Xlog:gc:gc.txt Lifetimes giant
    start_recording "$PERF_JAVA" record -e live "$PID"
    touch go
    end_recording
    refute grep Full gc.txt
    [[ $status = 0 && $output = *"leaves out 10 objects of JVM $PID"*"-e alloc shows"* ]]
}
