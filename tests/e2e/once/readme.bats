#!/usr/bin/env bats
# The README's commands, as they stand there.

load ../helpers

readme_block() {
    awk -v wanted="$1" '/^```/ { inside = !inside; count += inside; next } inside && count == wanted' "$SOURCE/README.md"
}

@test "make demo prints a report with Java names" {
    need_perf
    [ "$(readme_block 1 | sed 's/ *#.*//')" = $'make deps demo\nmake deps test' ]
    MAKEFLAGS='' make -s -C "$SOURCE" BUILD="$(realpath --relative-to "$SOURCE" "$BUILD")" demo >demo.log
    grep -qE '%.*(com\.sun\.tools\.javac|java\.(lang|util))\.' demo.log
}

@test "the README's commands work on a running JVM" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 3
    { readme_block 2 && readme_block 3 && readme_block 4; } | grep -v ' top ' >commands
    PID=$PID PATH=$BUILD:$PATH bash -e commands >commands.log 2>&1 </dev/null
    grep -q Stacks.leaf flame.html
    [ "$(grep -c '\[\.\] Stacks\.leaf' commands.log)" -ge 2 ]
    spawn top.log env PID="$PID" PATH="$BUILD:$PATH" bash -c "exec $(readme_block 4 | grep ' top ')"
    await grep -q Stacks.leaf top.log
}

@test "every link in the README and the manual leads somewhere" {
    cd "$SOURCE"
    for page in README.md docs/*.md; do
        while read -r link; do
            [ -e "$(dirname "$page")/$link" ] || fail "$page links to $link"
        done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
    done
}
