#!/usr/bin/env bats
# make install, uninstall and deb, from a copy of the sources that is deleted before the tests run.

load helpers

setup_file() {
    make_clone
    # The wrapper and the build id leave traces that show whether CC, CFLAGS and LDFLAGS were honoured.
    printf '#!/bin/sh\nexec cc -frecord-gcc-switches "$@"\n' >"$STAGE/cc"
    chmod +x "$STAGE/cc"
    local flags=(CC="$STAGE/cc" CFLAGS='-O0 -fno-ident' "LDFLAGS=-Wl,--build-id=0xfeedc0de")
    (umask 077 && clone_make "${flags[@]}" install PREFIX="$STAGE/my prefix")
    clone_make install DESTDIR="$STAGE/plain" SCDOC=no-such-scdoc 2>"$STAGE/plain.log"

    mkdir -p "$STAGE/removed/usr/bin"
    touch "$STAGE/removed/usr/bin/neighbour"
    clone_make install DESTDIR="$STAGE/removed" PREFIX=/usr
    files_in "$STAGE/removed/usr" >"$STAGE/before-removal"
    clone_make uninstall DESTDIR="$STAGE/removed" PREFIX=/usr

    if command -v dpkg-shlibdeps >/dev/null; then mv "$(clone_make deb | sed "s|^build|$STAGE/clone/&|")" "$STAGE"; fi
    rm -rf "$STAGE/clone"
}

use_installed() {
    PATH="$STAGE/my prefix/bin:$PATH"
    unset JAVA_HOME FLAMEGRAPH_DIR
    export PERF_RECORD_SECONDS=1 PERF_JAVA_TMP=$WORK
}

start_busy() {
    start_java -XX:+PreserveFramePointer "${STACKS[@]}" Stacks 120 5
}

need_deb() {
    command -v dpkg-shlibdeps >/dev/null || skip "needs dpkg-dev"
    DEB=$STAGE/perf-java_${VERSION}_$(dpkg --print-architecture).deb
}

@test "install puts each file in its place, open to all whatever the umask" {
    cd "$STAGE/my prefix"
    for script in perf-java "${SCRIPTS[@]}"; do
        [ "$(stat -c %a "bin/$script")" = 755 ]
    done
    [ -s lib/libperfmap.so ]
    cmp share/bash-completion/completions/perf-java "$SOURCE/bin/perf-java.bash"
    [ -z "$(find . ! -perm -044)" ]
    [ "$(find bin -type f -executable | wc -l)" = $((${#SCRIPTS[@]} + 1)) ]
    [ "$(bin/perf-java --version)" = "perf-java $VERSION" ]
}

@test "systemd finds no fault in the service, which runs the installed program" {
    command -v systemd-analyze >/dev/null || skip "needs systemd"
    local unit="$STAGE/my prefix/lib/systemd/system/perf-java.service"
    grep -qF "ExecStart=\"$STAGE/my prefix/bin/perf-java\" record --all" "$unit"
    run systemd-analyze verify --man=no "$unit"
    [[ $status = 0 && $output != *perf-java* ]]
    sed 's/^KillMode=.*/KillMode=wrong/' "$unit" >perf-java.service
    run systemd-analyze verify --man=no ./perf-java.service
    [[ $output = *perf-java.service*wrong* ]]
}

@test "the build honours CC, CFLAGS and LDFLAGS" {
    for file in bin/perf-java lib/libperfmap.so; do
        readelf -p .GCC.command.line "$STAGE/my prefix/$file" | grep -q -e -fno-ident
        readelf -n "$STAGE/my prefix/$file" | grep -q 'Build ID: feedc0de'
    done
}

@test "man finds a page for the tool, the agent and each script" {
    for name in perf-java libperfmap "${SCRIPTS[@]}"; do
        MANWIDTH=200 man -M "$STAGE/my prefix/share/man" "$name" >page
        grep -qF "$name" page
        grep -q SYNOPSIS page
    done
}

@test "without scdoc, install leaves out only the man pages and says so" {
    grep -q 'man pages.*scdoc' "$STAGE/plain.log"
    diff <(files_in "$STAGE/my prefix" | grep -v ^share/man/) <(files_in "$STAGE/plain/usr/local")
}

@test "uninstall removes what install put there, and nothing else" {
    diff <(files_in "$STAGE/my prefix") <(grep -vx bin/neighbour "$STAGE/before-removal")
    [ "$(files_in "$STAGE/removed")" = usr/bin/neighbour ]
}

@test "perf java map works once installed" {
    perf --version || skip "needs perf"
    use_installed
    start_idle
    [ "$(perf java map "$PID")" = "$MAP" ]
    grep -q ' Idle\.work$' "$MAP"
}

@test "the installed library works with -agentpath" {
    start_idle "-agentpath:$STAGE/my prefix/lib/libperfmap.so"
    await grep -qsF 'LIdle;::work' "$MAP"
}

@test "the installed create-java-perf-map.sh works, through create-links-in too" {
    use_installed
    start_idle
    create-java-perf-map.sh "$PID"
    grep -qF 'LIdle;::work' "$MAP"
    mkdir links
    create-links-in links
    links/create-java-perf-map.sh "$PID" msig
    grep -qF 'LIdle;::work(J)J' "$MAP"
}

@test "the installed scripts record, report and draw" {
    need_perf
    use_installed
    start_busy
    perf-java-record-stack "$PID"
    perf script -i "perf-$PID.data" | grep -F 'LStacks;::' >frames
    perf-java-report-stack "$PID" </dev/null >report
    grep -qF 'LStacks;::' report
    perf-java-flames "$PID"
    grep -q Stacks "flamegraph-$PID.html"
}

@test "the installed perf-java-top shows Java names" {
    need_perf
    use_installed
    start_busy
    local jvm=$PID
    # perf top needs an input that stays open.
    mkfifo keys
    spawn top.log sh -c 'exec "$@" <>keys' - perf-java-top "$jvm" --stdio -d 1 -e cpu-clock
    await grep -qF 'LStacks;::' top.log
    echo q >keys
    await has_ended "$PID"
}

@test "the deb's dependencies can be met, and its files belong to root" {
    need_deb
    [[ $(dpkg-deb -f "$DEB" Depends) = *libc6*libdw1* ]]
    apt-get install --simulate --no-install-recommends "$DEB" >plan
    grep -q '^Inst perf-java ' plan
    [ "$(dpkg-deb -c "$DEB" | awk '{ print $2 }' | sort -u)" = root/root ]
}

@test "the deb installs, maps a JVM and purges cleanly" {
    need_deb
    mkdir -p root/var/lib/dpkg/{info,updates}
    touch root/var/lib/dpkg/status
    local dpkg=(env "PATH=$PATH:/usr/sbin:/sbin" dpkg --root="$WORK/root" --log=dpkg.log --force-not-root)
    "${dpkg[@]}" --force-depends --install "$DEB"
    [ -z "$("${dpkg[@]}" --verify perf-java)" ]
    [ -s root/usr/share/man/man1/perf-java.1.gz ]
    start_idle
    PERF_JAVA=root/usr/bin/perf-java assert_maps_idle
    root/usr/bin/create-java-perf-map.sh "$PID"
    grep -qF 'LIdle;::work' "$MAP"
    "${dpkg[@]}" --purge perf-java
    [ ! -e root/usr ]
}
