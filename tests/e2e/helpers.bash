# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests read these variables, and bats sets status and output
# What the end-to-end tests share. They need BUILD, the build directory, and TEST_JDK, a JDK's home.

SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
PERF_JAVA=$BUILD/perf-java
AGENT=$BUILD/libperfmap.so
JAVA=$TEST_JDK/bin/java
JDK=${TEST_JDK_VERSION:-$("$(dirname "${BASH_SOURCE[0]}")/../jdk-version" "$TEST_JDK")}
BATS_TEST_TIMEOUT=180

# The tests read other programs' messages and decimal points. A minimal root has no locales at all.
if compgen -G '/usr/lib/locale/C.[uU]*8' >/dev/null; then export LC_ALL=C.UTF-8; else export LC_ALL=C; fi
unset LANGUAGE
# Debian leaves sysctl out of an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

# The flags that each workload's header asks for.
MANY=(-Xbatch -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m -XX:-UseCodeCacheFlushing)
STACKS=(-XX:CompileCommand=quiet "-XX:CompileCommand=dontinline,Stacks::leaf" "-XX:CompileCommand=dontinline,Stacks::descend")
CHURN=(-XX:+UseSerialGC -Xmx64m -XX:ReservedCodeCacheSize=4m -XX:-TieredCompilation -Xbatch -Dwarmup=12000)
STEADY=(-XX:CompileCommand=quiet "-XX:CompileCommand=dontinline,Steady::down")
EXACT=(-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints)
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# Not under /tmp, which containers hide, and open to the other users that some tests become.
setup() {
    umask 022
    WORK=$(mktemp -d /var/tmp/perf-java-test.XXXXXX)
    chmod 777 "$WORK"
    cd "$WORK" || return
    cp -r "$BUILD/tests/classes" .
    chmod -R a+rX classes
    export CLASSPATH=$WORK/classes HOME=$WORK PERF_PAGER=cat
    unset JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS
    # With this setting, which is Ubuntu's, an ordinary user may read only the memory of descendants.
    if grep -qsx 1 /proc/sys/kernel/yama/ptrace_scope; then
        install -m 755 "$BUILD/tests/libinspectable.so" classes/
        export LD_PRELOAD=$WORK/classes/libinspectable.so
    fi
    STARTED=() LITTER=() LAUNCHER=()
    # Given a pipe, as newer bats leaves it, perf reads that instead of perf.data.
    exec </dev/null
}

teardown() {
    [ -n "${BATS_TEST_COMPLETED:-}${BATS_TEST_SKIPPED:-}" ] || { echo "last output: ${output:-}"; tail -n 20 ./*.log; }
    declare -F before_teardown >/dev/null && before_teardown
    local pid
    for pid in "${STARTED[@]}"; do
        # A pid that has ended may be someone else's by now.
        ! grep -qsz "^HOME=$WORK\$" "/proc/$pid/environ" || kill -KILL "$pid" || true
        wait "$pid" 2>/dev/null || true
        rm -rf /tmp/{perf-"$pid".map,.java_pid"$pid",.attach_pid"$pid",.perf-java-*-"$pid"} /tmp/hsperfdata_*/"$pid"
    done
    unset LD_PRELOAD
    cd / && rm -rf "$WORK" "${LITTER[@]}"
}

fail() {
    echo "$*" >&2
    return 1
}

# refute COMMAND...: it answers no, which is status 1. Any other status is an error, such as grep's for a missing
# file. bats ignores the status of a command that starts with "!".
refute() {
    local answer=0
    "$@" || answer=$?
    [ $answer = 1 ] || fail "status $answer, wanted 1 from: $*"
}

# await COMMAND...: until it succeeds, for two minutes at most.
await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || fail "timed out waiting for: $*" || return
        sleep 0.02
    done
}

