# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153,SC2154 # these share their variables with tests/bench/run and the helpers
# What a recorder that stays on takes from a service's throughput. Load keep.bash first. wrk and Tomcat keep all cores
# busy, so the recorder's own CPU counts too. A pair takes seven seconds: SERVICE_PAIRS=20 gives a rough figure sooner.

# Prints the requests a second of the next turn, by the server's own count and clock.
request_rate() {
    local before
    before=$(grep '^served' jvm.log | tail -n 1)
    sleep 1
    grep '^served' jvm.log | tail -n 1 | awk -v before="$before" '{ split(before, was); print ($2 - was[2]) * 1e9 / ($3 - was[3]) }'
}

# The recorder spends its first three seconds on symbols and on methods that are new to it. One that stays on does so
# only once, so the turn comes after that.
turn_with_recorder() {
    local before began
    rm -rf kept
    start_recorder "$PERF_JAVA" record --keep 1h -o kept "$PID"
    sleep 4
    before=$(recorder_time) began=${EPOCHREALTIME/[.,]/}
    WITH=$(request_rate)
    echo $((($(recorder_time) - before) * 1000000 / (${EPOCHREALTIME/[.,]/} - began))) >>service-recorder
    stop_recorder
}

turn_without_recorder() {
    sleep 0.5
    WITHOUT=$(request_rate)
}

# spread_of FILE: of the numbers in it, prints the median, the ends of its 95% confidence interval, and the quartiles.
spread_of() {
    sort -g "$1" | awk '{ values[NR] = $1 } END {
        low = int((NR + 1) / 2 - 0.98 * sqrt(NR)); if (low < 1) low = 1; quarter = int((NR + 3) / 4)
        print values[int((NR + 1) / 2)], values[low], values[NR + 1 - low], values[quarter], values[NR + 1 - quarter] }'
}

bench_service() {
    [ "$JDK" -ge 11 ] || { echo "| Tomcat under wrk | needs JDK 11 or later | | | |" && return; }
    local pairs=${SERVICE_PAIRS:-101} jvm load pair
    start_tomcat Catalog
    jvm=$PID
    spawn wrk.log wrk -t 1 -c 32 -d 1h "http://127.0.0.1:$(sed -n 's/^ready //p' jvm.log)/"
    load=$PID PID=$jvm
    sleep 30
    # The order alternates, so that a drift in the machine's speed favours neither side.
    for ((pair = 0; pair < pairs; pair++)); do
        ((pair % 2)) || turn_without_recorder
        turn_with_recorder
        ! ((pair % 2)) || turn_without_recorder
        awk "BEGIN { print $WITH / $WITHOUT, $WITH, $WITHOUT }" >>service-pairs
    done
    kill "$load"
    end_jvm
    spread_of service-pairs | awk -v pairs="$pairs" -v rate="$(median service-pairs 3)" '{
        printf "| Requests of Tomcat under wrk, with --keep / without, the median of %d pairs | %.0f a second without; ", pairs, rate
        printf "95%% sure within %.3f to %.3f; half of the pairs within %.3f to %.3f | %.3f | at least 0.99 | %s |\n", $2, $3, $4, $5, $1,
            ($1 >= 0.99 ? "met" : "MISSED") ($2 < 0.99 && $3 >= 0.99 ? ", within the noise" : "") }'
    # This is the sharper figure, but misses what the kernel's samples and the caches cost the service.
    row "The recorder's CPU in a second of those turns / all cores' time" "$(median service-recorder)" $(($(nproc) * 1000000)) µs 0.01
}
