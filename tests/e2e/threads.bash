# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119,SC2120,SC2154 # jq has its own variables; helpers.bash and the tests set the rest
# What the tests of threads share.

# Lines of flags. Over all JDKs, they cover each collector, and each form of reference, header and lock.
heaps() {
    [[ $JDK = 8 || $JDK = 25 ]] && echo -XX:+UseG1GC -XX:+IgnoreUnrecognizedVMOptions -XX:LockingMode=1
    [ "$JDK" = 8 ] && echo -XX:+UseConcMarkSweepGC -XX:-UseCompressedOops
    [ "$JDK" = 11 ] && echo -XX:+UseSerialGC -XX:-UseCompressedOops
    [ "$JDK" = 17 ] && echo -XX:+UseParallelGC -XX:-CompactStrings -XX:HeapBaseMinAddress=16g
    [ "$JDK" -ge 11 ] && echo -XX:+UseZGC -XX:ZFragmentationLimit=1
    [[ $JDK = 17 || $JDK -ge 25 ]] && echo -XX:+UseShenandoahGC -XX:ShenandoahGCHeuristics=aggressive
    [ "$JDK" = 21 ] && echo -XX:+UseZGC -XX:+ZGenerational -XX:+ZStressRelocateInPlace -XX:LockingMode=2
    [ "$JDK" -ge 25 ] && echo -XX:+UseParallelGC -XX:+UseCompactObjectHeaders
    true
}

# start_with_heap FLAGS ARGUMENT...: FLAGS is such a line.
start_with_heap() {
    echo "$1"
    # shellcheck disable=SC2086 # the flags are words
    start_java -Xmx96m -XX:+UnlockExperimentalVMOptions -XX:+UnlockDiagnosticVMOptions $1 "${@:2}"
}

# assert_thread_name PERCENT THREAD METHOD: patterns. Of the samples of Named.METHOD in out.folded, this share is under
# THREAD, and the rest under a name that the kernel could hold.
assert_thread_name() {
    share_at_least "$1" "^$2;" ";Named\\.$3[; ]" out.folded || return
    [ "$(count "^(?!$2;)[^;\\\\]{16,};.*;Named\\.$3[; ]" out.folded)" = 0 ] || fail "$3 ran under another's name"
}

# take_dump [PROGRAM...]: into dump.json.
take_dump() {
    "${@:-$PERF_JAVA}" threads --json "$PID" >dump.json
}

# of_thread NAME FILTER: applies a jq filter to the group of that thread in dump.json.
of_thread() {
    jq -r --arg name "$1" ".groups[] | select(any(.threads[]; .name == \$name)) | $2" dump.json
}

# stack_of NAME: innermost first, as "kind:name;".
stack_of() {
    of_thread "$1" '[.frames[] | "\(.kind):\(.name);"] | add'
}

# A line for each thread that waits for another: its name and state, the use and class of the lock, its owner, and
# whether this is a deadlock. The locks of java.lang.ref are left out: the JVM's own threads really wait for them around
# a collection, as on JDK 8, where the thread that starts one holds Reference$Lock throughout.
locks_in_dump() {
    jq -r '.groups[] | select(.lock.owner) | select(.lock.class // "" | startswith("java.lang.ref.") | not)
        | "\(.threads[].name) \(.state) \(.lock.use) \(.lock.class) \(.lock.owner.name) \(.lock.deadlock)"' dump.json | LC_ALL=C sort
}

assert_locks_of_stuck() {
    diff <(locks_in_dump) - <<'END'
compiled BLOCKED enter Stuck$Left holds-left false
holds-left WAITING park java.util.concurrent.locks.ReentrantLock$NonfairSync holds-right true
holds-right BLOCKED enter Stuck$Left holds-left true
notified BLOCKED enter Stuck$Mailbox notifier false
wants-class BLOCKED enter Stuck.class notifier false
END
}

# Both give a line for each thread that has Java frames: its name, its state, and each method with its line.
stacks_by_jstack() {
    "$TEST_JDK/bin/jstack" "$PID" | perl -00 -ne 'last if /^Found one Java-level/;
        my ($name, $state) = /^"(.*?)" #.*?State: (\w+)/s or next; my $stack;
        while (/^\tat ([^(]+)\((?:[^)]*:(\d+)|[^)]*)\)/mg) {
            my ($method, $line) = ($1, $2);
            $method =~ s{(\$\$Lambda)[^.]*|/(0x)?[0-9a-f]+(?=\.)}{$1}g;
            $stack .= " $method:$line";
        }
        print "$name $state$stack\n" if $stack' | sort
}

stacks_in_dump() {
    jq -r '.groups[] | ([.frames[] | select(.kind == "java") | " \(.name):\(.line // "")"] | add) as $stack
        | select($stack) | "\(.threads[].name) \(.state)\($stack)"' dump.json | sort
}

# Whether dump.json is from a kernel that may be asked where a thread waits.
knows_where_threads_wait() {
    refute grep -q 'native frames of waiting threads are missing' dump.json 2>/dev/null
}

# A line for each marker in the stack of a Java thread, except for those that this kernel makes unavoidable.
markers_in_dump() {
    local usual='[unknown native frames]'
    ! knows_where_threads_wait || usual=
    jq -r --arg usual "$usual" '.groups[] | select(.state)
        | "\(.threads[0].name) \(.frames[] | select(.kind == "marker" and .name != $usual).name)"' dump.json
}

# A thread that has woken and waits for a CPU has no native frames to show.
take_settled_dump() {
    take_dump && markers_in_dump >markers.log && ! grep -qE '\[(unknown native frames|not caught)]' markers.log
}

matches_jstack() {
    take_settled_dump && stacks_by_jstack >jstack.txt && diff jstack.txt <(stacks_in_dump) >difference.log
}

# assert_agrees_with_jstack LEAST_THREADS: some threads wake now and then, so it may take a few tries.
assert_agrees_with_jstack() {
    await matches_jstack || return
    [ "$(wc -l <jstack.txt)" -ge "$1" ] || fail "too few threads: $(cat jstack.txt)" || return
    [ ! -s markers.log ]
}