has_ended() {
    ! grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

assert_obeys_sigterm() {
    kill "$PID"
    await has_ended "$PID"
}

# spawn LOG COMMAND...: in the background, until the test ends. Sets PID.
spawn() {
    "${@:2}" >"$1" 2>&1 </dev/null 3>&- &
    PID=$!
    STARTED+=("$PID")
}

is_ready_or_ended() {
    grep -qs '^ready' jvm.log || has_ended "$PID"
}

# The JVM queues its code events for this thread, which can fall behind on a busy machine.
has_delivered_events() {
    grep -qs '(Service Thread) S' "/proc/$PID/task"/*/stat
}

# start_java ARGUMENT...: behind LAUNCHER, until it says "ready". Sets PID and MAP.
start_java() {
    rm -f jvm.log
    touch "$WORK/jvm.began"
    spawn jvm.log "${LAUNCHER[@]}" "$JAVA" "$@"
    await is_ready_or_ended
    grep -q '^ready' jvm.log
    local child
    # The JVM is below its launchers, and may have children of its own.
    while [[ $(readlink "/proc/$PID/exe") != */java ]] && child=$(pgrep -P "$PID"); do
        PID=$child
        STARTED+=("$PID")
    done
    [[ $* != *-agentpath:* ]] || await has_delivered_events
    MAP=/tmp/perf-$PID.map
    # Pids come round again, and an earlier process with this one may have left files of another user.
    find /tmp -maxdepth 1 \( -name "perf-$PID.*" -o -name ".java_pid$PID" -o -name ".attach_pid$PID" \
        -o -name ".perf-java-*-$PID" \) ! -newer "$WORK/jvm.began" -exec rm -rf {} + 2>/dev/null || true
}

# start_tomcat FIXTURE
start_tomcat() {
    need_jdk 11
    [ -e /usr/share/java/tomcat10-embed-core.jar ] || skip "needs Debian's libtomcat10-embed-java"
    start_java -cp /usr/share/java/tomcat10-embed-core.jar:/usr/share/java/tomcat10-annotations-api.jar "$SOURCE/tests/e2e/fixtures/$1.java"
}

start_idle() {
    start_java -Xbatch "$@" Idle 120
}

# contain UNSHARE_OPTIONS SHELL_COMMANDS: the next JVM starts in new namespaces, after these commands.
contain() {
    need_root
    # shellcheck disable=SC2206 # the options are words
    LAUNCHER=(unshare $1 sh -ec "$2; exec \"\$@\"" -)
}

# contain_in_root [SHELL_COMMANDS]: the next JVM starts in a root that has only what it needs, and what these add.
contain_in_root() {
    mkdir root
    contain -m "mount -t tmpfs tmpfs root; cd root; ${1:-true}
        for dir in /usr /etc /lib /lib64 /proc /dev /var/cache $TEST_JDK $WORK/classes; do
            [ ! -d \$dir ] || { mkdir -p .\$dir; mount --rbind \$dir .\$dir; }
        done"
    LAUNCHER+=(chroot .)
}

# The next JVM is of a JDK whose LIBJVM is the test's to change.
copy_jdk() {
    need_jdk 11
    cp -rs "$TEST_JDK/." jdk
    cp --remove-destination "$JAVA" jdk/bin/
    cp --remove-destination "$TEST_JDK/lib/libjli.so" jdk/lib/ || skip "this JDK has another layout"
    LIBJVM=$WORK/jdk/lib/server/libjvm.so
    cp --remove-destination "$TEST_JDK/lib/server/libjvm.so" "$LIBJVM"
    JAVA=$WORK/jdk/bin/java
}

has_agent() {
    grep -q libperfmap "/proc/$PID/maps"
}

