#!/usr/bin/env bats
# The recipes of docs/containers.md, with the user and the capabilities that a runtime makes of them.

load ../helpers
load remedies

POD_USER=(--reuid 1000 --regid 1000 --clear-groups)

start_pod() {
    need_perf
    need_paranoia
    contain "-pfm --mount-proc" "mount -t tmpfs tmpfs /tmp"
    LAUNCHER+=(setpriv "${POD_USER[@]}" --inh-caps=-all --bounding-set=-all --no-new-privs)
    start_java "${STACKS[@]}" Stacks 120 3
    cp "$PERF_JAVA" .
}

# recipe HEADING: that section of the manual.
recipe() {
    sed -n "/^### $1\$/,/^##/p" "$SOURCE/docs/containers.md"
}

# in_sidecar HEADING COMMAND...: under that section's securityContext. A runtime fills the bounding set, and no
# ambient one, so only root and files with capabilities get any.
in_sidecar() {
    local context added options
    context=$(recipe "$1")
    added=$(sed -n 's/.*add: \[\(.*\)\].*/\L\1/p' <<<"$context" | tr -d ' ')
    options=(--inh-caps=-all "--bounding-set=-all${added:+,+${added//,/,+}}")
    grep -q 'runAsUser: 0' <<<"$context" || options+=("${POD_USER[@]}")
    grep -q 'allowPrivilegeEscalation: true' <<<"$context" || options+=(--no-new-privs)
    nsenter -p -t "$PID" unshare -m --mount-proc sh -ec 'mount -t tmpfs tmpfs /tmp; exec "$@"' - \
        setpriv "${options[@]}" env "${@:2}"
}

# assert_profiles HEADING: what each recipe gives.
assert_profiles() {
    in_sidecar "$1" ./perf-java list | grep -q Stacks
    in_sidecar "$1" ./perf-java threads Stacks | grep -q 'Stacks\.main'
    in_sidecar "$1" ./perf-java map --agent Stacks
    run in_sidecar "$1" ./perf-java flame -d 2 -F 2999 -o out.folded Stacks
    [ "$status" = 0 ]
    share_at_least 95 'JavaMain;.*;Stacks\.main;' '^main;' out.folded
    assert_unharmed
}

# assert_lacks_nothing HEADING: after assert_profiles.
assert_lacks_nothing() {
    [[ $output != *CAP_* ]]
    run in_sidecar "$1" ./perf-java check 1
    [[ $status = 0 && $output != *CAP_* ]]
    in_sidecar "$1" "PATH=$WORK:$PATH" ./perf-java record -d 0.3 1 -- -T
}

@test "a sidecar that runs as root has all it needs" {
    start_pod
    assert_profiles 'As root'
    assert_lacks_nothing 'As root'
}

@test "a sidecar of the JVM's user gets its capabilities only from the file, and check says so" {
    local heading="As the JVM's user, with capabilities"
    start_pod
    says "warning *CAP_PERFMON*no effect*run as root*setcap" in_sidecar "$heading" ./perf-java check 1
    cp "$(command -v perf)" .
    sh -ec "$(recipe "$heading" | sed -n 's/^RUN //p' | sed 's,/usr[a-z/]*bin/,./,g')"
    assert_profiles "$heading"
    assert_lacks_nothing "$heading"
}

@test "a sidecar of the JVM's user profiles without any capability, and each remedy asks for root" {
    local heading="As the JVM's user, without capabilities"
    start_pod
    if grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope; then
        says 'using frame pointers' in_sidecar "$heading" ./perf-java flame -d 2 -F 2999 -o out.folded Stacks
    else
        assert_profiles "$heading"
    fi
    in_sidecar "$heading" prlimit --memlock=65536 ./perf-java check 1 >said
    echo "$output" >>said
    [ "$(grep -c CAP_ said)" -ge 5 ]
    refute grep -P '^(?!.*run as root).*CAP_' said
}
