# shellcheck shell=bash
# Bash completion for perf-java. Commands and options come from its --help, and pids from `perf-java list`.

_perf_java_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$word")
}

_perf_java_pids() {
    "$program" list 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }'
}

# The placeholder that --help shows for an option's value, such as FILE. Empty for a flag.
_perf_java_placeholder() {
    awk -v option="$1" '/^ +-/ { sub(/,$/, "", $1); long = $1 ~ /^--/ ? 1 : 2
        if (($1 == option || $long == option) && $(long + 1) ~ /^[A-Z]+$/) print $(long + 1) }' <<<"$help"
}

# Where nothing is offered, Bash completes file names.
_perf_java() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 help i operands=0
    COMPREPLY=()
    if [[ $COMP_CWORD = 1 || ($COMP_CWORD = 2 && $previous = help) ]]; then
        _perf_java_offer "$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }') --help --version"
        return
    fi
    help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null) || return 0

    # Bash splits --name=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) return ;;
        -p | --pid | --map) operands=1 ;&
        -*) [[ -z $(_perf_java_placeholder "${COMP_WORDS[i]}") ]] || i=$((i + 1)) ;;&
        -*) [[ ${COMP_WORDS[i]-} != = ]] || i=$((i + 1)) ;;
        *) operands=$((operands + 1)) ;;
        esac
    done

    case $(_perf_java_placeholder "$previous") in
    FILE | PROGRAM) ;;
    PID) _perf_java_offer "$(_perf_java_pids)" ;;
    MODE) _perf_java_offer "$(sed -n "/^ *$previous MODE/{n;p}" <<<"$help" | sed 's/(default)\|,\| or / /g')" ;;
    UNIT) _perf_java_offer 'run second' ;;
    EVENT)
        mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" \
            -W "$(sed -n 's/^ *any of //p' <<<"$help" | sed 's/(default)\|,/ /g')" -- "${word##*,}")
        ;;
    ?*) compopt +o default 2>/dev/null || true ;;
    *)
        if [[ $word = -* ]]; then
            _perf_java_offer "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
        elif [[ $help = *TARGET...* || ($operands = 0 && $help = *TARGET*) ]]; then
            _perf_java_offer "$(_perf_java_pids)"
        elif [[ $operands = 1 && ${COMP_WORDS[1]} = attach ]]; then
            _perf_java_offer "$(sed -n 's/.* attach TARGET //p' <<<"$help" | tr '|' '\n' | awk '$1 != "false" { print $1 }')"
        fi
        ;;
    esac
}

complete -o default -F _perf_java perf-java