has_no_agent_thread() {
    refute grep -qs perfmap "/proc/$PID"/task/*/comm
}

# Without it, a late copy counts only when the scheduler happens to let its thread go first.
need_real_time() {
    chrt -f 1 true 2>/dev/null || skip "needs the right to real-time priority"
}

need_root() {
    { [ "$(id -u)" = 0 ] && unshare -m true; } || skip "needs root, with the right to make namespaces"
}

# tracing COMMAND...: with tracefs, which a container lacks and systemd has mounted.
tracing() {
    unshare -m sh -c '[ -e /sys/kernel/tracing/events ] || mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"' - "$@"
}

# blind COMMAND...: without the right to read the memory of PID.
blind() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare -m sh -c 'mount --bind /dev/null "/proc/$0/mem"; exec "$@"' "$PID" "$@"
}

need_jdk() {
    [ "$JDK" -ge "$1" ] || skip "needs JDK $1 or later"
}

need_perf() {
    perf record -q -B --no-bpf-event -e cpu-clock -o probe.data -- true 2>/dev/null || skip "perf cannot record here; see kernel.perf_event_paranoid"
}

# For a test that samples as another user. Debian's and Ubuntu's kernels refuse that by default.
need_sampling_for_users() {
    [ "$(sysctl -n kernel.perf_event_paranoid)" -le 2 ] || skip "needs a kernel.perf_event_paranoid of 2 or less"
}

# allowed_cpu INDEX: of those that this process may run on, which need not begin with CPU 0.
allowed_cpu() {
    INDEX=$1 perl -ne 'print +(map { /(\d+)-(\d+)/ ? $1 .. $2 : $_ } split /,/, $1)[$ENV{INDEX}] if /^Cpus_allowed_list:\s*(\S+)/' /proc/self/status
}

# sum_of_counts: of the folded stacks on standard input. mawk's print and %d both fail above 2^31.
sum_of_counts() {
    awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# fails_with PATTERN COMMAND...: status 1, and one line of explanation.
fails_with() {
    run "${@:2}"
    [[ $status = 1 && $output = *$1* && $output != *$'\n'* ]] || fail "status $status, wanted '$1' in: $output"
}

assert_unharmed() {
    refute has_ended "$PID"
    # Under -Xcheck:jni, JDK 8's own launcher draws a warning about CallStaticObjectMethod.
    refute grep -P 'Full thread dump|got SIGQUIT|fatal error|in native method(?!.*CallStaticObjectMethod)|JNI local refs' jvm.log
}

# shellcheck disable=SC2120 # a contained JVM's test gives the inner pid
assert_no_litter() {
    local found
    found=$(find "/proc/$PID/root/tmp/" "/proc/$PID/root/var/tmp/" "/proc/$PID/cwd/" -maxdepth 1 \
        \( -name ".perf-java-*-${1:-$PID}" -o -name ".attach_pid${1:-$PID}" -o -name "perf-${1:-$PID}.map.*" \))
    [ -z "$found" ] || fail "left behind: $found"
}

# Sorted, disjoint, in bare hex and valid UTF-8, with a newline at the end.
assert_well_formed() {
    perl -ne 'no warnings; utf8::decode($_) && /^([0-9a-f]+) ([0-9a-f]+) [^\x00-\x1f\x{d800}-\x{dfff}]{3,}\n/ && hex($1) >= $end && hex($2)
        or die "bad line $.: $_"; $end = hex($1) + hex($2); END { $? ||= !$end }' "$1"
}

assert_maps_idle() {
    run "$PERF_JAVA" map "$@" "$PID"
    [[ $status = 0 && ${lines[-1]} = "$MAP" ]] || fail "status $status: $output"
    assert_well_formed "$MAP"
    grep -q ' Idle\.work$' "$MAP"
    assert_unharmed
}

# assert_maps_from_outside REASON OPTION...: with one line that says why.
assert_maps_from_outside() {
    assert_maps_idle "${@:2}"
    [[ ${#lines[@]} = 2 && ${lines[0]} = *$1*"comes from its memory"* ]] || fail "wanted '$1' in: $output"
}

has_phase_after() {
    grep -oP 'Phase\K\d+' "$2" | awk -v last="$1" '$1 > last { found = 1 } END { exit !found }'
}

# assert_follows_churn MAP: it gets a phase that has yet to begin. Any one phase can fall between two writes.
assert_follows_churn() {
    await has_phase_after $(($(grep -c ^phase jvm.log) + 1)) "$1"
}

# Nothing was sent to the JVM, or loaded into it.
assert_untouched() {
    refute has_agent
    refute grep -qs 'Attach Listener' "/proc/$PID"/task/*/comm
    assert_no_litter
    assert_unharmed
}

