#!/usr/bin/env bats
# `top` on a real terminal.

load ../helpers

terminal() {
    tmux -S "$WORK/tmux" "$@" 3>&-
}

before_teardown() {
    terminal kill-server 2>/dev/null || true
}

screen_shows() {
    terminal capture-pane -p | grep -qE "$1"
}

perf_pid() {
    pgrep -P "$(pgrep -P "$(terminal display -p '#{pane_pid}')")"
}

start_top() {
    need_perf
    command -v tmux >/dev/null || skip "needs tmux"
    terminal new-session -d -x 120 -y 30 \
        "stty -g >before; '$PERF_JAVA' top --refresh 0.3 $PID -- -d 1 -F 500; echo ended \$?; stty -g >after; sleep 60"
}

assert_restored() {
    await screen_shows "^ended $1"
    await test -s after
    cmp before after
    [ "$(terminal display -p '#{alternate_on} #{cursor_flag}')" = "0 1" ]
}

@test "top follows new code, holds still while keys are pressed, and restores the terminal" {
    start_java "${CHURN[@]}" Churn 120 2500
    start_top
    await screen_shows 'Phase[1-9][0-9]*\.'
    terminal send-keys Down
    sleep 0.5
    local perf phases
    perf=$(perf_pid)
    phases=$(grep -c ^phase jvm.log)
    await grep -q "^phase $phases " jvm.log
    sleep 1
    [ "$(perf_pid)" = "$perf" ]
    terminal send-keys C-c
    assert_restored 0
}

@test "top leaves perf alone while the JVM is quiet, and ends with the JVM" {
    start_java -Xint Stacks 120 1
    start_top
    await screen_shows Interpreter
    local perf
    perf=$(perf_pid)
    sleep 1.5
    [ "$(perf_pid)" = "$perf" ]
    kill -KILL "$PID"
    assert_restored 1
}

@test "the recording's progress shows on a terminal" {
    need_perf
    command -v tmux >/dev/null || skip "needs tmux"
    start_java -Xint Stacks 120 1
    terminal new-session -d -x 120 -y 30 "trap : INT; '$PERF_JAVA' record $PID; echo ended \$?; sleep 60"
    await screen_shows 'Recording: 1 s'
    terminal send-keys C-c
    await screen_shows '^ended 0'
    screen_shows 'samples in perf.data'
}
