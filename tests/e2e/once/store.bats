#!/usr/bin/env bats
# A recording's files: those of another run, those of the user, links, and damage.

load ../helpers
load recording
load remedies

# assert_of_one_jvm RECORDING: its only history is that of the JVM that it describes, and names its samples.
assert_of_one_jvm() {
    local pid
    pid=$(jq '.jvms[].pid' "$1.java/about.json")
    [[ $(echo "$1".java/*.history) = "$1.java/$pid.history" && $(od -An -td4 -j12 -N4 "$1.java/$pid.history" | xargs) = "$pid" ]]
    "$PERF_JAVA" flame -i "$1" -o out.folded 2>flame.log
    refute grep -v 'the counts are' flame.log
}

@test "two flames that end at once in one directory each get their own samples, and store their own files" {
    start_busy
    start_java Calls 120 threads
    local other=$PID selection first
    for selection in '' --thread=. '' --thread=.; do
        spawn first.log "$PERF_JAVA" flame $selection -o first.folded "$JVM"
        first=$PID
        spawn second.log "$PERF_JAVA" flame $selection -o second.folded "$other"
        await shows_code "perf.data.$first.new" Stacks
        await shows_code "perf.data.$PID.new" Calls
        kill -INT "$first" "$PID"
        wait "$first"
        wait "$PID"
        grep -q 'Stacks\.' first.folded
        grep -q 'Calls\.' second.folded
        refute grep 'Calls\.' first.folded
        refute grep 'Stacks\.' second.folded
        assert_of_one_jvm perf.data
        assert_of_one_jvm perf.data.old
    done
}

shows_code() {
    "$PERF_JAVA" flame -i "$1" -o - 2>/dev/null | grep -q "$2\."
}

@test "a recording gets its name even if nobody reads the messages any more" {
    start_busy
    "$PERF_JAVA" record -d 0.5 "$JVM" 2>&1 | true
    assert_of_one_jvm perf.data
}

@test "--keep follows no link that somebody has put in the place of a segment's files" {
    start_busy
    "$PERF_JAVA" record --keep 1h --segment 1 -d 1.3 -o kept "$JVM"
    local first last
    first=$(compgen -G 'kept/*.data' | sort | head -n 1) last=$(compgen -G 'kept/*.data' | sort | tail -n 1)
    # These look like what a killed recorder leaves, and so ask for repair.
    mv "$first.java" elsewhere
    mv "$last" elsewhere/samples
    sed -i 's/"end": [0-9]*/"end": 0/' elsewhere/about.json "$last.java/about.json"
    truncate -s -8 elsewhere/*.history
    rm elsewhere/native.names
    ln -s ../elsewhere "$first.java"
    ln -s ../elsewhere/samples "$last"
    cp -r elsewhere before
    "$PERF_JAVA" record --keep 1 -d 1.5 -o kept "$JVM"
    [ ! -e "$first" ]
    diff -r before elsewhere
}

@test "the user's own files in the directory of a recording are not deleted" {
    start_busy
    mkdir -p x.java/jit
    echo mine | tee x.java/notes.history.txt x.java/jit/Main.java
    fails_with 'x.java is in the way' "$PERF_JAVA" record -d 0.1 -o x "$JVM"
    [ "$(cat x.java/notes.history.txt x.java/jit/Main.java | xargs)" = 'mine mine' ]
}

@test "missing native names are told of, in a recording and in a segment" {
    need_perf
    cp -r "$SOURCE/tests/recordings/v4/." .
    rm kept/000000001002*.java/native.names
    says 'native.names is missing' "$PERF_JAVA" flame -i kept
    : >perf.data.java/native.names
    says 'native.names is missing or empty' "$PERF_JAVA" flame
    rm perf.data.java/native.names
    says 'perf.data.java/native.names is missing' "$PERF_JAVA" flame
    says 'perf.data.java/native.names is missing' "$PERF_JAVA" script
    "$PERF_JAVA" flame -i "$SOURCE/tests/recordings/v1/perf.data" 2>flame.log
    refute grep native.names flame.log
}

# damage NUMBER OFFSET SIZE: writes over some bytes of the sample with that number, in a new perf.data.
damage() {
    local at
    cp "$SOURCE/tests/recordings/v4/perf.data" .
    at=$(perf report -D --disable-order -i perf.data 2>/dev/null | grep -oP '0x\w+(?= \[0x\w+\]: PERF_RECORD_SAMPLE)' | sed -n "$1p")
    printf 'damaged!' | head -c "$3" | dd of=perf.data bs=1 seek=$((at + $2)) conv=notrunc status=none
}

@test "script says that a file is damaged, and shows the samples that are whole" {
    need_perf
    cp -r "$SOURCE/tests/recordings/v4/perf.data.java" .
    local where
    for where in 'with its directory' alone; do
        damage 10 0 4 # its type
        "$PERF_JAVA" script -- -G -F time >rows 2>script.log || fail "$where: $(cat script.log)"
        [[ $(wc -l <rows) = 9 && $(cat script.log) = *'perf.data is cut short or damaged'* ]]
        damage 10 40 8 # the length of its stack
        "$PERF_JAVA" script -- -G -F time >rows 2>script.log || fail "$where: $(cat script.log)"
        [[ $(wc -l <rows) = 9 && $(cat script.log) = *'perf.data is cut short or damaged'* ]]
        truncate -s 300 perf.data
        run "$PERF_JAVA" script
        [[ $status = 1 && $output = *'cut short or damaged'*'holds no samples'* ]]
        rm -rf perf.data.java
    done
}
