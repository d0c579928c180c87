#!/usr/bin/env bats
# Remedies for command lines, for files that cannot be read or written, and those of the scripts.

load ../helpers
load remedies

@test "each misuse, mended as it says" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 1
    echo '1000 10 A.b' >m
    echo 0x1001 >text
    echo 't;a 1' >in.folded
    local wrong remedy right quick="-d 0.1 $PID"
    # shellcheck disable=SC2086 # the arguments are words
    while IFS='|' read -r wrong remedy right; do
        run "$PERF_JAVA" $wrong <m
        [[ $status = 2 && $output = *"$remedy"* ]] || fail "$wrong: $status $output"
        "$PERF_JAVA" $right <m
    done <<END
nosuch|see \`perf-java --help\`|--help
map --nosuch|see \`perf-java map --help\`|map --help
map|by its pid, main class or jar|map $PID
map -p $PID -p $PID|give it once|map -p $PID
map --options msig --options unfold $PID|with commas|map --options msig,unfold $PID
map --timeout soon $PID|such as 5 or 0.5|map --timeout 5 $PID
map --options stop $PID|only options that shape the map|map --options msig $PID
map --options interval=x $PID|interval=1 or interval=0.5|map --options interval=0.5 $PID
map --options maxmem=63k $PID|at least 64k|map --options maxmem=64k $PID
map --options file=5% $PID|%p for the pid and %% for a percent sign|map --options file=5%%-%p $PID
map --no-agent --options file=x $PID|use -o|map --no-agent -o x $PID
map -o x --options file=x $PID|use file= without -o|map --options file=x $PID
attach $PID|perf-java attach 1234 threaddump|attach $PID threaddump
record -o - $quick|give -o the name of a file|record -o out.data $quick
record --stacks all $quick|auto, fp, copy or none|record --stacks none $quick
record --stack-size 1 $quick|from 64 to|record --stack-size 64 $quick
record --sample-cpu $quick|options go after --|record $quick -- --sample-cpu
record $PID -- sleep 1|set the time with -d|record $quick
record $PID -- --sample-cpu -- sleep 1|set the time with -d|record $quick -- --sample-cpu
flame -i in.folded -o x.svg|.html for a flame graph|flame -i in.folded -o x.html
flame -i in.folded --marks|name the output .folded or -|flame -i in.folded --marks -o -
flame -i in.folded $PID|either -i FILE or something to record|flame -i in.folded
flame -d 0.1|need a TARGET|flame -d 0.3 $PID
symbolize|or give --map FILE|symbolize --map m
symbolize --lenient $PID|given with --map|symbolize --lenient --map m
symbolize --map m $PID text|either TARGET or --map FILE|symbolize $PID text
symbolize --map -|cannot both|symbolize --map - text
tidy|or - for standard input|tidy -
END
    [ -s "5%-$PID" ]

    run "$PERF_JAVA" map --options nosuch "$PID"
    local option options
    options=$(sed 's/.*; use //; s/;.*//; s/,\| or//g; s/SECONDS/1/; s/PATH/x/; s/SIZE/64m/' <<<"$output")
    [ "$(wc -w <<<"$options")" -ge 14 ]
    for option in $options; do "$PERF_JAVA" map --options "$option" "$PID"; done
}

@test "a JFR file, a pprof file and other gzipped input are named, with the way on" {
    cp -r "$SOURCE"/tests/recordings/v4/perf.data* .
    "$PERF_JAVA" flame -o profile.pb.gz
    printf 'FLR\0\0\2\0\1' >profile.jfr
    gzip -k profile.jfr perf.data
    echo 'a;b 1' | gzip >stacks.gz
    for command in flame 'flame -o out.pb.gz' 'summary --lines' why report; do
        read -ra words <<<"$command"
        fails_with "is a pprof file*go tool pprof" "$PERF_JAVA" "${words[@]}" -i profile.pb.gz
        fails_with "is a JFR file*JMC" "$PERF_JAVA" "${words[@]}" -i profile.jfr
    done
    fails_with "is a JFR file" "$PERF_JAVA" summary --base profile.jfr.gz
    for packed in stacks.gz perf.data.gz; do
        fails_with "unpack it with gunzip" "$PERF_JAVA" summary -i $packed
    done
    gunzip stacks.gz
    "$PERF_JAVA" summary -i stacks
}

@test "text that cannot be read" {
    echo 't;a 1' | iconv -t UTF-16 >wide
    fails_with "save it as UTF-8 text" "$PERF_JAVA" flame -i wide
    iconv -f UTF-16 -t UTF-8 wide >narrow
    "$PERF_JAVA" flame -i narrow
    fails_with "check the path" "$PERF_JAVA" flame -i Narrow

    echo 'main;run;work' >stacks
    fails_with "or lines like" "$PERF_JAVA" flame -i stacks
    cut -d'`' -f2 <<<"$output" >stacks
    "$PERF_JAVA" flame -i stacks

    echo '1000 A.b' >in.map
    fails_with "make it START SIZE NAME" "$PERF_JAVA" tidy in.map
    echo '1000 10 A.b' >in.map
    "$PERF_JAVA" tidy in.map
}

