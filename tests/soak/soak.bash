# shellcheck shell=bash
# What the full soak and the short one share. Load tests/e2e/helpers.bash first.

SOAK_SEED=${SOAK_SEED:-1}

# Prints those of G1, Parallel and Z that this JDK has.
collectors() {
    local collector
    for collector in G1 Parallel Z; do
        ! "$JAVA" -XX:+UnlockExperimentalVMOptions "-XX:+Use${collector}GC" -Xmx256m -version &>/dev/null || echo "$collector"
    done
}

# The kinds that the agent and the attach protocol open. The JVM opens and closes its own files at any time.
descriptors() {
    find "/proc/$PID/fd" -mindepth 1 -printf '%l\n' 2>/dev/null | grep -cE '^socket:|eventfd|/\.?perf-[^/]*$|/\.perf-java-' || true
}

holds_nothing_of_ours() {
    [ "$(descriptors)" -le "$1" ] && ! grep -qs '^perfmap ' "/proc/$PID"/task/*/comm
}

# Such as the perf of a killed `record`.
no_strays() {
    ! grep -lsz "^SOAK_TARGET=$WORK\$" /proc/[0-9]*/environ | grep -q .
}

# soak CALLS COLLECTOR JAVA_ARGUMENT...: one JVM, from start to end.
soak() {
    local began=$SECONDS records=1 seed before summary
    seed=$(($(cksum <<<"$SOAK_SEED ${*:2}" | cut -d" " -f1) % 100000000)) # another mix for each JVM
    if ! perf_can_record; then
        records=0
        echo "# no records: perf cannot record here; see kernel.perf_event_paranoid" >&3
    fi
    start_java -Xcheck:jni -XX:+UnlockExperimentalVMOptions "-XX:+Use$2GC" -Xmx256m \
        "-javaagent:$BUILD/tests/redefiner.jar=$SOAK_SEED" "${@:3}"
    "$PERF_JAVA" attach "$PID" load "$BUILD/tests/libguest.so" true listen
    await grep -q '^redefined ' jvm.log
    before=$(descriptors)

    summary=$(SOAK_TARGET=$WORK "$SOURCE/tests/soak/calls" "$PID" "$1" $seed $records $((JDK >= 11))) || {
        head -n 60 hs_err_pid* 2>/dev/null
        fail "under $2, with SOAK_SEED=$SOAK_SEED"
    }
    await no_strays
    await holds_nothing_of_ours "$before"
    "$PERF_JAVA" map --inline --timeout 60 "$PID"
    assert_well_formed "$MAP"
    [ "$(awk '/libperfmap/ && $2 ~ /x/' "/proc/$PID/maps" | wc -l)" = 1 ] || fail "the agent was not loaded exactly once"
    assert_unharmed
    refute grep -E '^(Exception in thread|libperfmap:)' jvm.log

    # The JVM ends in good order with the agent active.
    local status=0
    kill "$PID"
    await has_ended "$PID"
    wait "$PID" || status=$?
    [ $status = 143 ] || fail "the JVM ended with status $status"
    echo "# JDK $JDK, $2: $summary; $(grep -c '^redefined ' jvm.log) redefinitions, $((SECONDS - began)) s" >&3
}

perf_can_record() {
    perf record -q -B --no-bpf-event -e cpu-clock -o probe.data -- true 2>/dev/null
}

soak_javac() {
    soak "$1" "$2" Javac 3600
}

# A small code cache, so that addresses are used again.
soak_churn() {
    soak "$1" "$2" -XX:ReservedCodeCacheSize=8m -XX:-TieredCompilation Churn 3600 100
}
