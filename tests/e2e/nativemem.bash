# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the tests read these variables, and end_recording sets status
# What the tests of -e nativemem share. Load helpers and alloc first.

# Each leaks so much that it has 80% even if the decoys are caught with all that they ever hold.
DEFLATERS=(-XX:+UseSerialGC -Xmx32m -Dleaks=1000 NativeLeak 600)
BUFFERS=(-XX:+UseSerialGC -Xmx32m -XX:MaxDirectMemorySize=1g -Ddirect -Dleaks=400 NativeLeak 600)
DEFLATER_LEAK='^main;.*;NativeLeak\.main;NativeLeak\.serve;NativeLeak\.exportReport;.*;Java_java_util_zip_Deflater_init;deflateInit2_;.*alloc \d+$'

is_recording() {
    compgen -G 'perf.data.*.new.java/about.json' >/dev/null || has_ended "$RECORDER"
}

# record_leak COMMAND...: from before the JVM begins to leak until it has. Sets status and output.
record_leak() {
    start_recording "$@"
    await is_recording
    touch go
    await grep -q ^leaked jvm.log
    kill -INT "$RECORDER"
    end_recording
    rm go
    [ "$status" = 0 ]
}

# assert_finds_leak PATTERN: in out.folded, with its share and its bytes.
assert_finds_leak() {
    share_at_least 80 "$1" . out.folded || fail "$(awk '{ print $NF, $0 }' out.folded | sort -nr | head -n 5)"
    assert_near 20 "$(sed -n 's/^leaked //p' jvm.log)" "$(count "$1" out.folded)"
}
