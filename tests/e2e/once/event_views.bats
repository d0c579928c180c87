#!/usr/bin/env bats
# The views of a recording that has several of our events.

load ../helpers

total() {
    "$PERF_JAVA" flame "$@" -o - 2>/dev/null | sum_of_counts
}

# assert_views_agree EVENT NAME [OPTION...]: script shows only that event, under that name, with the total that flame has.
assert_views_agree() {
    local sum
    sum=$(total -e "$1" "${@:3}")
    [ "$sum" -gt 0 ]
    "$PERF_JAVA" summary -e "$1" "${@:3}" | grep -qE "^Recording .*: $sum [a-z]+ of $2"
    "$PERF_JAVA" script -e "$1" "${@:3}" -- -G -F period,event >script.txt
    refute grep -vE " $2(:u)?: *$" script.txt
    [ "$(awk -v event="$1" '{ sum += event == "cpu" ? 1 : $1 } END { print sum }' script.txt)" = "$sum" ]
}

@test "a view that records several events shows the first, and later any one" {
    need_perf
    start_java Waits 120
    run "$PERF_JAVA" flame -e lock,cpu,wall -d 1 -o out.folded "$PID"
    [[ $status = 0 && $output = *"this shows lock, and -e chooses another: cpu-clock"*", wall"* ]]
    [[ $(count futex out.folded) = 0 && $(count . out.folded) = "$(total -e lock)" ]]
    assert_views_agree cpu cpu-clock
    assert_views_agree wall wall
    assert_views_agree lock lock
    [ "$("$PERF_JAVA" script -- -G -F event | sort -u | xargs)" = lock: ]
    [ "$("$PERF_JAVA" script -e cpu -- -G -F event | wc -l)" = "$(perf script -i perf.data -G -F event | grep -c cpu-clock)" ]

    "$PERF_JAVA" flame -e wall -d 0.5 "$PID"
    [ "$(grep -o '"event":"[a-z]*"' flame.html | xargs)" = "event:wall event:lock" ]
}

@test "segments give an event from all that have it, and the first with samples in any of them" {
    need_perf
    start_java Waits 120
    local keep=("$PERF_JAVA" record --keep 1h -F 499 -d 1 -o kept) alone
    "${keep[@]}" -e cpu "$PID"
    alone=$(total -i kept)
    "${keep[@]}" -e cpu,wall "$PID"
    [ "$(total -i kept)" -gt "$alone" ]
    assert_views_agree cpu cpu-clock -i kept
    assert_views_agree lock lock -i kept

    kill -STOP "$PID"
    "${keep[@]}" -e cpu,wall "$PID"
    kill -CONT "$PID"
    "$PERF_JAVA" summary -i kept | grep -q "samples of cpu-clock"
    "$PERF_JAVA" summary -i kept --from=-0.9 | grep -q "milliseconds of wall"
}

@test "a wait that lasts through several segments is cut to a range, in every view" {
    need_perf
    start_java Waits 120
    "$PERF_JAVA" record --keep 1h --segment 1 -e wall -d 3.5 -o kept "$PID"
    assert_near 5 200 "$(total -i kept --thread inventory --from 1.4 --to 1.6)"
    [ $(($(total -i kept --to 0.77) + $(total -i kept --from 0.77 --to 2.31) + $(total -i kept --from 2.31))) = "$(total -i kept)" ]
    assert_views_agree wall wall -i kept --from 0.9 --to 1.2
    assert_views_agree lock lock -i kept --from 0.9 --to 1.2
    assert_near 5 200 "$(total -i kept --thread ledger --from 0.5 --to 0.7 --longer-than 2s)"
    "$PERF_JAVA" summary -i kept -e lock | grep -E 'main \(.*\) in Waits\.main$'
}
