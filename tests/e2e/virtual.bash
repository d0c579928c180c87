# shellcheck shell=bash
# For tests of virtual threads. Load it after helpers.bash.

# The workloads in tests/java21 need JDK 21, which the build may lack. So the JDK under test compiles them, once for
# each state of the sources. Prints the directory of the classes.
compile_java21() {
    local classes draft
    classes=$BUILD/tests/classes21/$JDK-$(cat "$SOURCE"/tests/java21/*.java | cksum | cut -d' ' -f1)
    if [ ! -d "$classes" ]; then
        mkdir -p "${classes%/*}"
        draft=$(mktemp -d "$classes.XXXXXX")
        "$TEST_JDK/bin/javac" -J-XX:TieredStopAtLevel=1 -nowarn -d "$draft" "$SOURCE"/tests/java21/*.java >&2 || return
        mv -T "$draft" "$classes" 2>/dev/null || rm -rf "$draft"
    fi
    echo "$classes"
}

# start_java21 ARGUMENT...: start_java, for those workloads.
start_java21() {
    need_jdk 21
    local classes
    classes=$(compile_java21)
    cp -r "$classes/." "$WORK/classes"
    chmod -R a+rX "$WORK/classes"
    start_java "$@"
}

# assert_holder WAITERS PATTERN: the row that leads the holders of their locks, in perf.data.
assert_holder() {
    "$PERF_JAVA" summary -e lock -i perf.data --thread "$1" | grep -A2 '^Holders' | tail -n 1 | tee -a holders.log | grep -qE "$2"
}