@test "a recording that is missing, damaged or someone else's" {
    need_perf
    become_user
    start_java "${STACKS[@]}" Stacks 120 1
    fails_with "name a recording with -i, or make one with" "$PERF_JAVA" report -- --stdio
    echo text >perf.data
    fails_with "make one with \`perf-java record\`" "$PERF_JAVA" report -- --stdio
    "$PERF_JAVA" record -d 0.2 "$PID"
    says Stacks. "$PERF_JAVA" report -- --stdio

    fails_with "run as the user who recorded it" "${AS_USER[@]}" ./perf-java report -- --stdio
    cp -r perf.data.java parts
    chmod a+r perf.data
    local closed
    for closed in perf.data.java perf.data.java/{"$PID.history",native.names}; do
        chmod -R a+rX perf.data.java
        chmod go= "$closed"
        fails_with "cannot read $closed*run as the user who recorded it" "${AS_USER[@]}" ./perf-java flame
    done
    rm -r perf.data.java
    touch perf.data.java
    fails_with "move it away, or copy the recording's own there" "$PERF_JAVA" flame
    rm perf.data.java
    "$PERF_JAVA" flame
    mv parts perf.data.java
    chmod go= perf.data
    fails_with "run as its owner or as root" "${AS_USER[@]}" ./perf-java flame
    "$PERF_JAVA" flame

    mkdir copy
    cp -r perf.data perf.data.java copy
    truncate -s 120 copy/perf.data
    fails_with "copy or record it again" "$PERF_JAVA" flame -i copy/perf.data
    head -c -5000 perf.data >copy/perf.data
    warns "cut short or damaged" "" "$PERF_JAVA" flame -i copy/perf.data
    cp perf.data copy
    cured "$PERF_JAVA" flame -i copy/perf.data
    local part
    for part in perf.data.java/{native.names,"$PID.history"}; do
        echo damage >"copy/$part"
        fails_with "copy it again, or remove it" "$PERF_JAVA" flame -i copy/perf.data
        rm "copy/$part"
        "$PERF_JAVA" flame -i copy/perf.data
        cp "$part" "copy/$part"
        says Stacks.leaf "$PERF_JAVA" flame -i copy/perf.data -o -
    done
}

@test "a recording that has no place, from record and from flame" {
    need_perf
    need_paranoia
    become_user
    start_java "${STACKS[@]}" Stacks 120 1
    local elsewhere="record elsewhere (in another directory, or with \`perf-java record -o FILE\`)"
    local user=("${AS_USER[@]}" "$WORK/perf-java")
    mkdir -m 755 closed
    fails_with "check the path and its permissions, or $elsewhere" env -C closed "${user[@]}" flame -d 0.2 -o ../out.html "$PID"
    env -C closed "${user[@]}" record -d 0.1 -o ../other.data "$PID"
    "${user[@]}" flame -d 0.2 -o out.html "$PID"

    local obstacle
    for obstacle in perf.data perf.data.java perf.data.old perf.data.old.java; do
        rm -rf perf.data*
        mkdir -p "$obstacle/mine"
        fails_with "$obstacle is *; move it, or $elsewhere" "$PERF_JAVA" flame -d 0.2 "$PID"
        mv "$obstacle" "moved-$obstacle"
        "$PERF_JAVA" flame -d 0.2 "$PID"
    done

    local jvm=$PID
    spawn record.log "$PERF_JAVA" record "$jvm"
    await sh -c "'$PERF_JAVA' flame -i perf.data.$PID.new -o - | grep -q Stacks.leaf"
    mkdir -p perf.data.old/mine
    kill "$PID"
    refute wait "$PID"
    PID=$jvm output=$(tail -n 1 record.log)
    [[ $output = *"remove what is there; the new recording is perf.data."*.new ]]
    says Stacks.leaf "$PERF_JAVA" flame -i "${output##* }" -o -
    rm -r perf.data.old
    "$PERF_JAVA" record -d 0.2 "$PID"
}

@test "a full disk under a recording, a report and a map" {
    need_perf
    mkdir small
    cp "$PERF_JAVA" .
    contain -m "mount -t tmpfs -o size=8m tmpfs /tmp; mount -t tmpfs -o size=8m tmpfs small"
    start_java "${STACKS[@]}" Stacks 120 1
    local there=(inside env -C "$WORK/small" "$WORK/perf-java") root=/proc/$PID/root
    fails_with "No space left" cp /dev/zero "$root$WORK/small/filler"
    run "${there[@]}" flame -d 0.2 -o ../out.html "$PID"
    [[ $status = 1 && $output = *"free some space, or record elsewhere"* ]]
    rm "$root$WORK/small/filler"
    "${there[@]}" flame -d 0.2 -o ../out.html "$PID"

    fails_with "No space left" cp /dev/zero "$root/tmp/filler"
    fails_with "make room there, or use \`perf-java flame\`" "${there[@]}" report -- --stdio
    says Stacks.leaf "${there[@]}" flame -o -
    fails_with "free some space, or write one map elsewhere with \`perf-java map -o FILE\`" "$PERF_JAVA" map --options interval=9 "$PID"
    "$PERF_JAVA" map -o one.map "$PID"
    rm "$root/tmp/filler"
    "$PERF_JAVA" map --options interval=9 "$PID"
    says Stacks. "${there[@]}" report -- --stdio

    inside mount -t tmpfs -o ro tmpfs /tmp
    fails_with "in /tmp*make it writable, or use \`perf-java flame\`" "${there[@]}" report -- --stdio
    says Stacks.leaf "${there[@]}" flame -o -
    inside mount -o remount,rw /tmp
    says Stacks. "${there[@]}" report -- --stdio
}

