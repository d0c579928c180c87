#!/usr/bin/env bats
# perf-java why, on virtual threads.

load helpers
load why
load virtual

# bats test_tags=long,jdk:21
@test "why finds virtual threads that queue for a permit, that pin their carriers, and that deadlock" {
    need_jdk 21
    for mode in pool pin deadlock; do
        [[ $mode != pin || $JDK -le 23 ]] || continue
        start_java21 -Xmx256m -Djdk.virtualThreadScheduler.parallelism=2 VtShop $mode 120
        ask_why -d 3 "$PID"
        kill "$PID"
        case $mode in
        pool) assert_finding 0 wait VtShop.borrowConnection ;;
        pin) assert_finding 0 pinned VtShop.legacyQuery ;;
        deadlock) assert_finding 0 deadlock VtShop.transfer ;;
        esac
        refute grep fake-db <(jq .findings why.json)
        assert_next_commands_work
    done
}
