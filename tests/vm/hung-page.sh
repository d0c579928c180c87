# shellcheck shell=dash
# A page that never comes from its file system. Up to Linux 7.2, a read of /proc/PID/mem holds the owner's mmap_lock meanwhile.

maps_memory_while_we_wait() {
    mkdir files mounted
    echo text >files/page
    /test/build/tests/hanging_mount files mounted hang >mount.log &
    local server=$!
    await 60 grep -q mounted mount.log
    /test/build/tests/slow_page mounted/page hang >page.log &
    local target=$!
    await 20 grep -q mapped page.log && ! grep read page.log
    local ran_on=$?
    rm hang
    await 60 grep -qx read page.log
    local was_read=$?
    kill $target $server
    [ $ran_on = 0 ] && [ $was_read = 0 ]
}

check "a process can map memory while our read of it waits for a hung file system" maps_memory_while_we_wait
