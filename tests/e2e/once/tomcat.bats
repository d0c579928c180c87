#!/usr/bin/env bats
# Each event finds its planted problem in a real server under load.

load ../helpers

REQUEST='^http-nio[^;]*-exec-\d+;.*;Store\.doGet;'

start_store() {
    need_perf
    start_tomcat Store
}

@test "wall finds the slow backend, and lock the contended lock" {
    start_store
    "$PERF_JAVA" flame -e wall -d 2 -o wall.folded "$PID"
    share_at_least 40 'Store\.quote;java\.net\.Socket.*\.read' "$REQUEST" wall.folded
    share_at_least 10 'Store\.reserve;.*;Store\$Inventory \d' "$REQUEST(?!.*for a CPU)" wall.folded
    [ "$(id -u)" != 0 ] || share_at_least 90 ';(tcp_recvmsg|sk_wait_data|do_sys_poll|\w*sys_poll)' 'Store\.quote;java\.net\.Socket.*\.read(?!.*for a CPU)' wall.folded
    "$PERF_JAVA" flame -e lock -d 2 -o lock.folded "$PID"
    share_at_least 90 'Store\.reserve;Store\$Inventory \d' "$REQUEST" lock.folded
    # On a full machine, Tomcat's own locks are truly contended too, whenever a holder loses its CPU.
    share_at_least 50 'Store\$Inventory \d' . lock.folded
    assert_untouched
}

@test "alloc finds the wasteful endpoint" {
    start_tomcat Store
    "$PERF_JAVA" flame -e alloc -d 1 -o alloc.folded "$PID"
    share_at_least 70 "${REQUEST#^}Store\.render;.*byte\[\] \d" . alloc.folded
    assert_unharmed
}
