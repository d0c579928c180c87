#!/usr/bin/env bash
# Writes /tmp/perf-PID.map, with names as perf-map-agent spells them.
# shellcheck source=bin/perf-java-common.sh
. "$(dirname "$(readlink -f "$0")")/perf-java-common.sh" || exit

begin 'PID [OPTIONS]' "$@"
write_map "${2:-${PERF_MAP_OPTIONS:-}}"
