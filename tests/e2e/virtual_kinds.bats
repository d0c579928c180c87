#!/usr/bin/env bats
# The state, lock and owner of virtual threads, under each busy collector.
# shellcheck disable=SC2016,SC2119 # Java's classes have dollars

load helpers
load threads
load virtual

expected_kinds() {
    local class_state=RUNNABLE
    [ "$JDK" -le 25 ] || class_state=WAITING
    sort <<EOF
class-waiter $class_state VtKinds\$Slow initialiser
crowd-0 WAITING - -
crowd-1 TIMED_WAITING - -
initialiser WAITING - -
lock-holder WAITING - -
lock-waiter WAITING ReentrantLock\$NonfairSync lock-holder
main-lock-waiter WAITING ReentrantLock\$NonfairSync main
monitor-holder WAITING - -
monitor-waiter BLOCKED VtKinds\$Ledger monitor-holder
notified BLOCKED VtKinds\$Ledger notifier
notifier WAITING - -
object-waiter TIMED_WAITING VtKinds\$Ledger -
parked WAITING - -
platform-lock-waiter WAITING ReentrantLock\$NonfairSync lock-holder
platform-monitor-waiter BLOCKED VtKinds\$Ledger monitor-holder
signalled WAITING ReentrantLock\$NonfairSync signaller
signaller WAITING - -
sleeping TIMED_WAITING - -
unsignalled WAITING AbstractQueuedSynchronizer\$ConditionObject -
EOF
}

# On a full machine, generational ZGC can hide a monitor's owner for longer than a dump waits.
has_dump_with_owners() {
    take_dump
    jq -e 'all(.groups[] | select(.state == "BLOCKED" and (.lock.class // "" | endswith("Ledger"))); .lock.owner)' dump.json
}

# bats test_tags=long,jdk:21,jdk:25
@test "each kind of wait of a virtual thread has its state, lock and owner" {
    need_jdk 21
    cp -r "$(compile_java21)/." classes
    local flags
    while read -r flags; do
        start_with_heap "$flags" --enable-preview VtKinds 120 garbage
        await has_dump_with_owners
        jq -r '.groups[] | (.threads[] | select(.virtual or (.name | startswith("platform-"))) | .name | select(test("^[a-z]") and . != "brief")) +
            " \(.state) \(.lock.class // "-" | sub(".*\\."; "")) \(.lock.owner.name // "-")"' dump.json | sort | diff <(expected_kinds) -
        kill "$PID"
    done < <(heaps | grep -v LockingMode=1)
}
