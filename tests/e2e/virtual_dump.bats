#!/usr/bin/env bats
# `perf-java threads` on virtual threads.
# shellcheck disable=SC2016,SC2119 # jq has its own variables, and Java's classes have dollars

load helpers
load threads
load virtual

TWO_CARRIERS=-Djdk.virtualThreadScheduler.parallelism=2

# count_requests FILTER: the threads req-N in the groups that pass the jq filter.
count_requests() {
    jq "def is_in(\$method): any(.frames[]; .name == \$method);
        [.groups[] | select($1) | .threads[] | select(.virtual and (.name | startswith(\"req-\")))] | length" dump.json
}

deadlocked() {
    jq -r '[.groups[] | select(.lock.deadlock) | "\(.threads[].name)>\(.lock.owner.name)"] | sort | join(" ")' dump.json
}

assert_each_thread_once() {
    [ "$(jq '[.groups[].threads[].java_id | values] | length - (unique | length)' dump.json)" = 0 ]
}

shows_pool() {
    take_dump && [ "$(count_requests 'is_in("VtShop.borrowConnection") and .state == "WAITING"')" -ge 90 ] &&
        [ "$(count_requests 'is_in("VtShop.query")')" -ge 1 ]
}

shows_pinning() {
    take_dump && [ "$(count_requests '.pinned_by.name == "VtShop.legacyQuery" and is_in("VtShop.query")')" -ge 2 ] &&
        [ "$(count_requests .waiting_for_carrier)" -ge 90 ]
}

# bats test_tags=long,jdk:21
@test "threads shows requests that wait for a pool, and those that pin their carriers" {
    start_java21 -Xmx256m "$TWO_CARRIERS" VtShop pool 120
    await shows_pool
    assert_each_thread_once
    [ "$("$PERF_JAVA" threads "$PID" | grep -c '^\.\.\. and [0-9]* more of req-\*$')" -ge 1 ]
    [ "$JDK" -le 23 ] || return 0
    kill "$PID"
    start_java21 -Xmx256m "$TWO_CARRIERS" VtShop pin 120
    await shows_pinning
    assert_each_thread_once
}

@test "threads finds deadlocks of virtual threads on locks and on monitors" {
    start_java21 -Xmx256m "$TWO_CARRIERS" VtShop deadlock 120
    take_dump
    [ "$(deadlocked)" = 'transfer-ab>transfer-ba transfer-ba>transfer-ab' ]
    [ "$(count_requests 'is_in("VtShop.balance") and .lock.owner.name == "transfer-ab" and all(.threads[]; .tid == null)')" = 100 ]
    kill "$PID"
    start_java21 -Xmx256m "$TWO_CARRIERS" VtShop mdeadlock 120
    take_dump
    [ "$(deadlocked)" = 'transfer-ab>transfer-ba transfer-ba>transfer-ab' ]
    [[ $(of_thread transfer-ab '"\(.state) \(.lock.class)"') = 'BLOCKED VtShop$Account' ]]
    [[ $(stack_of transfer-ab) = *'java:VtShop.transferSync;'*'java:java.lang.VirtualThread.run;'* ]]
    if [ "$JDK" -le 23 ]; then
        [ "$(count_requests .waiting_for_carrier)" = 100 ]
        [ "$(of_thread transfer-ab .pinned_by.name)" = VtShop.transferSync ]
    else
        [ "$(count_requests 'is_in("VtShop.balanceSync") and .lock.owner.name == "transfer-ab"')" = 100 ]
    fi
}

@test "threads finds a lock's owner that needs a carrier while waits for that lock pin them all" {
    start_java21 -Xmx64m "$TWO_CARRIERS" VtStarved owner 120
    take_dump
    [ "$(deadlocked)" = 'pinned-1>starved pinned-2>starved' ]
    "$PERF_JAVA" threads "$PID" | grep -x '  RUNNABLE, waiting for a carrier: DEADLOCK'
    kill "$PID"
    start_java21 -Xmx64m "$TWO_CARRIERS" VtStarved successor 120
    take_dump
    [ -z "$(deadlocked)" ]
    jq -e '.notes | any(startswith("every carrier is pinned"))' dump.json
}

shows_spinner() {
    take_dump && [[ $(stack_of spinner) = *'java:VtLocks.spin;'* ]]
}

@test "threads and wall follow locks between virtual and platform threads, and part a carrier from its thread" {
    need_perf
    # A collection would leave the samples just before it without a name.
    start_java21 -Xmx128m -Xmn96m -Djdk.virtualThreadScheduler.parallelism=4 VtLocks 120
    for _ in {1..3}; do
        take_dump
        [ "$(deadlocked)" = 'platform>virtual virtual>platform' ]
        assert_each_thread_once
    done
    [ "$(of_thread patient .lock.owner.name)" = impatient ]
    await shows_spinner
    read -r tid id < <(of_thread spinner '.threads[] | select(.name == "spinner") | "\(.tid) \(.java_id)"')
    carrier=$(jq -r ".groups[].threads[] | select(.tid == $tid and .carrying == $id) | .name" dump.json)
    [[ $(stack_of "$carrier") = 'java:jdk.internal.vm.Continuation.'*'ForkJoinWorkerThread.run;'* ]]
    [[ $(stack_of spinner) != *ForkJoin* ]]

    "$PERF_JAVA" flame -e wall -d 1 -o out.folded "$PID"
    share_at_least 90 '^spinner;' ';VtLocks\.spin[; ]' out.folded
    assert_holder '^platform$' ' virtual \(waiting for a lock\) in VtLocks\.'
    assert_holder '^bystander$' ' patient \(waiting for a lock\) in VtLocks\.'
}

# bats test_tags=long,jdk:25
@test "threads says how many virtual threads the JVM keeps no list of" {
    start_java21 -Xmx64m -Djdk.trackAllThreads=false VtCrowd 50 120 direct
    "$PERF_JAVA" threads "$PID" 2>&1 >dump.txt | grep '^perf-java: 50 virtual threads are not listed'
}

# Both give a line for each thread of VtCrowd, without the methods that Java hides.
HIDDEN_METHODS='Continuation[.$]|yieldContinuation|\$\$Lambda|Thread\.runWith'

crowd_by_jcmd() {
    "$TEST_JDK/bin/jcmd" "$PID" Thread.dump_to_file -overwrite -format=json "$PWD/truth.json" >/dev/null
    jq -r --arg hidden "$HIDDEN_METHODS" '.threadDump.threadContainers[].threads[] | select(.name | startswith("crowd-"))
        | "\(.name) \(.tid) \(.stack | map(select(test($hidden) | not) | sub("^[^(]*/"; "")) | join(" "))"' truth.json | sort
}

crowd_in_dump() {
    jq -r --arg hidden "$HIDDEN_METHODS" '.groups[]
        | (.frames | map(select(.name | test($hidden) | not) | "\(.name)(\(.file):\(.line))") | join(" ")) as $stack
        | .threads[] | select(.name | startswith("crowd-")) | "\(.name) \(.java_id) \($stack)"' dump.json | sort
}

# bats test_tags=long,jdk:25
@test "the stacks of virtual threads are those of Thread.dump_to_file, under a busy collector" {
    for collector in ${COLLECTORS:-G1 Z}; do
        start_java21 -Xmx96m "-XX:+Use${collector}GC" VtCrowd 600 120 mixed garbage
        crowd_by_jcmd >truth.txt
        [ "$(wc -l <truth.txt)" = 600 ]
        for _ in 1 2; do
            take_dump
            diff truth.txt <(crowd_in_dump) >difference.log || fail "$collector: $(head -n 8 difference.log)"
        done
        assert_unharmed
        kill "$PID"
    done
}
