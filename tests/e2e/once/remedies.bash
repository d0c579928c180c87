# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests read these variables, and bats sets status and output
# What the tests of remedies share. Each provokes a message, does what it says, and sees the trouble go.

# says PATTERN COMMAND...: it succeeds, and prints this among the rest.
says() {
    run "${@:2}"
    [[ $status = 0 && $output = *$1* ]] || fail "status $status, wanted '$1' in: $output"
}

# cured COMMAND...: it succeeds, and the words of the last "warns" are gone.
cured() {
    run "$@"
    [[ $status = 0 && $output != *"${WARNING:?}"* ]] || fail "status $status, wanted no '$WARNING' in: $output"
}

# warns WARNING REMEDY COMMAND...: it succeeds, but with both in this order.
warns() {
    WARNING=$1
    says "$1*$2" "${@:3}"
}

# A user of this test's own, so that no other process counts against its limits. JVMs start as that user.
become_user() {
    need_root
    cp "$PERF_JAVA" .
    USER_ID=$((1000000 + $$))
    AS_USER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups)
    LAUNCHER=("${AS_USER[@]}")
}

need_paranoia() {
    [ "$(sysctl -n kernel.perf_event_paranoid)" = 2 ] || skip "needs a kernel.perf_event_paranoid of 2"
}

# named_capabilities: those in $output, in the form that with_only takes.
named_capabilities() {
    grep -oP 'CAP_\K\w+' <<<"$output" | tr '[:upper:]' '[:lower:]' | paste -sd,
}

# with_only CAPABILITY,... COMMAND...: as root in a container.
with_only() {
    setpriv --inh-caps=-all "--bounding-set=-all${1:+,+${1//,/,+}}" "${@:2}"
}

# inside COMMAND...: among the JVM's mounts.
inside() {
    nsenter -m -t "$PID" "$@"
}

# finding ID COMMAND...: "LEVEL: FINDING; REMEDY" from a command that ends in perf-java.
finding() {
    "${@:2}" check --json "$PID" | jq -er ".findings[] | select(.id == \"$1\") | \"\(.level): \(.finding); \(.remedy)\""
}

# predicts ID CAUSE: check warns that map will read from outside, and does not fail.
predicts() {
    says "warning: *$2*reads it from outside; " finding "$1" "$PERF_JAVA"
    "$PERF_JAVA" check "$PID" >/dev/null
}
