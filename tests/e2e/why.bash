# shellcheck shell=bash
# What `why` says, in why.json.

# ask_why ARGUMENT...
ask_why() {
    "$PERF_JAVA" why --json "$@" >why.json
    jq -r '.findings[] | "\(.id) \(.from) \(.to) \(.method) \(.culprit.thread) \(.culprit.method)"' why.json | tee findings.log
}

# assert_finding SELECTOR ID METHOD [CULPRIT_THREAD CULPRIT_METHOD]: the selector is 0 for the first finding, or empty for any.
# The machine may be full, so a queue for its CPUs does not count.
assert_finding() {
    jq -e --arg id "$2" --arg method "$3" --arg thread "${4:-}" --arg culprit "${5:-}" \
        "[.findings | map(select(.id != \"cpu_queue\")) | .[$1]] | any(.id == \$id and .method == \$method and
            (\$thread == \"\" or .culprit == {thread: \$thread, method: \$culprit}))" why.json
}

# Each finding's command runs as it stands, and its graph has the finding's method.
assert_next_commands_work() {
    local method next
    while IFS=$'\t' read -r method next; do
        PATH=$(dirname "$PERF_JAVA"):$PATH bash -c "$next -o next.folded" </dev/null
        grep -qF "$method" next.folded || fail "$method is not in: $next"
    done < <(jq -r '.findings[] | select(.id != "cpu_queue") | "\(.method)\t\(.next)"' why.json)
}
