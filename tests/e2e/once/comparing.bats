#!/usr/bin/env bats
# Comparisons, the gate and the JSON of summary. How often the gate errs is for `make bench ONLY=gate`.

load ../helpers

STORED=$SOURCE/tests/recordings

# launch NAME OPTION... -- COMMAND...: records to NAME.data.
launch() {
    "$PERF_JAVA" record -o "$1.data" "${@:2}" 2>"$1.log"
    for history in "$1".data.java/*.history; do LITTER+=("/tmp/perf-$(basename "$history" .history).map"); done
}

# holds FILTER OPTION...: that is true of summary's JSON.
holds() {
    "$PERF_JAVA" summary --json "${@:2}" >summary.json || [ $? = 3 ]
    jq -e "$1" summary.json >/dev/null || fail "not $1 in: $(jq -c 'del(.paths) | .methods |= .[:5]' summary.json)"
}

exits_with() {
    run "$PERF_JAVA" "${@:3}"
    [[ $status = "$1" && $output = *$2* ]] || fail "status $status, wanted $1 and '$2' in: $output"
}

@test "a gate fails a job that has grown in one method or in all, and passes another run at another rate" {
    need_perf
    launch v1 -- "$JAVA" Regress v1
    launch v2 -- "$JAVA" Regress v2
    launch v3 -- "$JAVA" Regress v3
    launch again -F 499 -- "$JAVA" Regress v1
    exits_with 3 'Total     grew by*per run*the gate failed: the total' summary --base v1.data -i v3.data --fail-above 10
    holds '.gate.failures | any(.method == "Regress.validate")' --base v1.data -i v2.data --fail-above 10%
    # A loaded machine can slow a whole run by a third.
    exits_with 0 'Gate      passed' summary --base again.data -i v1.data --fail-above 50
    holds '.comparison | .per == "run" and .scale > 1.99 and .scale < 2.01' --base again.data -i v1.data
    exits_with 0 'Total     shrank by' summary --base v3.data -i v1.data --fail-above 10
    holds '.comparison.per == "second" and (.comparison.scale * .base.seconds / .seconds - 1 | fabs) < 1e-6' \
        --base v1.data -i v3.data --per second
}

@test "JVMs are matched by their main class, and --jvm chooses in the base too" {
    need_perf
    # shellcheck disable=SC2016 # for the inner shell
    for name in old new; do launch $name -- sh -c '"$0" Regress v1 200 && "$0" Idle 0' "$JAVA" >/dev/null; done
    launch alone -- "$JAVA" Regress v1 200
    local pid
    pid=$(jq '.jvms[] | select(.main == "Regress").pid' new.data.java/about.json)
    "$PERF_JAVA" flame -i old.data -o old.folded
    for base in old.data old.folded; do
        holds '[.jvms[] | select(.total > 0 and .base_total > 0).name] | contains(["Regress", "Idle"])' --base $base -i new.data
        holds '[.jvms[].name] == ["Regress"]' --base $base -i new.data --jvm "$pid"
    done
    for pair in "old.data new.data" "alone.data new.data" "old.data alone.data"; do
        "$PERF_JAVA" flame --base "${pair% *}" -i "${pair#* }" -o both.folded
        grep -qE '^Regress;pool-1-thread-.;.*;Regress\.(parse|render) [1-9][0-9]* [1-9]' both.folded
        refute grep -E '^[^;]* \([0-9]+\);' both.folded
    done
}

is_recorded() {
    [ -n "$(find . -name "$1.history")" ]
}

@test "with --jvm, only that JVM must have ended for a comparison per run" {
    need_perf
    start_idle
    local lasting=$PID
    start_idle
    local ending=$PID
    spawn record.log "$PERF_JAVA" record -e wall "$lasting" "$ending"
    await is_recorded "$ending"
    sleep 0.5
    kill "$ending"
    await has_ended "$ending"
    sleep 0.3
    kill "$PID"
    wait "$PID"
    holds '.comparison.per == "run"' --base perf.data --jvm "$ending"
    holds '.comparison.per == "second"' --base perf.data --jvm "$lasting"
}

@test "a recording that is made first can be its own base" {
    need_perf
    start_java "${STEADY[@]}" Steady 120 1
    holds '.comparison.per == "second" and .base.total > 0 and (.base.seconds - 0.4 | fabs) < 0.001 and .base.file == .file' \
        -d 0.8 --base-to 0.4 --from 0.4 "$PID"
    "$PERF_JAVA" flame --base-to 0.4 --from 0.4 -o both.html
    grep -qF 'the base to 0.4' both.html
}

@test "the base's range is its own, and the time between segments does not count" {
    cp -r "$STORED/v5/kept" .
    local whole first
    whole=$("$PERF_JAVA" summary --json -i kept)
    first=$("$PERF_JAVA" summary --json -i kept --to 0.3 | jq .total)
    holds ".base.total == $first and .total + $first == $(jq .total <<<"$whole")" -i kept --base-to 0.3 --from 0.3
    holds ".base.total == $first and .total == $first" -i kept --base kept --to 0.3
    local segments=(kept/*.data)
    rm -r "${segments[1]}"*
    holds ".seconds < $(jq .seconds <<<"$whole") - 0.1" -i kept
}

@test "JSON has the figures of the folded stacks, for each event" {
    local input event total
    for choice in combined:{cpu,wall,lock,alloc} leaks:{live,nativemem}; do
        input=$STORED/v5/${choice%:*}.data event=${choice#*:}
        "$PERF_JAVA" flame -e "$event" -i "$input" -o out.folded 2>/dev/null
        total=$(sum_of_counts <out.folded)
        holds ".total == $total and ([.threads[].total] | add) == $total and (.paths | length) > 0" -e "$event" -i "$input"
        jq -r '.methods[] | select(.self > 0) | "\(.name) \(.self)"' summary.json | sort >ours
        perl -ne '$sum{$1} += $2 if /;([^;]*) (\d+)$/; END { print "$_ $sum{$_}\n" for keys %sum }' out.folded | sort | diff - ours
        holds ".total == $total and .unit == $(jq .unit summary.json)" -e "$event" -i out.folded
    done
    holds '.event == null and .unit == "counts" and (.methods | length) == 2' -i out.folded -n 2
}

@test "the bytes or milliseconds of a folded file are as noisy as a recording's" {
    printf '%s\n' 'main;A.a 4200000' 'main;A.b 42000000' >few.folded
    printf '%s\n' 'main;A.a 4200000' 'main;A.b 54600000' >more.folded
    printf '%s\n' 'main;A.a 4200000' 'main;A.b 420000000' >many.folded
    exits_with 0 'passed: noise can explain' summary -e alloc --base few.folded -i more.folded --fail-above 10
    exits_with 3 'Gate      failed' summary -e alloc --base few.folded -i many.folded --fail-above 10
    echo 'main;A.a 1000' >few.folded
    echo 'main;A.a 1300' >more.folded
    exits_with 0 'passed: noise can explain' summary -e lock --base few.folded -i more.folded --fail-above 10
    local input=$STORED/v3/alloc.data noise
    "$PERF_JAVA" flame -i "$input" -o alloc.folded
    noise=$("$PERF_JAVA" summary --json --base "$input" -i "$input" | jq .comparison.noise)
    holds ".comparison.noise == $noise" --base alloc.folded -i "$input"
}

@test "a comparison names the side whose range is empty, and the other events once" {
    for input in "$STORED"/v5/{kept,combined.data}; do
        exits_with 1 "is in the base's selection" summary -i "$input" --base-from 200
        exits_with 1 'is in that selection' summary -i "$input" --base-to 200 --from 200
    done
    "$PERF_JAVA" summary -i "$STORED/v5/combined.data" --base-to 0.5 --from 0.5 >/dev/null 2>log
    [ "$(grep -c 'holds several events' log)" = 1 ]
}

@test "a comparison that cannot be made is refused with the reason" {
    echo 'a;b 1' >in.folded
    for limit in x -1 1e3 '' 10%% nan; do exits_with 2 'takes a percentage' summary --base in.folded -i in.folded --fail-above "$limit"; done
    exits_with 2 'needs something to compare with' summary -i in.folded --fail-above 10
    exits_with 2 '--base-to takes a time' summary -i in.folded --base-to soon
    exits_with 2 '--per takes run' summary --base in.folded -i in.folded --per hour
    exits_with 2 'give --base' flame -i in.folded --per run
    exits_with 2 diff_base flame -i in.folded --base-to 1 -o out.pb.gz
    exits_with 1 'in.folded is no recording' summary --base in.folded -i "$STORED/v3/perf.data" --base-to 1
    exits_with 1 'no length to compare by' summary --base in.folded -i in.folded --per second
    exits_with 1 'cannot judge one event by another' summary --base "$STORED/v3/wall.data" -i "$STORED/v3/alloc.data" --fail-above 10
    exits_with 0 'wall and alloc do not compare' summary --base "$STORED/v3/wall.data" -i "$STORED/v3/alloc.data"
}
