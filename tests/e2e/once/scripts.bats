#!/usr/bin/env bats
# The scripts with perf-map-agent's names, through links, and from a path with spaces.

load ../helpers

install_scripts() {
    mkdir "a clone" "a clone/build" links "t m p"
    chmod 777 "t m p"
    cp -r "$SOURCE/bin" "a clone"
    cp "$BUILD/perf-java" "a clone/build"
    "a clone/bin/create-links-in" links
    chmod -R a+rX "a clone" links
    unset JAVA_HOME FLAMEGRAPH_DIR
    export -n PERF_JAVA
    export PATH=$WORK/links:$PATH PERF_JAVA_TMP="$WORK/t m p" PERF_RECORD_SECONDS=0.5 PERF_RECORD_FREQ=499
}

start_busy() {
    need_perf
    install_scripts
    start_java -XX:+PreserveFramePointer "${EXACT[@]}" "${STACKS[@]}" Stacks 120 1
}

# A sudo that grants nothing, and notes what it was asked to run.
mock_sudo() {
    printf '#!/bin/sh\necho "$*" >>%s/sudo.log\nexec "$@"\n' "$WORK" >links/sudo
    chmod 755 links/sudo
}

@test "create-java-perf-map.sh writes perf-map-agent's names, with its options" {
    install_scripts
    start_idle
    [ -z "$(create-java-perf-map.sh "$PID")" ]
    grep -q ' LIdle;::work$' "$MAP"
    PERF_MAP_OPTIONS=sourcepos create-java-perf-map.sh "$PID" msig
    grep -q ' LIdle;::work(J)J$' "$MAP"
    run create-java-perf-map.sh "$PID" nosuch
    [[ $status = 2 && $output = *nosuch* ]]
}

@test "the scripts take perf-java from PERF_JAVA, from beside them, from the build, or from PATH" {
    install_scripts
    local place
    for place in links "a clone/build" "a clone/bin" .; do
        printf '#!/bin/sh\necho "from %s" >&2\n' "$place" >"$place/perf-java"
        chmod +x "$place/perf-java"
    done
    [ "$(PERF_JAVA=./perf-java create-java-perf-map.sh $$ 2>&1)" = "from ." ]
    for place in "a clone/bin" "a clone/build" links; do
        [ "$(create-java-perf-map.sh $$ 2>&1)" = "from $place" ]
        rm "$place/perf-java"
    done
    fails_with "cannot run PERF_JAVA" env PERF_JAVA=./nosuch create-java-perf-map.sh $$
}

@test "the scripts explain misuse before they record" {
    install_scripts
    local script
    for script in links/* "a clone/bin/create-links-in"; do
        run "$script"
        [[ $status = 2 && $output = "Usage: ${script##*/} "* ]]
        [[ $("$script" --help) = "$output" ]]
    done
    fails_with "no process 99999999" perf-java-record-stack 99999999
    fails_with "cannot run /nosuch/stackcollapse-perf.pl" env FLAMEGRAPH_DIR=/nosuch perf-java-flames $$
}

@test "create-links-in replaces links, and no files" {
    install_scripts
    ln -sf /nosuch links/perf-java-top
    "a clone/bin/create-links-in" links
    [ links/perf-java-top -ef "a clone/bin/perf-java-top" ]
    "a clone/bin/create-links-in" "a clone/bin"
    [ ! -L "a clone/bin/perf-java-top" ]
    echo mine >perf-java-flames
    fails_with "not a link" "a clone/bin/create-links-in" .
    [[ $(<perf-java-flames) = mine && ! -e perf-java-top ]]
    fails_with "not a directory" "a clone/bin/create-links-in" nosuch
}

@test "perf-java-record-stack, -report-stack and -top pass on their options, and show Java names" {
    start_busy
    perf-java-record-stack "$PID" -e cpu-clock -B -N
    perf evlist -v -i "t m p/perf-$PID.data" | grep 'cpu-clock.* 499,.*CALLCHAIN'
    PERF_DATA_FILE="my data" PERF_MAP_OPTIONS=msig perf-java-report-stack "$PID" -B -N >report.log
    grep -qF 'LStacks;::leaf(DI)D' report.log
    [ -s "my data" ]
    local jvm=$PID
    spawn top.log env PERF_MAP_OPTIONS=unfoldall perf-java-top "$jvm" --stdio -d 1
    await grep -qF 'LStacks;::leaf->' top.log
    assert_obeys_sigterm
}

@test "perf-java-flames draws HTML by itself" {
    start_busy
    echo mine >victim
    ln -s "$WORK/victim" "t m p/out-$PID.stacks"
    PERF_MAP_OPTIONS=unfoldall perf-java-flames "$PID" -B -N
    grep -q 'LStacks;::leaf' "t m p/out-$PID.stacks"
    grep -qE 'LStacks::descend.*;LStacks::leaf;LStacks::(divide|shift) [0-9]+$' "t m p/out-$PID.collapsed"
    grep -q 'LStacks::leaf' "flamegraph-$PID.html"
    [ "$(<victim)" = mine ]
}

@test "perf-java-flames draws SVG with the scripts in FLAMEGRAPH_DIR" {
    local flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
    [ -f $flamegraph ] || skip "needs flamegraph.pl, from libdevel-nytprof-perl"
    start_busy
    export FLAMEGRAPH_DIR="$WORK/Flame Graph"
    mkdir "$FLAMEGRAPH_DIR"
    install $flamegraph "$SOURCE/tests/e2e/fixtures/stackcollapse-perf.pl" "$FLAMEGRAPH_DIR"
    perf-java-flames "$PID" -B -N
    grep -q '<title>LStacks::leaf ' "flamegraph-$PID.svg"
    PERF_COLLAPSE_OPTS='--all *' PERF_FLAME_OPTS='--title Mine' PERF_FLAME_OUTPUT='my graph.svg' perf-java-flames "$PID" -B -N
    grep -q '^options(--all \*);.*;LStacks::leaf ' "t m p/out-$PID.collapsed"
    grep -q '>Mine<' 'my graph.svg'
}

@test "sudo is for another user's JVM, and never for root" {
    need_root
    need_perf
    install_scripts
    mock_sudo
    LAUNCHER=("${NOBODY[@]}")
    start_java "${STACKS[@]}" Stacks 120 1
    "${NOBODY[@]}" create-java-perf-map.sh "$PID"
    perf-java-report-stack "$PID" -B -N | grep -F 'LStacks;::leaf'
    [ ! -e sudo.log ]
    LAUNCHER=()
    start_idle
    refute "${NOBODY[@]}" create-java-perf-map.sh "$PID"
    grep -q "perf-java map .* $PID\$" sudo.log
}

@test "sudo is for perf only when the kernel refuses the user" {
    need_root
    install_scripts
    mock_sudo
    LAUNCHER=("${NOBODY[@]}")
    start_idle
    install -m 666 /dev/null sudo.log
    local refusal
    for refusal in 0 1; do
        # shellcheck disable=SC2016 # for the mock to expand
        printf '#!/bin/sh\n[ "$1" != stat ] || exit %s\n' $refusal >links/perf
        chmod 755 links/perf
        "${NOBODY[@]}" perf-java-record-stack "$PID"
        [ "$(grep -c '^perf record' sudo.log)" = $refusal ]
    done
}