# at_least PERCENT PART WHOLE: of a whole that is large enough to tell.
at_least() {
    echo "$2 of $3"
    [ "$3" -ge 100 ] && awk "BEGIN { exit !($2 * 100 >= $1 * $3) }"
}

# assert_churn_named NAMED ALL: from outside, code that is freed before the first look at it has no name. That can cost
# a recording its first 40 ms, however short it is.
assert_churn_named() {
    at_least 97 $(($1 + 40)) "$2"
}

anonymous_memory() {
    awk '/^Anonymous:/ { printf "%.0f\n", $2 * 1024 }' "/proc/$PID/smaps_rollup"
}

agent_status() {
    "$PERF_JAVA" check --json "$PID" | jq -r ".agent.$1"
}

# count PATTERN FOLDED_FILE: the samples of the stacks that match a Perl pattern.
count() {
    PATTERN=$1 perl -ne '$sum += $1 if /$ENV{PATTERN}/ && / (\d+)$/; END { print $sum + 0 }' "$2"
}

# share_at_least PERCENT PART_PATTERN WHOLE_PATTERN FOLDED_FILE
share_at_least() {
    at_least "$1" "$(count "^(?=.*$3).*$2" "$4")" "$(count "$3" "$4")"
}

# assert_near PERCENT WANTED FOUND
assert_near() {
    echo "$3, wanted $2"
    [ $(($3 * 100)) -ge $(($2 * (100 - $1))) ] && [ $(($3 * 100)) -le $(($2 * (100 + $1))) ]
}

# assert_bursts PATTERN SIZE OTHER_PATTERN OTHER_SIZE: of a program that makes so many events of each kind in turn.
# A recording begins and ends anywhere in that cycle, so out.folded can be off by one burst, however few it holds.
assert_bursts() {
    local found wanted
    found=$(count "$1" out.folded) wanted=$(($(count "$3" out.folded) * $2 / $4))
    echo "$found, wanted $wanted"
    [[ $found -ge $((2 * $2)) && $(((found > wanted ? found - wanted : wanted - found) - $2)) -le $((found / 10)) ]]
}

# recorded_time [RECORDING...]: in milliseconds. It exceeds -d by as long as the command was kept from a CPU at the end.
recorded_time() {
    local recordings=("${@:-perf.data}")
    jq -s 'map((.end / 1e6 | floor) - (.start / 1e6 | floor)) | add' "${recordings[@]/%/.java/about.json}"
}

# account LABEL: the count on that line of record's closing report, in $output.
account() {
    sed -n "s/^ *$1  *\([0-9]*\) .*/\1/p" <<<"$output"
}

# check_phases CHURN_LOG: reads "TIME NAME" for each sample of Churn's main thread in generated code.
check_phases() {
    perl -ne 'if ($ARGV ne "-") { push @phases, [$1, $2 / 1e9, $3 / 1e9] if /^phase (\d+) (\d+) (\d+)/; next }
        my ($time, $name) = /(\d+\.\d+):? +(.*)/ or next;
        my ($phase) = grep { $_->[1] <= $time && $time <= $_->[2] } @phases or next;
        if ($name =~ /Phase(\d+)\./) { $1 == $phase->[0] ? $right++ : die "$name in phase $phase->[0]\n" }
        elsif ($name =~ /unknown/) { $unnamed++ }
        END { print $right + 0, " ", $right + $unnamed, "\n" }' "$1" -
}
