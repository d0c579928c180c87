# shellcheck shell=dash
# The end-to-end tests that can tell most about another machine. Prints TAP.
TEST_JDK=$(dirname "$(dirname "$(find /usr/lib/jvm -path '*/bin/java' | head -n 1)")")
export TEST_JDK BUILD=/test/build
"$TEST_JDK/bin/java" -Xinternalversion | sed 's/^/# /'
cd /test/tests/e2e || exit
only=$(cat /test/only)
# bats takes a minute to read a file here, so it gets only those that hold a chosen test.
grep -lE "^@test .*($only)" ./*.bats once/*.bats ../vm/*.bats | xargs bats --tap --timing -f "$only"
