# shellcheck shell=bash
# shellcheck disable=SC2154 # it shares its variables with tests/bench/run and the helpers
# How long `why` takes.

# repeat_minute DIRECTORY NEW_DIRECTORY: an hour, made of 60 copies of the first segment.
repeat_minute() {
    local first=("$1"/*.data) name position minute
    name=${first[0]##*/} position=${name%%-*}
    mkdir "$2"
    cp "$1/segments.json" "$2"
    for minute in {0..59}; do
        printf -v name '%s/%0*d-%s' "$2" ${#position} $((10#$position + minute * 60000)) "${first[0]#"$1/$position-"}"
        cp -l "${first[0]}" "$name"
        cp -rl "${first[0]}.java" "$name.java"
    done
}

# Leaves it in the directory "hour".
keep_an_hour_of_incident() {
    rm -rf kept hour
    start_java -Xmx400m -XX:+UseG1GC Incident calm:6,lock:4,calm:3,io:4,calm:3,gc:4,cpu:3,calm:2 3
    "$PERF_JAVA" record --keep 1h -d 60 -o kept "$PID" 2>record.log
    end_jvm
    repeat_minute kept hour
}

bench_why() {
    keep_an_hour_of_incident
    "$PERF_JAVA" why --json -i hour | jq -e '.findings | any(.id == "lock" and .to > 3500)' >/dev/null
    for _ in {1..3}; do
        time_into why-hour "$PERF_JAVA" why -i hour
    done
    row "why on an hour of Incident under --keep" "$(median why-hour)" 1000 ms 2
}
