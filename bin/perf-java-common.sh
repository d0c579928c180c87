# shellcheck shell=bash
# What the scripts share. They source it from beside their real path.
set -euo pipefail

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# check_usage SYNOPSIS PATTERN ARGUMENT...: exits on --help, or if the first argument does not match.
check_usage() {
    local usage="Usage: ${0##*/} $1"
    case ${3:-} in
    -h | --help) echo "$usage" && exit 0 ;;
    esac
    [[ ${3:-} =~ $2 ]] || { echo "$usage" >&2 && exit 2; }
}

find_perf_java() {
    local here=${BASH_SOURCE[0]%/*} path
    if [ -n "${PERF_JAVA:-}" ]; then
        type -P "$PERF_JAVA" || die "cannot run PERF_JAVA=$PERF_JAVA; correct it, or unset it"
        return
    fi
    for path in "$here/perf-java" "$here/../build/perf-java" perf-java; do
        type -P "$path" && return
    done
    die "cannot find perf-java; run make, or set PERF_JAVA to its path"
}

# begin SYNOPSIS PID...: sets pid, perf_java, tmp, data and sudo.
begin() {
    check_usage "$1" '^[1-9][0-9]*$' "${@:2}"
    pid=$2
    perf_java=$(find_perf_java)
    tmp=${PERF_JAVA_TMP:-/tmp}
    data=${PERF_DATA_FILE:-$tmp/perf-$pid.data}
    sudo=()
    [ -d "/proc/$pid" ] || die "there is no process $pid; \`perf-java list\` shows the JVMs"
    # A process's root is open to its own user alone, and entering its namespaces takes root.
    sudo_unless test "/proc/$pid/ns/mnt" -ef /proc/self/ns/mnt
}

# sudo_unless PROBE...: without sudo on this machine, the real command is left to say what it lacks.
sudo_unless() {
    if [[ $EUID != 0 && ${#sudo[@]} = 0 ]] && type -P sudo >/dev/null && ! "$@" &>/dev/null; then
        sudo=(sudo)
    fi
}

# Bash before 4.4 takes an empty array for an unset one.
privileged() {
    ${sudo[@]+"${sudo[@]}"} "$@"
}

need_perf() {
    type -P perf >/dev/null || die "cannot find perf; install linux-perf, or linux-tools on Ubuntu"
    sudo_unless perf stat -e cpu-clock -p "$pid" -- true
}

# write_map OPTIONS
write_map() {
    privileged "$perf_java" map --options "legacynames,$1" "$pid" >/dev/null
}

# record_stack PERF_RECORD_OPTION...
record_stack() {
    local seconds=${PERF_RECORD_SECONDS:-15}
    need_perf
    echo "Recording process $pid for $seconds s (PERF_RECORD_SECONDS sets the time)"
    privileged perf record --no-bpf-event -F "${PERF_RECORD_FREQ:-99}" -o "$data" -g -p "$pid" "$@" -- sleep "$seconds"
    write_map "${PERF_MAP_OPTIONS:-}"
}
