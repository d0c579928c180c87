# shellcheck shell=dash
# The end-to-end tests that can tell most about another machine. Prints TAP.
TEST_JDK=$(dirname "$(dirname "$(find /usr/lib/jvm -path '*/bin/java' | head -n 1)")")
export TEST_JDK BUILD=/test/build
"$TEST_JDK/bin/java" -Xinternalversion | sed 's/^/# /'
cd /test/tests/e2e || exit
bats --tap --timing -f "$(cat /test/only)" map.bats outside.bats record.bats stacks.bats lines.bats thread_names.bats threads.bats \
    waits.bats alloc.bats segments.bats
