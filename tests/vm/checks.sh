# shellcheck shell=dash
# Runs the checks of an x86-64 machine, and prints TAP. Usage: checks.sh NAME..., where each NAME.sh beside this file has some.
export CLASSPATH=/test/build/tests/classes PATH="/test/build:$PATH"
# Emulated, C2 would compile for minutes.
JAVA="$(echo /usr/lib/jvm/*/bin/java | cut -d' ' -f1) -XX:+UseSerialGC -XX:TieredStopAtLevel=1"

tests=0
# check NAME COMMAND...
check() {
    echo "$1" | grep -qE "$(cat /test/only)" || return 0
    name=$1 tests=$((tests + 1)) result=ok
    shift
    "$@" >log 2>&1 || result='not ok'
    echo "$result $tests - $name"
    sed 's/^/# /' log
}

as_root() {
    sh -c "$*"
}

as_nobody() {
    su nobody -c "$*"
}

# await SECONDS COMMAND...
await() {
    local deadline=$(($(date +%s) + $1))
    shift
    until "$@"; do
        [ "$(date +%s)" -lt $deadline ] || { echo "gave up waiting for: $*" && return 1; }
        sleep 0.2
    done
}

# start_java RUNNER ARGUMENT...: in place of the JVM before. Sets jvm.
start_java() {
    local runner="$1"
    shift
    stop_java
    "$runner" "echo \$\$; exec $JAVA $*" >jvm.log 2>&1 &
    await 600 grep -qs ready jvm.log
    jvm=$(head -n 1 jvm.log)
}

stop_java() {
    [ -z "${jvm:-}" ] || kill -KILL "$jvm"
    jvm=
    rm -f jvm.log
}

# count PATTERN: the weight of the stacks in out.folded that match.
count() {
    grep -E "$1" out.folded | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

for group in "$@"; do
    # shellcheck source=/dev/null
    . "/test/tests/vm/$group.sh"
done
echo "1..$tests"