@test "a library that is not provably here has names where it ran, and in a recording of ours" {
    need_perf
    need_root
    objcopy --remove-section .note.gnu.build-id "$BUILD/tests/libspin.so" libspin.so
    start_java Native 120 "$WORK/libspin.so"
    await grep -q loaded jvm.log
    perf record -q --no-bpf-event -e cpu-clock -p "$PID" -- sleep 0.3
    "$PERF_JAVA" record -d 0.3 -o again.data "$PID"
    assert_obeys_sigterm
    local elsewhere=(unshare -m sh -ec 'mount --bind /dev/null libspin.so; exec "$@"' - "$PERF_JAVA")
    warns "libspin.so has no names" "where it was made, or record again" "${elsewhere[@]}" flame -o -
    cured "$PERF_JAVA" flame -o -
    [[ $output = *spin_natively* ]]
    cured "${elsewhere[@]}" flame -i again.data -o -
    [[ $output = *spin_natively* ]]
}

# interrupt_top COMMAND...: top ends after the command has run. Sets output.
interrupt_top() {
    local jvm=$PID
    spawn top.log "$PERF_JAVA" top "$jvm" -- --stdio -d 1 -F 500
    await grep -q 'Stacks\.' top.log
    "$@"
    kill "$PID"
    wait "$PID"
    PID=$jvm output=$(<top.log)
}

block_map() {
    rm "$MAP"
    mkdir "$MAP"
}

@test "a map that top cannot give back" {
    need_perf
    start_java "${STACKS[@]}" "-agentpath:$AGENT=msig" Stacks 120 1
    interrupt_top kill -STOP "$PID"
    [[ $output = *"keeps the style"*"map --options STYLE"* ]]
    kill -CONT "$PID"
    refute grep -F 'leaf(' "$MAP"
    "$PERF_JAVA" map --options msig "$PID"
    grep -qF 'leaf(' "$MAP"
    kill "$PID"

    start_java "${STACKS[@]}" Stacks 120 1
    echo '1000 10 foreign' >"$MAP"
    interrupt_top block_map
    local aside
    aside=$(grep -oP 'cannot put.* back.*rename \K\S+' <<<"$output")
    rmdir "$MAP"
    mv "/tmp/$aside" "$MAP"
    [ "$(<"$MAP")" = '1000 10 foreign' ]
}

@test "a map that cannot be written" {
    become_user
    start_idle
    local map=("${AS_USER[@]}" ./perf-java map)
    touch "$MAP"
    fails_with "have its owner or root remove what is there" "${map[@]}" "$PID"
    rm "$MAP"
    "${map[@]}" "$PID"

    mkdir -m 755 closed
    fails_with "check the path and its permissions, or write elsewhere with -o" "${map[@]}" -o closed/map "$PID"
    "${map[@]}" -o open.map "$PID"
    fails_with "give file= a path that the JVM can write" "$PERF_JAVA" map --options file=closed/map "$PID"
    "$PERF_JAVA" map --options file=open.map "$PID"
    chmod 777 closed
    "${map[@]}" -o closed/map "$PID"
}

@test "the scripts' remedies" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 1
    local built=$PERF_JAVA
    export -n PERF_JAVA
    export PERF_JAVA_TMP=$WORK PERF_RECORD_SECONDS=0.2 PERF_RECORD_FREQ=499
    cp -r "$SOURCE/bin" .
    fails_with "create it first" bin/create-links-in links
    mkdir links
    touch links/perf-java-top
    fails_with "move it away first" bin/create-links-in links
    mv links/perf-java-top .
    bin/create-links-in links

    mkdir tools
    ln -s "$(command -v bash)" "$(command -v dirname)" "$(command -v readlink)" tools
    fails_with "run make, or set PERF_JAVA to its path" env PATH=tools links/create-java-perf-map.sh "$PID"
    env PATH=tools PERF_JAVA="$built" links/create-java-perf-map.sh "$PID"
    ln -s "$BUILD" build
    fails_with "correct it, or unset it" env PERF_JAVA=nosuch links/create-java-perf-map.sh "$PID"
    env PATH=tools links/create-java-perf-map.sh "$PID"

    fails_with "or unset it for HTML" env FLAMEGRAPH_DIR=nosuch links/perf-java-flames "$PID" -B -N
    env -u FLAMEGRAPH_DIR links/perf-java-flames "$PID" -B -N
    grep -q LStacks "flamegraph-$PID.html"
}
