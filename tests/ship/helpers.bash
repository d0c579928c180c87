# shellcheck shell=bash
# What the tests of installing and packaging share.
# shellcheck source=tests/e2e/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../e2e/helpers.bash"

VERSION=$(sed -n 's/^VERSION := //p' "$SOURCE/Makefile")
SCRIPTS=(create-java-perf-map.sh create-links-in perf-java-flames perf-java-record-stack perf-java-report-stack
    perf-java-top perf-java-upload)

# Sets STAGE, which lasts for the file's tests, and copies the sources to STAGE/clone.
make_clone() {
    STAGE=$(mktemp -d /var/tmp/perf-java-ship.XXXXXX)
    export STAGE
    chmod 755 "$STAGE"
    mkdir "$STAGE/clone"
    tar -C "$SOURCE" --exclude=node_modules -c Makefile agent attach bin docs tests | tar -C "$STAGE/clone" -x
}

# bats 1.8 takes a skip in setup_file for a failure, so setup_file exports SKIP_FILE, the reason, and returns.
eval "common_$(declare -f setup)"
setup() {
    common_setup
    unset LD_PRELOAD # it is built for this machine's glibc, and these tests run other loaders
    [ -z "${SKIP_FILE:-}" ] || skip "$SKIP_FILE"
}

teardown_file() {
    [[ ${STAGE:-} != /var/tmp/perf-java-ship.* ]] || rm -rf "$STAGE"
}

# clone_make ARGUMENT...: as a user would run it, without the settings of the make that runs the tests.
clone_make() {
    env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u BUILD -u PREFIX -u DESTDIR \
        timeout 600 make -s -j"$(nproc)" -C "$STAGE/clone" "$@"
}

# files_in DIRECTORY: relative to it, sorted.
files_in() {
    find "$1" ! -type d -printf '%P\n' | LC_ALL=C sort
}
