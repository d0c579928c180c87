#!/usr/bin/env bats
# perf-java-upload, against a server of our own. The unit tests have the rules for the files that it sends.

load ../helpers

UPLOAD=$SOURCE/bin/perf-java-upload

start_receiver() {
    need_jdk 11
    start_java -XX:TieredStopAtLevel=1 "$SOURCE/tests/e2e/fixtures/Receiver.java"
    PYROSCOPE_URL=$(sed -n 's/^ready //p' jvm.log)
    export PERF_JAVA PYROSCOPE_URL no_proxy=127.0.0.1
}

# The requests since the last call.
new_requests() {
    local seen=0
    [ ! -e seen ] || seen=$(wc -l <seen)
    grep '^[0-9]' jvm.log | tee seen | tail -n +$((seen + 1))
}

@test "each JVM and event is an upload with its service and host, and what goes wrong is told" {
    start_receiver
    cp -r "$SOURCE"/tests/recordings/v5/combined.data* .
    jq '.host = "web 1" | .jvms[0].main = "a.Shop$Main{x=1}" | .jvms[1].main = "b.jar"' combined.data.java/about.json >about
    mv about combined.data.java/about.json
    run "$UPLOAD" combined.data
    [[ $status = 0 && -z $output ]]
    diff <(new_requests | sort) <(printf '200 name=%s{host=web_1}&format=pprof null\n' a.Shop_Main_x_1_ b.jar)
    "$PERF_JAVA" flame -i combined.data -e cpu --for-upload -o cpu.pb.gz | cut -f 1 | diff - <(printf 'cpu.%s.pb.gz\n' 1 2)
    cmp cpu.1.pb.gz body-1
    cmp cpu.2.pb.gz body-2

    echo 'header = "X-Scope-OrgID: team"' >curl.conf
    PYROSCOPE_URL+=/busy/ PYROSCOPE_SERVICE=shop PYROSCOPE_EVENTS=cpu,wall PYROSCOPE_CURL_CONFIG=curl.conf "$UPLOAD" combined.data
    diff <(new_requests) <(printf '%s name=shop{host=web_1}&format=pprof team\n' 429 200 200 200 200)
    zgrep -qa waiting body-6

    run env PYROSCOPE_URL="$PYROSCOPE_URL/strict" "$UPLOAD" combined.data
    [[ $status = 1 && ${#lines[@]} = 2 && $output = *"refused b.jar with status 422: not [1m today"* ]]
    [ "$(new_requests | wc -l)" = 2 ]
    run env PYROSCOPE_URL="$PYROSCOPE_URL/mute" "$UPLOAD" combined.data
    [[ $status = 1 && $(grep -c 'is not sent' <<<"$output") = 1 ]]
    fails_with "does not name a server" env PYROSCOPE_URL= "$UPLOAD" combined.data
    fails_with "no-such.data" "$UPLOAD" no-such.data
    fails_with "events: wall" env PYROSCOPE_EVENTS=page-faults "$UPLOAD" combined.data
    # Nothing to send is no failure.
    run "$PERF_JAVA" flame -i combined.data -e cpu --thread nobody --for-upload -o none.pb.gz
    [[ $status = 0 && $output != *none.* ]]
    [ -z "$(new_requests)" ]
}

@test "as the program of --on-segment, it sends each segment that has samples" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 3
    local jvm=$PID filled
    start_receiver
    "$PERF_JAVA" record --keep 1h --segment 1 -F 199 -o kept -d 2.2 --on-segment "$UPLOAD" "$jvm" 2>record.log
    # On a busy machine, a run can outlast these short segments, and the last of them can be empty.
    refute grep -v 'recording into\|samples in\|takes longer than a segment' record.log
    filled=$(jq -s 'map(select(.samples > 0)) | length' kept/*.java/about.json)
    [[ $filled -ge 2 && $(grep -c '^200 name=Stacks{host=.\+}' jvm.log) = "$filled" ]]
    zgrep -qa 'Stacks\.descend' body-1
}
