#!/usr/bin/env bats
# The man pages and the completion, against --help and the sources.

load helpers

PAGE=$SOURCE/docs/man/perf-java.1.scd

commands() {
    "$PERF_JAVA" --help | awk '/^  [a-z]/ { print $1 }'
}

# option_lines COMMAND: such as "-o, --output FILE".
option_lines() {
    "$PERF_JAVA" "$1" --help | grep -oP '^ +\K(-\w, )?--[a-z-]+( [A-Z]+\b)?'
}

long_options() {
    grep -oP -- '--[a-z][a-z-]*' | sort -u
}

# offers WORD...: the completions of the last word, one a line.
offers() {
    # shellcheck source=bin/perf-java.bash
    . "$SOURCE/bin/perf-java.bash"
    COMP_WORDS=("$PERF_JAVA" "$@") COMP_CWORD=$#
    _perf_java "$PERF_JAVA" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}"
}

@test "every command's --help has examples" {
    [ "$(commands | wc -l)" -ge 11 ]
    for command in $(commands); do
        "$PERF_JAVA" "$command" --help | sed '1,/^Examples:/d' | grep -q "perf-java $command"
    done
}

@test "perf-java(1) has each command, with exactly the options of its --help" {
    diff <(commands) <(sed -n 's/^## //p' "$PAGE")
    for command in $(commands); do
        echo "$command"
        diff <(option_lines "$command" | long_options | grep -vx -e --help) \
            <(awk -v heading="## $command" '/^#/ { inside = $0 == heading } inside' "$PAGE" | long_options)
    done
}

@test "perf-java(1) describes each option, with its letter and its value" {
    diff <(for command in $(commands); do option_lines "$command"; done | sort -u) \
        <(sed -n '/^# OPTIONS/,/^# EXIT/p' "$PAGE" | grep '^\*-' | tr -d '*_' | sort)
}

@test "libperfmap(7) has each option that the agent parses" {
    grep -oP '(^ +\{ |strcmp\(name, )"\K\w+' "$SOURCE/agent/shared/options.c" >names
    grep -qx unfoldall names
    grep -qx maxmem names
    while read -r name; do
        grep -qF "*$name*" "$SOURCE/docs/man/libperfmap.7.scd" || fail "missing: $name"
    done <names
}

@test "perf-java-scripts(1) has each script and each variable that they read" {
    diff <(printf '%s\n' "${SCRIPTS[@]}") <(find "$SOURCE/bin" -type f -perm -100 -printf '%P\n' | LC_ALL=C sort)
    grep -ohP '\$\{?\K(PERF|FLAMEGRAPH)_[A-Z_]+(?=:?[-=+])' "$SOURCE"/bin/* | sort -u >names
    grep -qx PERF_RECORD_SECONDS names
    printf '%s\n' "${SCRIPTS[@]}" | grep -vx perf-java-upload >>names
    while read -r name; do
        grep -qxF "*$name*" "$SOURCE/docs/man/perf-java-scripts.1.scd" || fail "missing: $name"
    done <names
}

@test "perf-java-upload(1) has each variable that the script reads" {
    diff <(grep -oE 'PYROSCOPE_[A-Z_]+' "$SOURCE/bin/perf-java-upload" | sort -u) \
        <(sed -n 's/^\*\(PYROSCOPE_.*\)\*$/\1/p' "$SOURCE/docs/man/perf-java-upload.1.scd" | sort)
}

@test "completion offers each command and its options" {
    diff <(commands) <(offers '' | grep -v '^-')
    [ "$(offers re | xargs)" = 'record report' ]
    for command in $(commands); do
        diff <(option_lines "$command" | long_options) <(offers "$command" -- | sort)
    done
}

@test "completion offers the values of an option, and leaves files and perf's options to Bash" {
    [ "$(offers record --stacks '' | xargs)" = 'auto fp copy none' ]
    [ "$(offers record --stacks = c)" = copy ]
    [ "$(offers summary --per '' | xargs)" = 'run second' ]
    [ "$(offers record -e n)" = nativemem ]
    [ "$(offers flame --event cpu,l | xargs)" = 'cpu,lock cpu,live' ]
    [ "$(offers attach 1 l)" = load ]
    [ "$(offers attach --timeout 3 1 prin)" = printflag ]
    [ -z "$(offers record 1 -- --)" ]
    [ -z "$(offers no-such-command '' 2>&1)" ]
}

@test "completion offers JVMs where a target belongs, and only there" {
    start_idle
    offers map '' | grep -x "$PID"
    offers record -d 5 --jitdump '' | grep -x "$PID"
    offers record --stacks = fp '' | grep -x "$PID"
    offers record 1 '' | grep -x "$PID"
    offers stop -p '' | grep -x "$PID"
    [ -z "$(offers map -o '')$(offers record -d '')$(offers map "$PID" '')$(offers tidy '')" ]
    [ -z "$(offers symbolize --map perf.map '')" ]
}
